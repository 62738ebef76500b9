"""`unmask score`."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from unmask.cli.common import print_notes, progress_bar
from unmask.core.errors import UnmaskError

if TYPE_CHECKING:
    from unmask.batch.scoring import FolderScores

TIMING = {"lag_ms": "lag ms", "drift_ppm": "drift ppm"}


def score(
    clean: Annotated[Path, Argument(metavar="CLEAN", help="Clean speech: a file or a folder.")],
    processed: Annotated[
        Path, Argument(metavar="PROCESSED", help="The same speech, noisy or cleaned.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    align: Annotated[
        bool,
        Option("--align", help="Remove and report a delay and clock drift, and score the overlap."),
    ] = False,
) -> None:
    """Score recordings against clean speech: STOI, ESTOI and SI-SDR.

    Higher is better. In two folders, files are paired by relative path, whatever their suffix and
    letter case. A file that cannot be scored is marked missing and left out of the means.
    """
    from unmask.batch.scoring import score_files, score_folders

    for path in clean, processed:
        if not path.exists():
            raise UnmaskError(f"{path} does not exist; check the path")
    if clean.is_dir() != processed.is_dir():
        raise UnmaskError(
            f"only one of {clean} and {processed} is a folder; give two, or two files"
        )
    if clean.is_dir():
        result = score_folders(clean, processed, align=align, progress=progress_bar)
        report = _folder_report(result)
        titles = _titles(result.measures, align)
        print(json.dumps(report, indent=2) if as_json else _table(report, titles))
        _warn(report["files"])
        if not report["scored"]:
            raise UnmaskError("no pair of files could be scored, for the reasons above")
        return
    scores = score_files(clean, processed, align=align)
    titles = _titles(scores.measures, align)
    width = max(10, *map(len, titles.values()))
    lines = [f"{title:<{width}}{_cell(scores.row, key):>10}" for key, title in titles.items()]
    print(json.dumps(scores.row, indent=2) if as_json else "\n".join(lines))
    print_notes(scores.notes)


def _titles(measures: Iterable[str], align: bool) -> dict[str, str]:
    from unmask.metrics.measures import title_of

    return {measure: title_of(measure) for measure in measures} | (TIMING if align else {})


def _folder_report(result: "FolderScores") -> dict[str, Any]:
    return {
        **{measure: result.mean(measure) for measure in result.measures},
        "scored": len(result.scored),
        "missing": len(result.missing),
        "counts": {measure: len(result.values(measure)) for measure in result.measures},
        "files": result.rows,
    }


def _table(report: dict[str, Any], titles: dict[str, str]) -> str:
    def line(cells: Iterable[str], name: str) -> str:
        widths = (max(10, len(title) + 1) for title in titles.values())
        # A name that is not valid in the file system's encoding cannot be printed as it is.
        return f"{''.join(map(str.rjust, cells, widths))}  {name.encode(errors='replace').decode()}"

    def scores(row: dict[str, Any], name: str) -> str:
        return line((_cell(row, key) for key in titles), name)

    counts, summary = report["counts"], f"{report['scored']} file(s); {report['missing']} missing"
    lines = [line(titles.values(), "file"), *(scores(row, row["file"]) for row in report["files"])]
    if set(counts.values()) == {report["scored"]}:
        return "\n".join([*lines, scores(report, f"mean of {summary}")])
    each = line((str(counts.get(key, "")) for key in titles), f"in each mean, of {summary}")
    return "\n".join([*lines, scores(report, "mean"), each])


def _cell(row: dict[str, Any], key: str) -> str:
    if row.get(key) is None:
        return "missing" if key in row else ""
    return f"{row[key]:.{2 if key.endswith(('_db', '_ms', '_ppm')) else 4}f}"


def _warn(files: Sequence[dict[str, Any]]) -> None:
    noted: dict[str, list[str]] = {}
    for row in files:
        if row["error"]:
            print(f"missing: {row['file']}: {row['error']}", file=sys.stderr)
        for note in row["notes"]:
            noted.setdefault(note, []).append(row["file"])
    for note, names in noted.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        print_notes([f"{names[0]}{others}: {note}"])
