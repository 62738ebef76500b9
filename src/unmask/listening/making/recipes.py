"""From treatments as users give them to named steps, and to and from their stored recipes."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.listening.plan import QUIET, UNPROCESSED, Plan, Recipe
from unmask.listening.stimulus_set import MODELS_FOLDER
from unmask.listening.treatments import (
    MASK_NAMES,
    Function,
    IdealMask,
    Processed,
    Treatment,
    Vocoded,
    Vocoder,
)
from unmask.models.file import load_model
from unmask.models.model import Model

BUILT_IN = UNPROCESSED, QUIET, *MASK_NAMES
_NAME = re.compile(r"[^\W_]([\w .,+()-]{0,118}[\w.)])?")
_TYPED = re.compile(
    r"(?:(?P<name>[^=:/\\]+)=)?(?P<what>.+?)(?::(?P<options>\s*[\w-]+\s*=.*?))?"
    r"(?P<vocoded>\s*\+\s*vocoder(?::(?P<vocoder>.*))?)?",
    re.IGNORECASE | re.DOTALL,
)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Steps:
    """One treatment, ready to run. A `first` step that is text is "unprocessed" or "quiet"."""

    first: str | Model | Function | IdealMask | Processed
    vocoder: Vocoder | None = None

    @property
    def recipe(self) -> Recipe:
        recipe: Recipe
        match self.first:
            case str(kind):
                recipe = {"kind": kind}
            case Model():
                recipe = {"kind": "model"}
            case IdealMask() as mask:
                recipe = {"kind": "mask", "settings": _plain(mask)}
            case Processed() as files:
                settings = _plain(files)
                folder = os.path.abspath(settings.pop("folder"))  # noqa: PTH100
                recipe = {"kind": "folder", "folder": folder, "settings": settings}
            case function:
                recipe = {"kind": "function", "name": _name_of(function)}
        return recipe | ({"vocoder": _plain(self.vocoder)} if self.vocoder else {})


def name_treatments(given: Mapping[str, Treatment] | Sequence[Treatment]) -> dict[str, Steps]:
    """Each treatment's steps, under its given name or else under one taken from itself."""
    pairs: list[tuple[str | None, Treatment]]
    if isinstance(given, Mapping):
        pairs = [(str(name), one) for name, one in given.items()]
    else:
        listed = [given] if isinstance(given, str) else list(given)
        pairs = [(None, one) for n, one in enumerate(listed) if one not in listed[:n]]
    named: dict[str, Steps] = {}
    for name, treatment in pairs:
        own_name, steps = _resolve(treatment)
        if not _NAME.fullmatch(name := own_name if name is None else name):
            raise UnmaskError(
                f"{name!r} cannot name a treatment; use up to 120 letters, digits, spaces and "
                "the signs . , + - _ ( ), and begin with a letter or digit"
            )
        if name.casefold() in map(str.casefold, named) or (
            name == UNPROCESSED and steps.first != UNPROCESSED
        ):
            raise UnmaskError(
                f"two treatments would share the name {name!r}; name one, as in mine=TREATMENT "
                "or, in Python, in a dict"
            )
        named[name] = steps
    return named


def stored_treatments(
    plan: Plan, folder: Path, functions: Mapping[str, Function]
) -> dict[str, Steps]:
    """The steps of the set in `folder`. It cannot hold functions, so they are given again."""

    def first(name: str, recipe: Recipe) -> Any:
        match recipe["kind"]:
            case "model":
                return load_model(folder / model_file(name))
            case "mask":
                return IdealMask(**recipe["settings"])
            case "folder":
                return Processed(recipe["folder"], **recipe["settings"])
            case "function" if name not in functions:
                raise UnmaskError(
                    f"the treatment {name} is a Python function, which a set cannot hold; call "
                    f"unmask.rebuild_stimuli with functions={{{name!r}: {recipe['name']}}}"
                )
            case "function":
                return functions[name]
        return _resolve(recipe["kind"])[1].first

    recipes = {name: plan.recipe(name) for name in plan.treatments}
    return {
        name: Steps(first(name, one), Vocoder(**one["vocoder"]) if "vocoder" in one else None)
        for name, one in recipes.items()
    }


def models_of(treatments: Mapping[str, Steps]) -> dict[str, Model]:
    return {name: one.first for name, one in treatments.items() if isinstance(one.first, Model)}


def model_file(name: str) -> str:
    return f"{MODELS_FOLDER}/{name}.unmask"


def label(name: str) -> str:
    """A name that is safe as a file name, in a spreadsheet and in a figure."""
    return re.sub(r"[^\w.-]+", "_", name).strip("_.-") or "unnamed"


def _resolve(treatment: Treatment) -> tuple[str, Steps]:
    match treatment:
        case Vocoded(inner, vocoder):
            name, steps = _resolve(inner)
            if steps.vocoder or not isinstance(vocoder, Vocoder):
                raise UnmaskError("a treatment takes one vocoder, as in Vocoded(name, Vocoder())")
            return f"{name}+vocoder{_changes(vocoder)}", replace(steps, vocoder=vocoder)
        case IdealMask(kind=kind):
            name = next(name for name, own in MASK_NAMES.items() if own == kind)
            return name + _changes(replace(treatment, kind=IdealMask.kind)), Steps(treatment)
        case Processed(folder=folder):
            return label(Path(folder).resolve().name).lower(), Steps(treatment)
        case Model():
            return "model", Steps(treatment)
        case str() | os.PathLike():
            return _parse(os.fspath(treatment))
        case _ if callable(treatment):
            return label(_name_of(treatment)), Steps(treatment)
    raise UnmaskError(
        f"a {type(treatment).__name__} is not a treatment; give a name, a model, a function "
        "f(x, rate_hz), or an object from unmask.listening.treatments"
    )


def _parse(text: str) -> tuple[str, Steps]:
    """[NAME=]WHAT[:OPTION=VALUE,...][+vocoder[:OPTION=VALUE,...]], or else a path that exists."""
    match = None if os.path.exists(text) else _TYPED.fullmatch(text.strip())  # noqa: PTH110
    parts = match.groupdict() if match else {}
    what, options = parts.get("what", text).strip(), parts.get("options")
    if what.lower() in MASK_NAMES:
        name, steps = _resolve(IdealMask(MASK_NAMES[what.lower()], **_options(options, IdealMask)))
    elif what.lower() in BUILT_IN:
        name, steps = what.lower(), Steps(what.lower())
    elif what.endswith(("/", "\\")) or _is_folder(what):
        name, steps = _resolve(Processed(what, **_options(options, Processed)))
    else:
        name, steps = label(Path(what).stem).lower(), Steps(_model(what))
    if options and not isinstance(steps.first, IdealMask | Processed):
        raise UnmaskError(f"{what} takes no options; only masks, folders and vocoders do")
    if parts.get("vocoded"):
        vocoder = Vocoder(**_options(parts["vocoder"], Vocoder))
        name, steps = f"{name}+vocoder{_changes(vocoder)}", replace(steps, vocoder=vocoder)
    return (parts.get("name") or name).strip(), steps


def _is_folder(what: str) -> bool:
    """A folder that happens to have a shipped model's name does not hide the model."""
    if os.path.isdir(what):  # noqa: PTH112 (Path.is_dir raises on a very long name)
        try:
            load_model(what)
        except (UnmaskError, OSError):
            return True
    return False


def _model(what: str) -> Model:
    try:
        return load_model(what)
    except UnmaskError as error:
        raise UnmaskError(
            f"{error}. The other treatments are {', '.join(BUILT_IN)} and a folder, as in "
            "processed/. Any of them may be followed by +vocoder"
        ) from error


def _options(text: str | None, owner: type) -> dict[str, Any]:
    """OPTION=VALUE,... as values of the types of the owner's defaults."""
    known = {one.name: one.default for one in fields(owner) if one.name not in ("kind", "folder")}
    options: dict[str, Any] = {}
    for part in filter(str.strip, (text or "").lower().split(",")):
        name, _, value = map(str.strip, part.partition("="))
        if (name := name.replace("-", "_")) not in known or name in options:
            raise UnmaskError(
                f"{part.strip()!r} is not an option of this treatment; give each of "
                f"{', '.join(known)} at most once, as OPTION=VALUE with a decimal point"
            )
        try:
            if isinstance(known[name], bool):
                options[name] = _TRUTHS[value]
            elif isinstance(known[name], str):
                options[name] = value
            else:
                number = float(value.replace("\u2212", "-"))
                options[name] = int(number) if number.is_integer() else number
        except (KeyError, ValueError):
            wanted = "yes or no" if isinstance(known[name], bool) else "a number"
            raise UnmaskError(f"{name} is {value!r}; give {wanted}") from None
    return options


def _changes(settings: Any) -> str:
    changed = [
        f"{one.name} {value:{'' if isinstance(value, str) else 'g'}}"
        for one in fields(settings)
        if (value := getattr(settings, one.name)) != one.default
    ]
    return f" ({', '.join(changed)})" if changed else ""


def _plain(settings: Any) -> dict[str, Any]:
    values = asdict(settings).items()
    return {name: one.item() if isinstance(one, np.generic) else one for name, one in values}


def _name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
