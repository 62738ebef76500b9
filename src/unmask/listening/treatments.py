"""What can be done to a mixture before a listener hears it."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.listening.plan import UNPROCESSED
from unmask.masks.ideal import ideal_binary_mask, ideal_ratio_mask
from unmask.models.arrays import apply_mask, enhance
from unmask.models.file import load_model
from unmask.models.model import Model
from unmask.stages import TimeFrequency


def _ideal(mask: Callable[[Array, Array, int], TimeFrequency], mixture: Mixture) -> Array:
    gains = mask(mixture.speech, mixture.noise, mixture.rate_hz)
    return apply_mask(mixture.noisy, mixture.rate_hz, gains)


WITHOUT_MODEL: dict[str, Callable[[Mixture], Array]] = {
    UNPROCESSED: lambda mixture: mixture.noisy,
    "ideal": partial(_ideal, ideal_binary_mask),
    "ideal-ratio": partial(_ideal, ideal_ratio_mask),
}


def name_treatments(sources: Iterable[PathLike]) -> tuple[list[str], dict[str, Model]]:
    """Each treatment's name, and the models among them. A model file is named by its stem."""
    names: list[str] = []
    models = {}
    for source in dict.fromkeys(map(str, sources)):
        name = label(Path(source).stem).lower()
        if name in names or (name in WITHOUT_MODEL and name != source.lower()):
            raise UnmaskError(f"{source} would share the name {name!r}; rename or drop it")
        names.append(name)
        if name not in WITHOUT_MODEL:
            try:
                models[name] = load_model(source)
            except UnmaskError as error:
                others = ", ".join(WITHOUT_MODEL)
                raise UnmaskError(f"{error}. The other treatments are {others}") from error
    return names, models


def label(name: str) -> str:
    """A name that is safe as a file name, in a spreadsheet and in a figure."""
    return re.sub(r"[^\w.-]+", "_", name).strip("_.-") or "unnamed"


def treat(mixture: Mixture, treatment: str, models: Mapping[str, Model]) -> Array:
    if treatment in WITHOUT_MODEL:
        return WITHOUT_MODEL[treatment](mixture)
    return enhance(mixture.noisy, mixture.rate_hz, models[treatment])
