"""The one error family that users see, and the one warning."""

import warnings
from collections.abc import Callable

Tell = Callable[[str], None]
"""Takes a sentence for the user, as `warn` and `list.append` do."""


class UnmaskError(ValueError):
    """Input that cannot be used. The message names the value and the remedy.

    >>> import unmask
    >>> unmask.GammatoneBank(bands=0)
    Traceback (most recent call last):
    unmask.core.errors.UnmaskError: bands=0 must be from 1 to 512
    """


class UnmaskWarning(UserWarning):
    """A job went on, but left something out. The message names it and says why."""


def warn(message: str) -> None:
    warnings.warn(message, UnmaskWarning, stacklevel=2)
