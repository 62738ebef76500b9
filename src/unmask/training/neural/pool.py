"""A corpus decoded once into one file on disk, from which training cuts random pieces."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from unmask.audio.reading import read_mono
from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.speech import Utterance, fingerprint

RATE_HZ = 16000
SHORTEST = RATE_HZ // 4
# A talker or noise type with ten times the audio is drawn four times as often.
BALANCE = 0.6


@dataclass(frozen=True, eq=False)
class Pool:
    """Recordings at unit RMS. `spans` holds their starts and stops; `groups`, their folders."""

    path: Path
    spans: Array
    groups: Array

    @cached_property
    def _samples(self) -> Array:
        return np.asarray(np.memmap(self.path, np.float16, "c"))

    @cached_property
    def _shares(self) -> Array:
        lengths = np.diff(self.spans)[:, 0]
        totals = np.bincount(self.groups, lengths)[self.groups]
        weights = np.cumsum(lengths * totals ** (BALANCE - 1))
        return weights / weights[-1]

    @property
    def duration_s(self) -> float:
        return float(np.diff(self.spans).sum() / RATE_HZ)

    def recording(self, index: int) -> Array:
        return self._samples[slice(*self.spans[index])]

    def piece(self, length: int, rng: np.random.Generator) -> Array:
        """`length` samples from a random place in one recording, or all of a shorter one."""
        recording = self.recording(int(np.searchsorted(self._shares, rng.random())))
        start = rng.integers(max(len(recording) - length, 0) + 1)
        # NumPy converts half floats ten times more slowly.
        return torch.from_numpy(recording[start : start + length]).float().numpy()

    def part(self, start: float, stop: float) -> "Pool":
        """The same share of every recording."""
        offsets = (np.diff(self.spans) * [start, stop]).astype(np.int64)
        return replace(self, spans=self.spans[:, :1] + offsets)

    def split(self, held_out: Array) -> tuple["Pool", "Pool"]:
        """Training and validation pools: by recording, or if none is marked, by time."""
        if not held_out.any():
            return self.part(0, 0.9), self.part(0.9, 1)
        training, validation = (
            replace(self, spans=self.spans[chosen], groups=self.groups[chosen])
            for chosen in (~held_out, held_out)
        )
        return training, validation


def load_pool(files: Sequence[Utterance], folder: Path, progress: Progress) -> Pool:
    """Decode the files into `folder`, unless they are there already."""
    key = hashlib.sha256("".join(map(fingerprint, files)).encode()).hexdigest()[:16]
    path, index = folder / f"audio-{key}.f16", folder / f"audio-{key}.npy"
    if not (index.exists() and path.exists()):
        lengths = []
        with atomic_path(path) as partial, partial.open("wb") as output:
            for file in progress(files, "Decoding", len(files)):
                samples = read_mono(file.path, RATE_HZ)
                level = samples.std() if len(samples) >= SHORTEST else 0
                lengths.append(len(samples) if level else 0)
                if level:
                    output.write(((samples - samples.mean()) / level).astype(np.float16).data)
        with atomic_path(index) as partial:
            np.save(partial, np.cumsum([0, *lengths]))
    edges = np.load(index)
    usable = np.diff(edges) > 0
    if not usable.any():
        raise UnmaskError(
            f"{files[0].path} and the files with it are silent or shorter than a quarter second"
        )
    numbers = {name: number for number, name in enumerate(Counter(file.talker for file in files))}
    groups = np.array([numbers[file.talker] for file in files])
    return Pool(path, np.column_stack([edges[:-1], edges[1:]])[usable], groups[usable])


def hold_out_talkers(pool: Pool, rng: np.random.Generator) -> tuple[Pool, Pool]:
    """One talker in sixteen validates, drawn from the two thirds with the least speech."""
    talkers = np.unique(pool.groups)
    amounts = np.bincount(pool.groups, np.diff(pool.spans)[:, 0])[talkers]
    modest = talkers[np.argsort(amounts)][: 2 * len(talkers) // 3]
    return pool.split(np.isin(pool.groups, rng.permutation(modest)[: len(talkers) // 16]))


def hold_out_recordings(pool: Pool, rng: np.random.Generator) -> tuple[Pool, Pool]:
    """One recording validates from each type that has five or more, if eight types do."""
    held_out = np.zeros(len(pool.groups), bool)
    for group in np.flatnonzero(np.bincount(pool.groups) >= 5):
        held_out[rng.choice(np.flatnonzero(pool.groups == group))] = True
    return pool.split(held_out & (held_out.sum() >= 8))
