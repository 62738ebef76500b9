"""A corpus decoded once into one file on disk, from which training cuts random pieces."""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.utterance import Utterance, fingerprint, read_or_pass
from unmask.stages import join

RATE_HZ = 16000
# A talker or noise type with ten times the audio is drawn four times as often.
BALANCE = 0.6
Tidy = Callable[[Array, int], Array]


@dataclass(frozen=True, eq=False)
class Pool:
    """Recordings at unit RMS. `spans` holds their starts and stops; `names`, their folders."""

    path: Path
    spans: Array
    names: Array
    rate_hz: int = RATE_HZ

    @cached_property
    def _amounts(self) -> Array:
        """For each recording, the samples in its whole folder."""
        groups = np.unique(self.names, return_inverse=True)[1]
        return np.bincount(groups, np.diff(self.spans)[:, 0])[groups]

    @cached_property
    def _shares(self) -> Array:
        weights = np.cumsum(np.diff(self.spans)[:, 0] * self._amounts ** (BALANCE - 1))
        return weights / weights[-1]

    @property
    def duration_s(self) -> float:
        return float(np.diff(self.spans).sum() / self.rate_hz)

    def read(self, start: int, stop: int) -> Array:
        # A mapped file could not be deleted on Windows, and NumPy converts half floats slowly.
        halves = np.fromfile(self.path, np.float16, stop - start, offset=2 * start)
        return torch.from_numpy(halves).float().numpy()

    def piece(self, length: int, rng: np.random.Generator) -> Array:
        """`length` samples from a random place in one recording, or all of a shorter one."""
        first, last = self.spans[np.searchsorted(self._shares, rng.random())]
        start = first + rng.integers(max(last - first - length, 0) + 1)
        return self.read(start, min(start + length, last))

    def running(self, length: int, rng: np.random.Generator, spread_db: float = 0) -> Array:
        """A short recording is followed by others, each at a level of its own."""
        x = self.piece(length, rng)
        while len(x) < length:
            x = join(x, self.piece(length - len(x), rng) * 10 ** (rng.normal(0, spread_db) / 20))
        return x

    def looped(self, length: int, rng: np.random.Generator) -> Array:
        piece = self.piece(length, rng)
        if len(piece) == length:
            return piece
        return np.resize(np.roll(piece, rng.integers(len(piece))), length)

    def part(self, start: float, stop: float) -> "Pool":
        """The same share of every recording."""
        offsets = (np.diff(self.spans) * [start, stop]).astype(np.int64)
        return replace(self, spans=self.spans[:, :1] + offsets)

    def only(self, chosen: Array) -> "Pool":
        return replace(self, spans=self.spans[chosen], names=self.names[chosen])

    def split_in_time(self) -> tuple["Pool", "Pool"]:
        """Training and validation pools: the last tenth of each recording validates."""
        return self.part(0, 0.9), self.part(0.9, 1)

    def split_by_name(self) -> tuple["Pool", "Pool"] | None:
        """One folder in sixteen validates, unless it is among the largest.

        The name decides, so a folder stays on its side when the seed or the other data change.
        """
        hashes = np.array([zlib.crc32(name.encode(errors="replace")) for name in self.names])
        held_out = (hashes % 16 == 0) & (self._amounts <= np.diff(self.spans).sum() / 100)
        return (self.only(~held_out), self.only(held_out)) if held_out.any() else None


def as_it_is(x: Array, rate_hz: int) -> Array:
    return x - x.mean()


def load_pool(
    files: Sequence[Utterance],
    folder: Path,
    progress: Progress,
    tidy: Tidy = as_it_is,
    rate_hz: int = RATE_HZ,
    shortest_s: float = 0.25,
) -> Pool:
    """Decode and tidy the files into `folder`, unless they are there already.

    Above the usual rate, a file without treble is played faster, which gives it some.
    """
    job = [*map(fingerprint, files), tidy.__name__, str(rate_hz)]
    key = hashlib.sha256("".join(job).encode()).hexdigest()[:16]
    path, index = folder / f"audio-{key}.f16", folder / f"audio-{key}.npy"
    if not (index.exists() and path.exists()):
        lengths = []
        with atomic_path(path) as partial, partial.open("wb") as output:
            for file in progress(files, "Decoding", len(files)):
                is_narrow = rate_hz > RATE_HZ and file.rate_hz <= RATE_HZ
                samples = read_or_pass(file, RATE_HZ if is_narrow else rate_hz)
                if samples is None or len(samples) < shortest_s * rate_hz or not np.ptp(samples):
                    lengths.append(0)
                    continue
                samples = tidy(samples, rate_hz)
                output.write((samples / samples.std()).astype(np.float16).data)
                lengths.append(len(samples))
        with atomic_path(index) as partial:
            np.save(partial, np.cumsum([0, *lengths]))
    edges = np.load(index)
    usable = np.diff(edges) > 0
    if not usable.any():
        raise UnmaskError(
            f"{files[0].path} and the files with it are silent or shorter than {shortest_s:g} s"
        )
    spans, names = np.column_stack([edges[:-1], edges[1:]]), [file.talker for file in files]
    return Pool(path, spans, np.array(names), rate_hz).only(usable)
