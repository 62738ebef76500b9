"""A recipe's options, read from its settings, so that the library and the command share them.

A field's type says what values it takes, and `Annotated[float, "Text."]` gives its help.
"""

import dataclasses
import os
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from unmask.core.errors import UnmaskError

Snrs = Annotated[tuple[float, ...], "An SNR to train at, in dB."]
Criterion = Annotated[float, "The local SNR above which a unit is speech."]
Components = Annotated[int, "Gaussians in each mixture."]
SNRS_DB = (-5, 0, 5)


@dataclasses.dataclass(frozen=True)
class Option:
    """`kind` is the type of one value, and a tuple of them `repeats`."""

    name: str
    kind: Any
    default: Any
    help: str = ""
    choices: tuple[str, ...] = ()
    repeats: bool = False
    is_path: bool = False

    def read(self, value: Any) -> Any:
        """The value as the settings hold it: plain numbers, a tuple, a choice in lower case."""
        if value is None:
            return None
        if self.repeats:
            return tuple(np.atleast_1d(value).tolist())
        if self.kind is Path:
            return Path(value)
        if self.choices:
            if str(value).lower() not in self.choices:
                raise UnmaskError(f"{self.name}={value!r} must be {' or '.join(self.choices)}")
            return str(value).lower()
        return value.item() if isinstance(value, np.generic) else value


def options_in(settings: type) -> dict[str, Option]:
    """The options of a dataclass, by name."""
    hints = get_type_hints(settings, include_extras=True)
    fields = (field for field in dataclasses.fields(settings) if field.init)
    return {field.name: _option(field, hints[field.name]) for field in fields}


def _option(field: dataclasses.Field[Any], hint: Any) -> Option:
    text = ""
    if get_origin(hint) is Annotated:
        hint, text, *_ = get_args(hint)
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kind = next(one for one in kinds if one is not NoneType)
    factory = field.default_factory
    default = field.default if factory is dataclasses.MISSING else factory()
    option = Option(field.name, kind, default, str(text))
    classes = [get_origin(one) or one for one in kinds]
    if any(isinstance(one, type) and issubclass(one, os.PathLike) for one in classes):
        return dataclasses.replace(option, is_path=True)
    if get_origin(kind) is Literal:
        return dataclasses.replace(option, kind=str, choices=get_args(kind))
    if get_origin(kind) is tuple:
        return dataclasses.replace(option, kind=get_args(kind)[0], repeats=True)
    return option
