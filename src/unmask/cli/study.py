"""`unmask study`. Each study's command is a module of its own, listed in STUDIES."""

from collections.abc import Callable

import typer

from unmask.cli.separability import separability
from unmask.cli.window_duration import window_duration

study = typer.Typer(help="Run a paper's whole experiment.", no_args_is_help=True)

STUDIES: tuple[Callable[..., None], ...] = (window_duration, separability)
for command in STUDIES:
    study.command()(command)
