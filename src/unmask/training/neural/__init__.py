"""Training the neural estimators. Only this package needs PyTorch."""

from importlib.util import find_spec

from unmask.core.errors import UnmaskError

if not (find_spec("torch") and find_spec("onnx")):
    raise UnmaskError('this recipe needs PyTorch: in the checkout, run pip install ".[train]"')
