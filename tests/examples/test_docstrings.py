"""Every example in a docstring runs, among the stand-ins of conftest.py, and shows true output."""

import doctest
import inspect
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import unmask

PACKAGE = Path(unmask.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, among_stand_ins):
    if ".neural" in name and not find_spec("torch"):
        pytest.skip("needs the train extra")
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    # What an example registers must not pass for a part of the package in later tests.
    names = {"np": np, "unmask": unmask, "__name__": "example"}
    assert not doctest.testmod(import_module(name), extraglobs=names, optionflags=flags).failed


def public():
    for name in unmask.__all__:
        if inspect.ismodule(found := getattr(unmask, name)):
            yield from (getattr(found, inner) for inner in found.__all__)
        else:
            yield found


def gaps(thing):
    text = thing.__doc__ or ""
    is_error = isinstance(thing, type) and issubclass(thing, Exception)
    names = () if is_error else inspect.signature(thing).parameters
    # The package's own docstring has the conventions for audio and its rate.
    missing = [one for one in names if not re.search(rf"\b{one}\b", f"{text} x rate_hz")]
    return missing if ">>>" in text else [*missing, "an example"]


def test_every_public_name_describes_its_parameters_and_has_an_example():
    assert {thing.__qualname__: gaps(thing) for thing in public() if gaps(thing)} == {}
