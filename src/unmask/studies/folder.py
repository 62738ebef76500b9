"""A study's output folder: kept conditions, results, provenance, figures and the report.

study = StudyFolder(folder, "name", settings, conditions, figures=["figure-1"])
results = study.run(workers, scheduler, progress)
study.write(rows, Report(...))
"""

import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path, check_folder, check_output
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.reports.study import FIGURE_FORMATS, REPORT_FILE, Report, write_report
from unmask.studies.conditions import Condition, Result, run_conditions
from unmask.studies.keys import ContentKeys

RESULTS_FILE, SETTINGS_FILE, KEPT_FOLDER = "results.csv", "settings.json", "conditions"
LIBRARIES = ("unmask", "numpy", "scipy", "numba", "scikit-learn")


class StudyFolder:
    """Refuses at once a folder that holds the output of anything but this very study.

    `settings` is what settings.json and the report record, the seed included. `figures` names the
    figures to come, `tables` any other files, and `libraries` those besides LIBRARIES whose
    versions bear on the results.
    """

    def __init__(
        self,
        folder: PathLike,
        name: str,
        settings: Mapping[str, Any],
        conditions: Sequence[Condition],
        *,
        figures: Iterable[str] = (),
        tables: Iterable[str] = (),
        libraries: Iterable[str] = (),
        overwrite: bool = False,
        inputs: Sequence[PathLike] = (),
    ) -> None:
        self.path = Path(folder)
        versions = {"python": platform.python_version()}
        versions |= {library: version(library) for library in (*LIBRARIES, *libraries)}
        key = ContentKeys()
        self._files = [
            self.path / KEPT_FOLDER / f"{key([_call(condition), versions])}.npz"
            for condition in conditions
        ]
        self._conditions = dict(zip(self._files, conditions, strict=True))
        self.record: dict[str, Any] = {
            "study": name,
            "settings": dict(settings),
            "versions": versions,
            "key": key([file.name for file in self._files]),
        }
        pictures = [f"{figure}.{suffix}" for figure in figures for suffix in FIGURE_FORMATS]
        names = [RESULTS_FILE, SETTINGS_FILE, REPORT_FILE, *pictures, *tables]
        self._check(names, overwrite, inputs)

    def _check(self, names: list[str], overwrite: bool, inputs: Sequence[PathLike]) -> None:
        check_folder(self.path / KEPT_FOLDER)
        try:
            earlier = json.loads((self.path / SETTINGS_FILE).read_bytes())["key"]
        except (OSError, ValueError, LookupError, TypeError):
            earlier = None
        is_same = earlier == self.record["key"]
        if earlier and not is_same and not overwrite:
            raise UnmaskError(
                f"{self.path} holds a finished study with other settings, data or versions; "
                "choose another output, or pass --overwrite"
            )
        for name in names:
            check_output(self.path / name, overwrite=overwrite or is_same, inputs=inputs)

    def run(
        self, workers: int = 1, scheduler: str | None = None, progress: Progress = silent
    ) -> list[Result]:
        """Each condition's result, in order. Those that an earlier run finished are reused."""
        (self.path / KEPT_FOLDER).mkdir(parents=True, exist_ok=True)
        results = run_conditions(self._conditions, workers, scheduler, progress)
        by_file = dict(zip(self._conditions, results, strict=True))
        return [by_file[file] for file in self._files]

    def write(self, rows: Iterable[Row], report: Report) -> None:
        """Write settings.json, results.csv, each figure as PNG and PDF, and report.html."""
        with atomic_path(self.path / SETTINGS_FILE) as partial:
            partial.write_text(json.dumps(self.record, indent=1, default=str) + "\n")
        write_csv(self.path / RESULTS_FILE, rows)
        write_report(self.path, report, self.record["settings"], self.record["versions"])


def _call(condition: Condition) -> tuple[str, str, tuple[Any, ...]]:
    return condition.function.__module__, condition.function.__qualname__, condition.arguments
