"""`unmask demo`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmask.cli.common import Overwrite, progress_bar


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A first run mostly imports and compiles, and would spend a seventh of its time collecting."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or the next collection would make up for them all.
        gc.enable()


def demo(
    recording: Annotated[
        Path | None, Argument(metavar="FILE", help="An audio or video file of your own.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="The folder to write. [default: unmask-demo, or NAME-demo for a file]",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Hear and see it work, with no data and no network.

    Cleans synthetic speech in generated noise, and leaves the sounds, their scores and a page with
    players and pictures. Given a FILE, it shows the default model on the first 30 seconds of that
    instead. A second run replaces what the first one left.
    """
    from unmask.demo import PAGE

    with _no_garbage_collection():
        if recording is None:
            from unmask.demo.run import run_demo

            output = output or Path("unmask-demo")
            _print_scores(run_demo(output, overwrite=overwrite, progress=progress_bar))
            advice = "Next, try a recording of your own: unmask demo FILE"
        else:
            from unmask.demo.recording import next_command, show_recording

            output = output or Path(f"{recording.stem}-demo")
            show_recording(recording, output, overwrite=overwrite)
            advice = f"Next, clean the whole file: {next_command(recording)}"
    print(f"Open {(output / PAGE).resolve().as_uri()} to listen.\n{advice}")


def _print_scores(means: dict[str, dict[str, float]]) -> None:
    width = max(map(len, means))
    print(f"{'':{width}}  STOI  ESTOI  SI-SDR (dB)")
    for name, mean in means.items():
        print(
            f"{name:{width}}  {mean['stoi']:.2f}  {mean['estoi']:5.2f}  {mean['si_sdr_db']:11.1f}"
        )
    print()
