"""`unmask train`. Its options beyond the common ones are the chosen recipe's settings."""

import argparse
import dataclasses
import inspect
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Context, Option
from typer.core import TyperCommand

from unmask.cli.common import Noise, Overwrite, Seed, Speech, print_notes, progress_bar
from unmask.core.errors import UnmaskError

if TYPE_CHECKING:
    from unmask.training import options

_FLAGS = {"snrs_db": ("--snr", "--snr-db"), "start_from": ("--from",)}
_METAVARS = {bool: None, int: "N", float: "NUMBER", str: "TEXT"}


def train(
    context: Context,
    speech: Speech,
    noise: Noise,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    recipe: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="One of those above, or one that an installed package adds.  "
            "[default: may2015, or that of --from]",
        ),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model from clean speech and noise.

    It uses the first half of each noise recording, which leaves the second for `evaluate`. Long
    utterances are cut to sentence length. If a network's training is interrupted, the same command
    resumes it.

    \b
    may2015     the GMMs and SVMs of May, Bentsen and Dau (2015), for one noise
    multiscale  several windows at once, combined into a soft mask, for one noise
    dbn         deep belief networks that classify the local SNR, for one noise
    local-snr   a fine-grained SNR estimator for `unmask snr`, for one noise
    general     a network for any noise; needs the train extra
    live        a causal network for streaming; needs the train extra

    The options after --overwrite belong to one recipe: `--recipe NAME --help` shows another's.
    `--from MODEL` adapts a general or live model to the noise.
    """
    from unmask.core.locks import locked_file
    from unmask.corpus.sources import files_of
    from unmask.models.file import save_model
    from unmask.training import recipes

    recipe, given = context.meta["recipe"], context.meta["given"]
    known, scratch = recipes.options_of(recipe), output.parent / f".{output.name}.unmask-training"
    paths = (value for name, value in given.items() if known[name].is_path)
    with locked_file(
        output, overwrite=overwrite, inputs=[*files_of(speech), *files_of(noise), *paths]
    ):
        if uses_scratch := "checkpoints" in known and "checkpoints" not in given:
            given["checkpoints"] = scratch
        model = recipes.train(recipe, speech, noise, seed=seed, progress=progress_bar, **given)
        save_model(model, output)
        if len(list(scratch.glob("*.pt"))) > uses_scratch:
            print_notes(
                [f"{scratch} holds an unfinished run with other data or options; it is kept"]
            )
        else:
            shutil.rmtree(scratch, ignore_errors=True)
    print(f"Wrote {output}")


class TrainCommand(TyperCommand):
    """Finds the recipe first, and then parses with that recipe's options added."""

    def get_params(self, ctx: Any) -> list[Any]:
        common = super().get_params(ctx)
        return [*common[:-1], *ctx.meta.get("options", ()), common[-1]]  # --help stays last.

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from unmask.training import recipes

        recipe = ctx.meta["recipe"] = _recipe_in(args)
        own = ctx.meta["options"] = _as_parameters(recipes.options_of(recipe))
        flags = {flag for one in self.get_params(ctx) for flag in (*one.opts, *one.secondary_opts)}
        typed = (word.partition("=")[0] for word in args if word.startswith("--"))
        if foreign := [flag for flag in typed if flag not in flags]:
            raise UnmaskError(
                f"the recipe {recipe} has no option {', '.join(foreign)}; "
                f"it has {', '.join(one.opts[0] for one in own) or 'none of its own'}"
            )
        rest = super().parse_args(ctx, args)
        values = {one.name: ctx.params.pop(one.name) for one in own}
        was_typed = (name for name in values if ctx.get_parameter_source(name).name != "DEFAULT")
        ctx.meta["given"] = {name: values[name] for name in was_typed}
        return rest


def _recipe_in(args: list[str]) -> str:
    from unmask.training import recipes

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--recipe", nargs="?")
    parser.add_argument("--from", nargs="?", dest="parent")
    found = parser.parse_known_args(args)[0]
    return found.recipe or (recipes.adapting_recipe(found.parent) if found.parent else "may2015")


def _as_parameters(known: "dict[str, options.Option]") -> list[Any]:
    """Typer reads options from a function's signature, so one is made up for it."""

    def stand_in() -> None: ...

    typeable = (one for one in known.values() if one.is_path or one.kind in _METAVARS)
    stand_in.__signature__ = inspect.Signature([*map(_as_parameter, typeable)])  # type: ignore[attr-defined]
    (app := typer.Typer(add_completion=False)).command()(stand_in)
    return typer.main.get_command(app).params


def _as_parameter(option: "options.Option") -> inspect.Parameter:
    word, kind, default = option.name.replace("_", "-"), option.kind, option.default
    flags = _FLAGS.get(option.name, (f"--{word}",))
    if kind is bool and default:
        flags = (f"--{word}/--no-{word}",)
    metavar = "|".join(option.choices) or ("PATH" if option.is_path else _METAVARS[kind])
    text = f"{option.help} Repeat it for several." if option.repeats else option.help
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=Option(
            ... if default is dataclasses.MISSING else default,
            *flags,
            metavar=metavar,
            help=text.strip(),
        ),
        annotation=list[kind] if option.repeats else kind,  # type: ignore[valid-type]
    )
