"""The whole study, from folders of speech and noise to its report."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from unmask.core.files import PathLike, check_folder
from unmask.core.progress import Progress, silent
from unmask.reports.study import Report
from unmask.studies.folder import StudyFolder
from unmask.studies.window_duration.design import PAPER, Design
from unmask.studies.window_duration.experiment import conditions
from unmask.studies.window_duration.material import gather
from unmask.studies.window_duration.report import FIGURES, report
from unmask.studies.window_duration.scores import Scores


def window_duration_study(
    speech: PathLike,
    output: PathLike,
    *,
    test_speech: PathLike | None = None,
    noises: Sequence[PathLike] = (),
    design: Design = PAPER,
    workers: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Write results.csv, three figures, settings.json and report.html into `output`.

    Each of `noises` is a file, a folder or a kind of `generate_noise`; the default is imitations
    of the paper's four. Conditions that an earlier run finished are reused.
    """
    check_folder(output)
    noises = [noises] if isinstance(noises, str | os.PathLike) else noises
    material = gather(speech, test_speech, noises, design, progress)
    settings: dict[str, Any] = {
        "speech": os.fspath(speech),
        "test_speech": test_speech and os.fspath(test_speech),
        "noises": [noise.name for noise in material.noises],
        **asdict(design),
        "gmm_sentences": [design.paper(ms).gmm_sentences for ms in design.windows_ms],
        "may2015": asdict(design.paper(32)),
        "multiscale": asdict(design.multiscale),
    }
    study = StudyFolder(
        output,
        "window-duration",
        settings,
        conditions(material, design),
        figures=FIGURES,
        overwrite=overwrite,
        inputs=[speech, *noises, *filter(None, [test_speech])],
    )
    rows = [row for result in study.run(workers, scheduler, progress) for row in result.rows]
    rows.sort(key=lambda row: (settings["noises"].index(row["noise"]), row["window_ms"]))
    findings = report(Scores(rows), material, design)
    study.write(rows, findings)
    return findings
