"""`unmask listen`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StimulusFolder = Annotated[Path, Argument(metavar="SET", help="A set from `unmask stimuli`.")]


def listen(
    folder: StimulusFolder,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 picks a free one.")] = 8765,
) -> None:
    """Run a listening test in a browser on this computer.

    Each answer is saved under SET/answers before the next sentence. After a reload or a restart,
    the listener's code continues the test. Next: `unmask results SET`.
    """
    from unmask.listening.running.server import ListeningServer

    with ListeningServer(folder, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.url} in a browser. Ctrl-C stops; no answer is lost.", flush=True)
        server.serve_forever()
