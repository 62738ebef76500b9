"""What became of one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unmask.core.errors import UnmaskError


@dataclass(frozen=True)
class FileResult:
    """A file is "skipped" if an earlier run finished it; its figures are then that run's.

    `snr_db` estimates the input's SNR, and is None if nothing was removed. `peak_dbfs` is the
    output's before any clipping, and is None for silence.
    """

    input: Path
    status: Literal["cleaned", "skipped", "failed"]
    output: Path | None = None
    residual: Path | None = None
    duration_s: float | None = None
    snr_db: float | None = None
    peak_dbfs: float | None = None
    clipped_samples: int | None = None
    error: str | None = None


def failure(path: Path, error: Exception) -> FileResult:
    """A result whose message names the file."""
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = str(error) if isinstance(error, UnmaskError) else repr(error)
    return FileResult(
        path, "failed", error=message if str(path) in message else f"{path}: {message}"
    )
