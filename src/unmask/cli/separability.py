"""`unmask study separability`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from unmask.cli.common import OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.cli.study_options import Quick, Scheduler, Workers, print_verdicts
from unmask.studies import options
from unmask.studies.options import QUICK_SEPARABILITY as QUICK


def separability(
    speech: Speech,
    output: OutputFolder,
    noise: Annotated[
        Path | None, Option(metavar="FILE_OR_DIR", help="A noise recording, or a folder of them.")
    ] = None,
    babble_from: Annotated[
        Path | None,
        Option(
            metavar="DIR_OR_LIST",
            help="In place of --noise: make a babble from this speech, less the target talkers.",
        ),
    ] = None,
    quick: Quick = False,
    snr: Annotated[
        list[float] | None,
        Option(metavar="DB", help="An SNR; repeat the option for several.  [default: the paper's]"),
    ] = None,
    band: Annotated[
        list[int], Option(help="A band to map by t-SNE, from 1 to 25; repeat it for several.")
    ] = [*options.MAP_BANDS],  # noqa: B006 (it is only read)
    map_samples: Annotated[
        int | None,
        Option(
            help="The most samples in each t-SNE map.  "
            f"[default: {options.MAP_SAMPLES}; {QUICK['map_samples']} with --quick]"
        ),
    ] = None,
    sentences: Annotated[
        int | None,
        Option(
            help="The most sentences to use.  "
            f"[default: {options.SENTENCES}; {QUICK['sentences']} with --quick]"
        ),
    ] = None,
    rate_hz: Annotated[int, Option(help="Analyse at 8000, 12000 or 16000 Hz.")] = options.RATE_HZ,
    workers: Workers = options.WORKERS,
    scheduler: Scheduler = None,
    seed: Seed = options.SEED,
    overwrite: Overwrite = False,
) -> None:
    """Repeat the study of SNR separability: can AMS features tell the local SNR?

    Maps the features by t-SNE, and scores deep belief networks in both of the paper's layouts
    against controls, on utterances and noise that they have not heard. Writes results.csv, the
    paper's table and figures, and report.html. Run the same command again to resume.
    """
    from unmask.studies.snr_separability.run import separability_study

    chosen = {"snrs_db": snr, "map_samples": map_samples, "sentences": sentences}
    given: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    report = separability_study(
        speech,
        output,
        noise=noise,
        babble_from=babble_from,
        quick=quick,
        map_bands=band,
        rate_hz=rate_hz,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=progress_bar,
        **given,
    )
    print_verdicts(report, output)
