"""The options of a cleaning job, with the defaults that the library and the command share.

The command reads them before it prints its help, so this file imports nothing heavy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from unmask.core.defaults import Link
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike

MODEL: Final = "general"
MAX_JOBS = 256
MAX_AUTOMATIC_JOBS = 4
COMMAND_JOBS = None
"""The command has the machine to itself, while a program gets one thread unless it asks."""

Keep = PathLike | tuple[float, float] | Iterable[PathLike | tuple[float, float]]


@dataclass(frozen=True)
class Options:
    """`unmask.enhance_files` says what each does."""

    max_attenuation_db: float | None = None
    keep: Keep = ()
    residual: bool = False
    report: bool = False
    dry_run: bool = False
    overwrite: bool = False
    jobs: int | None = 1
    link: str = Link.AUTO

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs not in range(1, MAX_JOBS + 1):
            raise UnmaskError(f"jobs={self.jobs} must be from 1 to {MAX_JOBS}")
