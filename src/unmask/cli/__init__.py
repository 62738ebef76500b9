"""The `unmask` command. It parses, calls and prints.

Command modules import the library inside their functions, so that `--help` answers at once.
"""

import io
import sys
import warnings
from typing import Annotated

import typer

from unmask import __version__
from unmask.cli.demo import demo
from unmask.cli.enhance import enhance
from unmask.cli.evaluate import evaluate
from unmask.cli.export import export
from unmask.cli.ideal import ideal
from unmask.cli.listen import listen
from unmask.cli.mix import mix
from unmask.cli.noise import noise
from unmask.cli.results import results
from unmask.cli.score import score
from unmask.cli.stimuli import stimuli
from unmask.cli.stopping import stop_as_on_interrupt
from unmask.cli.stream import stream
from unmask.cli.study import study
from unmask.cli.train import TrainCommand, train
from unmask.cli.units import features, snr
from unmask.core.errors import UnmaskError
from unmask.core.files import NO_ROOM

app = typer.Typer(
    help="Pull speech out of noise, and show how it was done.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS = (
    demo,
    enhance,
    stream,
    export,
    train,
    ideal,
    noise,
    mix,
    score,
    evaluate,
    snr,
    features,
    stimuli,
    listen,
    results,
)
for command in COMMANDS:
    app.command(cls=TrainCommand if command is train else None)(command)
app.add_typer(study, name="study")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"unmask {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # A name may not fit the output's encoding, which for a pipe on Windows is a legacy code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stop_as_on_interrupt(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(prog_name="unmask")
    except (UnmaskError, OSError, MemoryError) as error:
        print(f"error: {_explain(error)}", file=sys.stderr)
        sys.exit(1)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory; ask for less, or close other programs"
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return f"the disk is full ({error.strerror}); make room, and run the same command again"
    return str(error)
