"""A study's output folder: kept conditions, results, provenance, figures and the report."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unmask.core.files import PathLike
from unmask.core.output_folder import OutputFolder, output_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.reports.methods import versions
from unmask.reports.study import FIGURE_FORMATS, REPORT_FILE, Report, write_report
from unmask.studies import keys
from unmask.studies.conditions import Condition, Result, run_conditions

RESULTS_FILE, SETTINGS_FILE, METHODS_FILE = "results.csv", "settings.json", "methods.txt"
KEPT_FOLDER = "conditions"
LIBRARIES = ("numpy", "scipy", "numba", "soxr", "scikit-learn")


@contextmanager
def study_folder(
    folder: PathLike,
    name: str,
    settings: Mapping[str, Any],
    conditions: Sequence[Condition],
    *,
    figures: Iterable[str] = (),
    tables: Iterable[str] = (),
    libraries: Sequence[str] = LIBRARIES,
    overwrite: bool = False,
    inputs: Iterable[PathLike] = (),
) -> Iterator["StudyFolder"]:
    """Lock a folder, and refuse at once one that holds the output of anything but this very study.

    `settings` is what settings.json and the report record, the seed included. `figures` names the
    figures to come, `tables` any other files, and `libraries` those that bear on the results.
    """
    software = versions(libraries) | {"unmask's source": keys.code_key()}
    key = keys.ContentKeys()
    kept = [f"{key([_call(one), software, keys.IMPORTED_CODE])}.npz" for one in conditions]
    record = {"study": name, "settings": dict(settings), "versions": software, "key": key(kept)}
    pictures = [f"{figure}.{suffix}" for figure in figures for suffix in FIGURE_FORMATS]
    names = [RESULTS_FILE, *tables, *pictures, METHODS_FILE, SETTINGS_FILE, REPORT_FILE]
    with output_folder(
        folder,
        "study",
        names,
        overwrite=overwrite,
        inputs=inputs,
        key=key(kept),
        unrecorded=lambda path: names if _holds_a_study(path) else [],
    ) as output:
        files = [output.lasting(KEPT_FOLDER) / file for file in kept]
        yield StudyFolder(output, record, list(zip(files, conditions, strict=True)))
        for outdated in {*(output.path / KEPT_FOLDER).glob("[0-9a-f]" * 32 + ".npz")} - {*files}:
            outdated.unlink()


@dataclass(frozen=True, eq=False)
class StudyFolder:
    output: OutputFolder
    record: dict[str, Any]
    conditions: list[tuple[Path, Condition]]

    def run(
        self, workers: int = 1, scheduler: str | None = None, progress: Progress = silent
    ) -> list[Result]:
        """Each condition's result, in order. Those that an earlier run finished are reused."""
        distinct = dict(self.conditions)
        results = run_conditions(distinct, workers, scheduler, progress)
        by_file = dict(zip(distinct, results, strict=True))
        return [by_file[file] for file, _ in self.conditions]

    def write(self, report: Report, tables: Mapping[str, Iterable[Row]]) -> None:
        """Write the tables, each figure as PNG and PDF, the methods, the settings and the page."""
        stage, record = self.output.stage, self.record
        for name, rows in tables.items():
            write_csv(stage / name, rows)
        (stage / METHODS_FILE).write_text(report.methods + "\n", "utf-8", "replace")
        (stage / SETTINGS_FILE).write_text(json.dumps(record, indent=1, default=str) + "\n")
        write_report(stage, report, record["settings"], record["versions"])


def _call(condition: Condition) -> tuple[str, str, tuple[Any, ...]]:
    return condition.function.__module__, condition.function.__qualname__, condition.arguments


def _holds_a_study(folder: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return {"study", "key"} <= set(json.loads((folder / SETTINGS_FILE).read_bytes()))
    return False
