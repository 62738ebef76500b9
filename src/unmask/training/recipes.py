"""Training by recipe name.

A recipe is a function, `recipe(speech, noise) -> Model`. It may also take `seed`, `progress`, and
`settings`, whose annotation is a dataclass of its options. One with the option `start_from` can
adapt the models that it made.
"""

import dataclasses
import inspect
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from unmask import __version__
from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress, silent
from unmask.core.registry import Registry
from unmask.corpus.sources import Source
from unmask.models.file import ModelSource, check_record, load_model
from unmask.models.model import Model
from unmask.training.options import Option, options_in

Recipe = TypeVar("Recipe", bound=Callable[..., Model])

RECIPES: Registry[Callable[..., Model]] = Registry(
    "recipe",
    {
        "may2015": "unmask.training.may2015:train",
        "multiscale": "unmask.training.multiscale:train",
        "dbn": "unmask.training.dbn:train",
        "local-snr": "unmask.training.local_snr:train",
        "general": "unmask.training.general:train",
        "live": "unmask.training.live:train",
    },
)


@dataclasses.dataclass(frozen=True)
class _NoSettings:
    pass


def register_recipe(name: str) -> Callable[[Recipe], Recipe]:
    """A decorator that lets `train` find a function of yours under `name`.

    The function takes `speech` and `noise`, as they were given to `train`, and returns a `Model`.
    It may also take `seed`, `progress`, and `settings`, whose annotation is a dataclass of its
    options. A package can instead name it in the entry-point group `unmask.recipes`, which the
    `unmask` command sees too.

    >>> @register_recipe("classic")
    ... def classic(speech, noise):
    ...     return load_model("logmmse")
    >>> train("classic", "speech", "fan.wav").training["recipe"]
    'classic'
    """
    return RECIPES.register(name)


def settings_of(recipe: str) -> type:
    """The dataclass of a recipe's options."""
    function = RECIPES.find(recipe)
    parameter = inspect.signature(function).parameters.get("settings")
    settings: Any = parameter.annotation if parameter else _NoSettings
    if isinstance(settings, str):  # As under `from __future__ import annotations`.
        settings = function.__globals__.get(settings)
    if not (isinstance(settings, type) and dataclasses.is_dataclass(settings)):
        raise UnmaskError(f"annotate `settings` of the recipe {recipe} with a dataclass of options")
    return settings


def options_of(recipe: str) -> dict[str, Option]:
    return options_in(settings_of(recipe))


def adapting_recipe(source: ModelSource) -> str:
    """The recipe that can adapt a model, which is the one that made it."""
    recipe = str(load_model(source).training.get("recipe"))
    if recipe not in RECIPES or "start_from" not in options_of(recipe):
        raise UnmaskError(f"{source} cannot be adapted; start from general, live or one like them")
    return recipe


def train(
    recipe: str,
    speech: Source,
    noise: Source,
    *,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Train a model on clean `speech`, and the first half of each recording of `noise`.

    Each is a path, an (x, rate_hz) pair, or a list of those. `seed` fixes every random choice.
    `recipe` is "may2015", "multiscale", "dbn", "local-snr", "general", "live" or one that you have
    registered. `options` are those that `unmask train --recipe NAME --help` lists, such as
    `window_ms=64` and `snrs_db=[-5, 0]`. `progress` may be `rich.progress.track`.

    >>> train("may2015", "speech/train", "fan.wav", sentences=2, components=2)
    <Model: LogAms -> GmmSvm -> GammatoneSynthesis, floor 0.1>
    """
    name, known = recipe.lower(), options_of(recipe)
    if unknown := sorted(options.keys() - set(known)):
        raise UnmaskError(
            f"the recipe {name} has no option {', '.join(unknown)}; "
            f"it has {', '.join(known) or 'none'}"
        )
    function, seed = RECIPES[name], operator.index(seed)
    settings = settings_of(name)(**{key: known[key].read(one) for key, one in options.items()})
    # A model may be shared, so the record holds no path on this computer.
    chosen = {key: getattr(settings, key) for key, option in known.items() if not option.is_path}
    record = {"recipe": name, "settings": chosen, "seed": seed, "unmask": __version__}
    check_record(record)
    offered = {"settings": settings, "seed": seed, "progress": progress}
    taken = inspect.signature(function).parameters
    sources = (Path(one) if isinstance(one, str) else one for one in (speech, noise))
    model = function(*sources, **{k: v for k, v in offered.items() if k in taken})
    return dataclasses.replace(model, training=record | model.training)
