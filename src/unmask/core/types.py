"""Type aliases that every layer uses."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Row = dict[str, Any]
"""One line of a table, by column name."""
