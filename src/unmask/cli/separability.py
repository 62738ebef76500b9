"""`unmask study separability`."""

from typing import Annotated, Any

from typer import Option

from unmask.cli.common import Noise, OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.cli.study_options import Quick, Scheduler, Workers, print_verdicts


def separability(
    speech: Speech,
    noise: Noise,
    output: OutputFolder,
    quick: Quick = False,
    snr: Annotated[
        list[float] | None,
        Option(metavar="DB", help="An SNR; repeat the option for several.  [default: -5, 0, 5]"),
    ] = None,
    band: Annotated[
        list[int] | None,
        Option(help="A band to map by t-SNE, from 1 to 25; repeat it for several.  [default: 1]"),
    ] = None,
    map_samples: Annotated[
        int | None,
        Option(help="The most samples in each t-SNE map.  [default: 2000; 1000 with --quick]"),
    ] = None,
    sentences: Annotated[
        int | None, Option(help="The most sentences to use.  [default: 400; 60 with --quick]")
    ] = None,
    rate_hz: Annotated[int, Option(help="Analyse at 8000, 12000 or 16000 Hz.")] = 12000,
    workers: Workers = 2,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Paper B: can AMS features tell the local SNR?

    Maps the features by t-SNE, and scores a deep belief network for each band against five
    controls, on utterances and noise that they have not heard. Writes Table 1, Figs. 2 and 3,
    results.csv and report.html. An interrupted study resumes.
    """
    from unmask.studies.snr_separability.design import QUICK, Settings
    from unmask.studies.snr_separability.run import separability_study

    options = {
        "snrs_db": tuple(snr) if snr else None,
        "map_bands": tuple(band) if band else None,
        "map_samples": map_samples,
        "sentences": sentences,
        "rate_hz": rate_hz,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    report = separability_study(
        speech,
        noise,
        output,
        Settings(**(QUICK | given if quick else given)),
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=progress_bar,
    )
    print(report.lead)
    print_verdicts(report, output)
