"""`unmask listen`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmask.listening.design import PORT

StimulusFolder = Annotated[Path, Argument(metavar="SET", help="A set from `unmask stimuli`.")]


def listen(
    folder: StimulusFolder,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 picks a free one.")] = PORT,
    measured_db_spl: Annotated[
        float | None,
        Option(
            metavar="DB",
            help="The sound pressure of the calibration noise, played as it is. It is kept with "
            "the set. The experimenter's page plays the noise, and takes this too.",
        ),
    ] = None,
    level_db_spl: Annotated[
        float | None,
        Option(
            metavar="DB",
            help="The level of the fixed speech or noise for listeners.  "
            "[default: the measured one]",
        ),
    ] = None,
) -> None:
    """Run a listening test in a browser on this computer.

    Each answer is saved under SET/answers before the next sentence. After a reload or a restart,
    the listener's code continues the test. Next: `unmask results SET`.
    """
    from unmask.listening.running.server import ListeningServer

    with ListeningServer(folder, port) as server, suppress(KeyboardInterrupt):
        if (measured_db_spl, level_db_spl) != (None, None):
            server.calibrate(measured_db_spl, level_db_spl)
        print(f"Open {server.url} in a browser. Ctrl-C stops; no answer is lost.")
        print(f"The experimenter's page is {server.url}experimenter, and its key is {server.key}")
        level = "The set is not calibrated, so each listener sets a level of unknown pressure."
        if known := server.sessions.calibration:
            level = (
                f"The {server.stimuli.plan.fixed_level} is at {known.level_db_spl:g} dB SPL, and "
                f"the loudest stimulus at {known.level_db_spl + server.stimuli.loudest_db:.0f}, "
                f"by the calibration of {known.time[:16]}."
            )
        print(level, flush=True)
        server.serve_forever()
