"""Tidy CSV files that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Mapping
from numbers import Real

from unmask.core.files import PathLike, atomic_path

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: PathLike, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows atomically as UTF-8, with columns in the order in which they first appear.

    None, NaN and absent keys are left empty. Text that a spreadsheet would run as a formula
    gets a leading apostrophe; numbers are left alone.
    """
    table = list(rows)
    columns = list(dict.fromkeys(column for row in table for column in row))
    with (
        atomic_path(path) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in table)


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = str(value)
    if isinstance(value, Real):
        return "" if math.isnan(value) else text
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
