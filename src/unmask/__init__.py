"""Pull speech out of noise, and show how it was done.

Audio is a plain array with time on the last axis, and its rate is always explicit. Names load on
first use, so that importing the package costs nothing.
"""

import os

import lazy_loader

# ONNX Runtime reports its use to its makers unless this is set before its first import, which may
# be the user's own.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

# The public names are listed once, in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
