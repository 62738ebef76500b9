"""What became of one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unmask.core.errors import UnmaskError

Status = Literal["cleaned", "skipped", "planned", "passed_over", "failed"]


@dataclass(frozen=True)
class TrackResult:
    """The figures of one audio track, which mean what they do in `FileResult`."""

    residual: Path | None = None
    duration_s: float | None = None
    snr_db: float | None = None
    peak_dbfs: float | None = None
    clipped_samples: int | None = None
    linked: float | None = None


@dataclass(frozen=True)
class FileResult:
    """What `enhance_files` did with one file.

    Attributes:
        input, output: The file read and the file written.
        status: "cleaned"; "skipped" if an earlier run finished it, whose figures it then has;
            "planned" in a dry run; "passed_over" for a media file in a folder that has no sound or
            is of a kind that is not read; or "failed".
        residual: What was removed from the first audio track, if that was asked for.
        duration_s: The decoded length of the longest track.
        snr_db: The estimated SNR of the input's noisiest track; None if nothing was removed.
        peak_dbfs: The output's peak before any clipping; None for silence.
        clipped_samples: How many samples were held at full scale.
        error: Why the file failed.
        dropped: Names for what the input has and the output's format cannot hold.
        warnings: That the input is cut short or damaged, for example, or why it was passed over.
        tracks: The figures of each audio track.
        report, labels: The job's page, and this file's moments as an Audacity label file.
        linked: The part of the speech for which the channels shared one mask, from 0 for separate
            tracks to 1 for a pair of ears; None for one channel.

    Example:
        >>> (result,) = unmask.enhance_files("missing.wav", "cleaned.wav")
        >>> result.status, result.error
        ('failed', 'missing.wav does not exist; name an audio file')
    """

    input: Path
    status: Status
    output: Path | None = None
    residual: Path | None = None
    duration_s: float | None = None
    snr_db: float | None = None
    peak_dbfs: float | None = None
    clipped_samples: int | None = None
    error: str | None = None
    dropped: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    tracks: tuple[TrackResult, ...] = ()
    report: Path | None = None
    labels: Path | None = None
    linked: float | None = None


def passed_over(path: Path, message: str) -> FileResult:
    return FileResult(path, "passed_over", warnings=(message,))


def failure(path: Path, error: Exception) -> FileResult:
    """A result whose message names the file."""
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = str(error) if isinstance(error, UnmaskError) else repr(error)
    return FileResult(
        path, "failed", error=message if str(path) in message else f"{path}: {message}"
    )
