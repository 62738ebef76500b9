"""`unmask study window-duration`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.cli.common import OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.cli.study_options import Quick, Scheduler, Workers, print_verdicts
from unmask.corpus.noise_kinds import NoiseKind
from unmask.studies.options import SEED, WORKERS


def window_duration(
    speech: Speech,
    output: OutputFolder,
    test_speech: Annotated[
        Path | None,
        Option(
            metavar="DIR_OR_LIST",
            help="Speech to test on.  [default: the corpus's test folder, or held-out talkers]",
        ),
    ] = None,
    noise: Annotated[
        list[str] | None,
        Option(
            metavar="FILE_OR_DIR",
            help=f"A noise, or a kind to generate ({', '.join(NoiseKind)}); repeat the option "
            "for several.  [default: imitations of the paper's four]",
        ),
    ] = None,
    quick: Quick = False,
    workers: Workers = WORKERS,
    scheduler: Scheduler = None,
    seed: Seed = SEED,
    overwrite: Overwrite = False,
) -> None:
    """Repeat the window-duration study of May, Bentsen and Dau (2015).

    Writes results.csv, the figures, and report.html, which finds each claim reproduced,
    contradicted or inconclusive. It needs about 70 minutes of speech, or 10 with --quick. Run the
    same command again to resume.
    """
    from unmask.studies.window_duration.run import window_duration_study

    report = window_duration_study(
        speech,
        output,
        test_speech=test_speech,
        noises=noise or (),
        quick=quick,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=progress_bar,
    )
    print_verdicts(report, output)
