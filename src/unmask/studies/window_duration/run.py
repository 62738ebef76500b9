"""The whole study, from folders of speech and noise to its report."""

from dataclasses import asdict
from typing import Any

from unmask.core.files import PathLike
from unmask.core.progress import Progress, silent
from unmask.core.workers import check_workers
from unmask.corpus.sources import Source, name_of
from unmask.reports.study import Report
from unmask.studies.folder import RESULTS_FILE, study_folder
from unmask.studies.options import SEED, WORKERS, with_options
from unmask.studies.window_duration.design import PAPER, PAPER_WINDOW_MS, QUICK
from unmask.studies.window_duration.experiment import conditions
from unmask.studies.window_duration.material import gather
from unmask.studies.window_duration.report import FIGURES, build_report
from unmask.studies.window_duration.scores import Scores


def window_duration_study(
    speech: Source,
    output: PathLike,
    *,
    test_speech: "Source | None" = None,
    noises: Source = (),
    quick: bool = False,
    seed: int = SEED,
    workers: int = WORKERS,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Repeat the study of May, Bentsen and Dau (2015), and write its results into `output`.

    `speech` and `test_speech` are each a path, an (x, rate_hz) pair, or a list of those. Without
    `test_speech`, part of `speech` is held out. Each of `noises` is such a source, or a kind of
    `generate_noise`; the default is imitations of the paper's four. `quick` uses an eighth of the
    speech. `options` are `windows_ms`, `snrs_db`, and the counts `sentences` (for the GMMs at
    32 ms), `later_sentences` (for the SVMs) and `test_sentences`.

    Conditions run in `workers` processes, or on the Dask cluster at `scheduler`, and an
    interrupted study resumes. `overwrite` replaces another study in the folder. `seed` fixes
    every random choice, and `progress` wraps the long loops. Each of the result's `claims` has a
    `verdict` and its `evidence`.

    >>> tiny = {"sentences": 1, "later_sentences": 1, "test_sentences": 2, "windows_ms": [32]}
    >>> report = window_duration_study("TIMIT", "study", noises="cafe.wav", workers=1, **tiny)
    >>> report.claims[0].statement
    'The ideal mask gives the largest STOI gain'
    """
    check_workers(workers)
    design = with_options(QUICK if quick else PAPER, options | {"seed": seed})
    material = gather(speech, test_speech, noises, design, progress)
    names = [noise.name for noise in material.noises]
    settings = {
        "speech": name_of(speech),
        "test_speech": None if test_speech is None else name_of(test_speech),
        "noises": names,
        **asdict(design),
        "gmm_sentences": [design.paper(ms).gmm_sentences for ms in design.windows_ms],
        "may2015": asdict(design.paper(PAPER_WINDOW_MS)),
        "multiscale": asdict(design.multiscale),
    }
    with study_folder(
        output,
        "window-duration",
        settings,
        conditions(material, design),
        figures=FIGURES,
        overwrite=overwrite,
        inputs=material.files,
    ) as study:
        rows = [row for result in study.run(workers, scheduler, progress) for row in result.rows]
        rows.sort(key=lambda row: (names.index(row["noise"]), row["window_ms"]))
        report = build_report(Scores(rows), material, design)
        study.write(report, {RESULTS_FILE: rows})
    return report
