"""Noise recordings, their disjoint halves, and random segments of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmask.audio.arrays import check_rate
from unmask.audio.resampling import resample
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.long_arrays import Spool, joined, looped
from unmask.core.types import Array
from unmask.corpus.babble import read_talkers
from unmask.corpus.sources import Source, find_speech, name_of, separate
from unmask.corpus.talkers import Record, leave_out, some
from unmask.corpus.utterance import Utterance, read_or_pass

CROSSFADE_S = 0.02


@dataclass(frozen=True, eq=False)
class Noise:
    """One kind of noise, as one or more recordings, each (samples,).

    `speech` records the talkers who are known to speak in it, as in a babble.
    """

    name: str
    recordings: tuple[Array, ...] = field(repr=False)
    rate_hz: int
    speech: Record = field(default_factory=dict, repr=False)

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
        return replace(self, recordings=audible)

    def at_rate(self, rate_hz: int) -> "Noise":
        recordings = tuple(resample(one, self.rate_hz, rate_hz) for one in self.recordings)
        return replace(self, recordings=recordings, rate_hz=rate_hz)

    def without_its_talkers(
        self, utterances: Sequence[Utterance], tell: Tell = warn
    ) -> list[Utterance]:
        """The utterances that this noise may mask: those of talkers who are not in it."""
        kept, shared = leave_out(utterances, self.speech)
        if not kept:
            raise UnmaskError(
                f"the noise {self.name} was made from every talker of the speech ({some(shared)}); "
                "make it from other talkers"
            )
        if shared:
            tell(f"left out {len(shared)} talker(s) of the noise {self.name}: {some(shared)}")
        return kept

    def segment(self, length: int, rng: np.random.Generator) -> Array:
        """`length` samples from a random place in one recording, looped if it is too short."""
        lengths = np.array([len(recording) for recording in self.recordings])
        recording = self.recordings[rng.choice(len(lengths), p=lengths / lengths.sum())]
        if len(recording) >= length:
            start = int(rng.integers(len(recording) - length + 1))
            return recording[start : start + length].copy()
        loop = _seamless_loop(recording, round(CROSSFADE_S * self.rate_hz))
        return looped(loop, -int(rng.integers(len(loop))), length)


def _seamless_loop(recording: Array, fade: int) -> Array:
    """Fade the end into the start at constant power, so that repeats join without a click."""
    fade = min(fade, len(recording) // 2)
    rise = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade)
    start, end = np.asarray(recording[:fade]), np.asarray(recording[len(recording) - fade :])
    faded = (rise * start + rise[::-1] * end).astype(np.float32)
    return joined([faded, recording[fade : len(recording) - fade]])


def load_noise(
    file_or_dir: Source | Noise, rate_hz: int, tell: Tell = warn, *, spool: Spool | None = None
) -> Noise:
    """One kind of noise as mono at `rate_hz`, held in memory at 4 bytes a sample.

    `file_or_dir` is a file, a folder, an (x, rate_hz) pair with x shaped (samples,) or
    (channels, samples), or a list of those. A bad recording among several is named to `tell`,
    by default in a warning, and passed over. With a `spool`, the recordings stay on disk.

    >>> hiss = np.random.default_rng(0).normal(0, 0.1, 96000)
    >>> load_noise((hiss, 48000), 16000).second_half().duration_s
    1.0
    """
    if isinstance(file_or_dir, Noise):
        return file_or_dir.at_rate(check_rate(rate_hz))
    parts = separate(file_or_dir)
    found, name, rate_hz = find_speech(parts), name_of(parts), check_rate(rate_hz)
    read = [
        one.read(rate_hz, spool=spool)
        if len(found) == 1
        else read_or_pass(one, rate_hz, tell, spool=spool)
        for one in found
    ]
    recordings = tuple(samples for samples in read if samples is not None)
    if not recordings:
        raise UnmaskError(f"no recording of the noise {name} can be used; give others")
    speech = {mark: talker for one in found for mark, talker in read_talkers(one).items()}
    return Noise(name, recordings, rate_hz, speech)
