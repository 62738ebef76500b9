"""`unmask stream`."""

import os
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

from typer import Option

from unmask.cli.common import Delay, Linking, warn_of_clipping
from unmask.core.defaults import Link, SampleFormat
from unmask.core.errors import UnmaskError


def stream(
    rate: Annotated[int, Option(metavar="HZ", help="The sample rate.")],
    channels: Annotated[int, Option(metavar="N", help="How many are interleaved.")] = 1,
    sample_format: Annotated[
        SampleFormat, Option("--format", case_sensitive=False, help="Of input and output.")
    ] = SampleFormat.S16LE,
    model: Annotated[str, Option(help="A model's name or file.")] = "live",
    max_attenuation_db: Annotated[
        float | None, Option(min=0, help="Turn nothing down by more.")
    ] = None,
    delay_ms: Delay = None,
    link: Linking = Link.AUTO,
) -> None:
    """Clean raw PCM from standard input to standard output, live.

    The output is the model's latency late, and longer by as much: under 8 ms for live, but seconds
    for general.

    \b
    arecord -q -t raw -f S16_LE -r 16000 | unmask stream --rate 16000 |
        aplay -q -t raw -f S16_LE -r 16000
    """
    from unmask.batch.pipe import pump
    from unmask.models.stream import Stream

    live = Stream(
        rate, model, channels, max_attenuation_db=max_attenuation_db, delay_ms=delay_ms, link=link
    )
    if any(pipe is None or pipe.isatty() for pipe in (sys.stdin, sys.stdout)):  # None is closed.
        raise UnmaskError("stream reads and writes raw audio; put it between two pipes or files")
    source, sink = (cast(BufferedIOBase, pipe.buffer) for pipe in (sys.stdin, sys.stdout))
    try:
        warn_of_clipping(Path("standard output"), pump(live, source, sink, sample_format))
    except BrokenPipeError:  # The player has stopped. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sink.fileno())
