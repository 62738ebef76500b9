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
from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress, silent
from unmask.models.file import ModelSource, load_model
from unmask.models.model import Model

RECIPES = {
    "may2015": "unmask.training.may2015",
    "multiscale": "unmask.training.multiscale",
    "dbn": "unmask.training.dbn",
    "local-snr": "unmask.training.local_snr",
    "general": "unmask.training.general",
    "live": "unmask.training.live",
}
_PATHS = ("start_from", "checkpoints")


def options_of(recipe: str) -> list[str]:
    if recipe.lower() not in RECIPES:
        raise UnmaskError(f"there is no recipe {recipe!r}; choose from {', '.join(RECIPES)}")
    settings = import_module(RECIPES[recipe.lower()]).Settings
    return [field.name for field in dataclasses.fields(settings)]


def adapting_recipe(source: ModelSource) -> str:
    """The recipe that can adapt a model, which is the one that made it."""
    recipe = load_model(source).training.get("recipe")
    if recipe not in ("general", "live"):
        raise UnmaskError(f"{source} cannot be adapted; start from general, live or one like them")
    return recipe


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
    name, known = recipe.lower(), options_of(recipe)
    if unknown := sorted(options.keys() - set(known)):
        raise UnmaskError(
            f"the recipe {name} has no option {', '.join(unknown)}; it has {', '.join(known)}"
        )
    module = import_module(RECIPES[name])
    settings = module.Settings(**options)
    model = module.train(Path(speech), Path(noise), settings, seed, progress)
    # A model may be shared, so the record holds no path on this computer.
    chosen = {key: value for key, value in vars(settings).items() if key not in _PATHS}
    record = {"recipe": name, "settings": chosen, "seed": seed, "unmask": __version__}
    return dataclasses.replace(model, training=record | model.training)
