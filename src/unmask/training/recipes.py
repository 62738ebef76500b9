"""Training by recipe name.

A recipe is a module with a frozen `Settings` dataclass and
`train(speech, noise, settings, seed, progress) -> Model`.
"""

import dataclasses
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from unmask import __version__
from unmask.errors import UnmaskError
from unmask.models.model import Model
from unmask.progress import Progress, silent

RECIPES = {
    "may2015": "unmask.training.may2015",
}


def train(
    recipe: str,
    speech: str | os.PathLike[str],
    noise: str | os.PathLike[str],
    *,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Train on a folder or list of clean speech, and the first half of each noise recording.

    `options` are the fields of the recipe's `Settings`.
    """
    name = recipe.lower()
    if name not in RECIPES:
        raise UnmaskError(f"there is no recipe {recipe!r}; choose from {', '.join(RECIPES)}")
    module = import_module(RECIPES[name])
    known = [field.name for field in dataclasses.fields(module.Settings)]
    if unknown := sorted(options.keys() - set(known)):
        raise UnmaskError(
            f"the recipe {name} has no option {', '.join(unknown)}; it has {', '.join(known)}"
        )
    settings = module.Settings(**options)
    model = module.train(Path(speech), Path(noise), settings, seed, progress)
    chosen = {key: value for key, value in vars(settings).items() if not isinstance(value, Path)}
    record = {"recipe": name, "settings": chosen, "seed": seed, "unmask": __version__}
    return dataclasses.replace(model, training=record | model.training)
