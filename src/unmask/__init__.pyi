from .errors import UnmaskError as UnmaskError

__version__: str
