"""The demo on a recording of the user's. With no clean speech to compare, it has no scores."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np

from unmask import plot
from unmask.audio.reading import AudioFile
from unmask.audio.writing import write
from unmask.core.errors import UnmaskError
from unmask.core.output_folder import output_folder
from unmask.core.types import Array
from unmask.demo import PAGE
from unmask.models.arrays import enhance
from unmask.reports.figures import card
from unmask.reports.pages import write_page
from unmask.stages import join

SHORTEST_S, LONGEST_S = 0.1, 30
SOUNDS = "before.wav", "after.wav", "removed.wav"


def show_recording(recording: Path, folder: Path, *, overwrite: bool = False) -> None:
    """Clean the start of `recording` with the default model, and write a page into `folder`."""
    file = AudioFile(recording)
    before, is_whole = _start_of(file)
    with output_folder(
        folder, "demo", [*SOUNDS, PAGE], overwrite=overwrite, inputs=[recording], key="demo"
    ) as output:
        after = enhance(before, file.rate_hz)
        pictures = {}
        for name, audio in zip(SOUNDS, (before, after, before - after), strict=True):
            write(output.stage / name, audio, file.rate_hz)
            pictures[name] = card(plot.cochleagram, audio, file.rate_hz, reference=before)
        write_page(
            output.stage / PAGE,
            "demo_recording.html",
            name=recording.name,
            shown_s=None if is_whole else LONGEST_S,
            pictures=pictures,
            command=next_command(recording),
        )


def next_command(recording: Path) -> str:
    """What cleans all of it, quoted for this system's shell."""
    name = f"./{recording}" if str(recording).startswith("-") else str(recording)
    words = ["unmask", "enhance", name, "-o", "cleaned/"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _start_of(file: AudioFile) -> tuple[Array, bool]:
    """Up to `LONGEST_S` of sound, and whether that is all."""
    audio, most = np.empty((file.channels, 0), np.float32), LONGEST_S * file.rate_hz
    for block in file.blocks():
        audio = join(audio, block)
        if audio.shape[1] > most:
            return audio[:, :most], False
    if audio.shape[1] < SHORTEST_S * file.rate_hz:
        raise UnmaskError(f"{file.path} lasts under {SHORTEST_S} s; give a longer recording")
    return audio, True
