"""Noise recordings, their disjoint halves, and random segments of them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unmask.audio.reading import find_audio, read_mono
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.types import Array

CROSSFADE_S = 0.02


@dataclass(frozen=True, eq=False)
class Noise:
    """One kind of noise, as one or more recordings, each (samples,)."""

    name: str
    recordings: tuple[Array, ...]
    rate_hz: int

    def __post_init__(self) -> None:
        if not any(recording.any() for recording in self.recordings):
            raise UnmaskError(f"the noise {self.name} is silent; give a recording with sound in it")

    @property
    def duration_s(self) -> float:
        return sum(map(len, self.recordings)) / self.rate_hz

    def first_half(self) -> "Noise":
        """The first half of each recording, which is for training."""
        return self._part("first", [whole[: len(whole) // 2] for whole in self.recordings])

    def second_half(self) -> "Noise":
        """The second half of each recording, which is for testing."""
        return self._part("second", [whole[len(whole) // 2 :] for whole in self.recordings])

    def split(self, share: float) -> tuple["Noise", "Noise"]:
        """The first `share` of each recording, and the rest."""
        pairs = [np.split(whole, [int(share * len(whole))]) for whole in self.recordings]
        early, late = ([pair[side] for pair in pairs] for side in (0, 1))
        return self._part("start of a", early), self._part("end of a", late)

    def _part(self, which: str, halves: list[Array]) -> "Noise":
        audible = tuple(half for half in halves if half.any())
        if not audible:
            raise UnmaskError(
                f"the {which} half of the noise {self.name} is silent; trim the silence from it"
            )
        return Noise(self.name, audible, self.rate_hz)

    def segment(self, length: int, rng: np.random.Generator) -> Array:
        """`length` samples from a random place in one recording, looped if it is too short."""
        lengths = np.array([len(recording) for recording in self.recordings])
        recording = self.recordings[rng.choice(len(lengths), p=lengths / lengths.sum())]
        if len(recording) >= length:
            start = int(rng.integers(len(recording) - length + 1))
            return recording[start : start + length].copy()
        loop = _seamless_loop(recording, round(CROSSFADE_S * self.rate_hz))
        return np.resize(np.roll(loop, rng.integers(len(loop))), length)


def _seamless_loop(recording: Array, fade: int) -> Array:
    """Fade the end into the start at constant power, so that repeats join without a click."""
    fade = min(fade, len(recording) // 2)
    rise = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade)
    loop = recording[: len(recording) - fade].copy()
    loop[:fade] = rise * loop[:fade] + rise[::-1] * recording[len(loop) :]
    return loop


def load_noise(file_or_dir: PathLike, rate_hz: int) -> Noise:
    """One recording, or every recording under a folder, as mono at `rate_hz`."""
    source = Path(os.path.abspath(file_or_dir))  # noqa: PTH100 (a link keeps its own name)
    recordings = []
    for path in find_audio(file_or_dir):
        recordings.append(read_mono(path, rate_hz))
        if not recordings[-1].any():
            raise UnmaskError(f"the noise {path} is silent; give only recordings with sound")
    return Noise(source.name if source.is_dir() else source.stem, tuple(recordings), rate_hz)
