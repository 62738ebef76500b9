"""`unmask score`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from unmask.cli.common import print_notes, progress_bar
from unmask.core.errors import UnmaskError

if TYPE_CHECKING:
    from unmask.batch.scoring import FolderScores

COLUMNS = {"stoi": ("STOI", 4), "estoi": ("ESTOI", 4), "si_sdr_db": ("SI-SDR dB", 2)}
LAG_COLUMN = {"lag_ms": ("lag ms", 2)}


def score(
    clean: Annotated[Path, Argument(metavar="CLEAN", help="Clean speech: a file or a folder.")],
    processed: Annotated[
        Path, Argument(metavar="PROCESSED", help="The same speech, noisy or cleaned.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    align: Annotated[
        bool, Option("--align", help="Find and remove a delay, report it, and score the overlap.")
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
    columns = COLUMNS | LAG_COLUMN if align else COLUMNS
    if clean.is_dir():
        report = _folder_report(score_folders(clean, processed, align=align, progress=progress_bar))
        print(json.dumps(report, indent=2) if as_json else _table(report, columns))
        _warn(report["files"])
        if not report["scored"]:
            raise UnmaskError("no pair of files could be scored, for the reasons above")
        return
    report = asdict(score_files(clean, processed, align=align))
    lines = [f"{title:<10}{_cell(report[key], places)}" for key, (title, places) in columns.items()]
    print(json.dumps(report, indent=2) if as_json else "\n".join(lines))
    print_notes(report["notes"])


def _folder_report(result: "FolderScores") -> dict[str, Any]:
    blank = {**dict.fromkeys(COLUMNS | LAG_COLUMN), "notes": ()}
    files = {name: {**asdict(scores), "error": None} for name, scores in result.scored.items()}
    files |= {name: {**blank, "error": reason} for name, reason in result.missing.items()}
    return {
        **{measure: result.mean(measure) for measure in COLUMNS},
        "scored": len(result.scored),
        "missing": len(result.missing),
        "files": [{"file": name, **files[name]} for name in sorted(files)],
    }


def _table(report: dict[str, Any], columns: dict[str, tuple[str, int]]) -> str:
    def line(row: dict[str, Any], name: str) -> str:
        cells = (_cell(row[key], n) if key in row else " " * 10 for key, (_, n) in columns.items())
        return f"{''.join(cells)}  {name}"

    heading = "".join(f"{title:>10}" for title, _ in columns.values()) + "  file"
    # A name that is not valid in the file system's encoding cannot be printed as it is.
    rows = [line(row, row["file"].encode(errors="replace").decode()) for row in report["files"]]
    total = line(report, f"mean of {report['scored']} file(s); {report['missing']} missing")
    return "\n".join([heading, *rows, total])


def _cell(value: float | None, places: int) -> str:
    return f"{'missing':>10}" if value is None else f"{value:10.{places}f}"


def _warn(files: list[dict[str, Any]]) -> None:
    noted: dict[str, list[str]] = {}
    for row in files:
        if row["error"]:
            print(f"missing: {row['file']}: {row['error']}", file=sys.stderr)
        for note in row["notes"]:
            noted.setdefault(note, []).append(row["file"])
    for note, names in noted.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        print_notes([f"{names[0]}{others}: {note}"])
