"""The one error family that users see."""


class UnmaskError(ValueError):
    """Input that cannot be used. The message names the value and the remedy."""
