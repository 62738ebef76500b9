"""What to do about a file that plays only in part, other than to warn and read what is there."""

from unmask.core.errors import UnmaskError


def refuse(message: str) -> None:
    """Raise `UnmaskError`."""
    raise UnmaskError(f"{message}; copy it again, or save what is left from an audio editor")


def ignore(message: str) -> None:
    """Read on in silence."""


def cut_short(path: object, read_s: float) -> str:
    return f"{path} is cut short, and plays for only {read_s:.1f} s"
