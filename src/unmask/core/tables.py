"""Rows as pandas tables, and as tidy CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: PathLike, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows atomically as UTF-8, with columns in the order in which they first appear.

    None, NaN and absent keys are left empty. Text that a spreadsheet would run as a formula
    gets a leading apostrophe; numbers are left alone.
    """
    table = list(rows)
    columns = list(dict.fromkeys(column for row in table for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_cell, columns))
    writer.writerows([as_cell(row.get(column)) for column in columns] for row in table)
    # Without the mark, Excel reads and saves the file in a legacy code page.
    encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
    with atomic_path(path) as partial:
        partial.write_bytes(text.getvalue().encode(encoding, "backslashreplace"))


def to_pandas(rows: Iterable[Mapping[str, object]]) -> Any:
    """Rows as a `pandas.DataFrame`. Only this call needs pandas."""
    try:
        import pandas
    except ImportError:
        raise UnmaskError("to_pandas needs pandas; run: pip install pandas") from None
    return pandas.DataFrame(list(rows))


def as_cell(value: object) -> str:
    if value is None:
        return ""
    text = str(value)
    if isinstance(value, Real):
        return text if value == value else ""  # NaN alone differs from itself.
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
