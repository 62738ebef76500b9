"""Options and the progress bar that commands share."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.core.defaults import Link
from unmask.core.progress import Item

Speech = Annotated[
    Path,
    Option(metavar="DIR_OR_LIST", help="Clean speech: a folder, or a text file that lists paths."),
]
Noise = Annotated[
    Path, Option(metavar="FILE_OR_DIR", help="A noise recording, or a folder of them.")
]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that already exists.")]
Delay = Annotated[
    float | None, Option(help="The longest delay allowed. For live, 5 to the default of 8.")
]
Linking = Annotated[
    Link,
    Option(case_sensitive=False, help="Share one mask between channels; auto, if they hear alike."),
]
Seed = Annotated[int, Option(min=0, help="Seed of every random choice.")]


def progress_bar(items: Iterable[Item], description: str, total: int, /) -> Iterator[Item]:
    """Show progress on standard error, when that is a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    console = Console(stderr=True)
    return iter(track(items, escape(description), total, console=console, transient=True))


def warn_of_clipping(path: Path, clipped: int) -> None:
    if clipped:
        print(
            f"warning: {path}: {clipped} samples were clipped at full scale; "
            "a float WAV or a quieter input avoids that",
            file=sys.stderr,
        )


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Cells as a table with right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)
