"""`unmask study window-duration`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.cli.common import OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.cli.study_options import Quick, Scheduler, Workers, print_verdicts
from unmask.corpus.noise_kinds import NoiseKind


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
    workers: Workers = 2,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Repeat the window-duration study of May, Bentsen and Dau (2015).

    Writes results.csv, the paper's three figures, and report.html, which says which of its claims
    are reproduced. It needs about 70 minutes of speech, or 10 with --quick. Run the same command
    again to resume.
    """
    from dataclasses import replace

    from unmask.studies.window_duration.design import PAPER, QUICK
    from unmask.studies.window_duration.run import window_duration_study

    report = window_duration_study(
        speech,
        output,
        test_speech=test_speech,
        noises=noise or (),
        design=replace(QUICK if quick else PAPER, seed=seed),
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=progress_bar,
    )
    print_verdicts(report, output)
