"""One recording of a corpus, on disk or in memory, and what becomes of a bad one."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

import numpy as np

from unmask.audio.arrays import as_audio, check_rate
from unmask.audio.damage import refuse
from unmask.audio.reading import BLOCK_SAMPLES, AudioFile
from unmask.audio.resampling import Resampler
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.files import NO_ROOM
from unmask.core.long_arrays import Spool, hold
from unmask.core.types import Array


@dataclass(frozen=True)
class Utterance:
    """One file, or one array of (channels, samples) with its rate, whose `path` is only a label.

    Unless `talker_known`, `talker` is a guess: the name of the folder, or of the recording itself.
    """

    path: Path
    talker: str
    talker_known: bool = False
    audio: tuple[Array, int] | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """`talker/file`, or just the file where it is a talker of its own."""
        file = self.path.name
        return file if self.talker == file else f"{self.talker}/{file}"

    @property
    def rate_hz(self) -> int:
        return self.audio[1] if self.audio else AudioFile(self.path).rate_hz

    @property
    def duration_s(self) -> float:
        if self.audio:
            return self.audio[0].shape[1] / self.audio[1]
        return AudioFile(self.path).duration_s

    def read(self, rate_hz: int, first_s: float = inf, *, spool: Spool | None = None) -> Array:
        """The mean of the channels at `rate_hz`, float32 (samples,), or its `first_s` seconds.

        All of it is checked either way: `UnmaskError` if it is silent, damaged, cut or not finite.
        With a `spool`, the result is a long array that is kept there.
        """
        wanted = first_s * check_rate(rate_hz)
        samples = hold(self._mono(rate_hz, wanted), spool)
        return samples if len(samples) <= wanted else samples[: int(wanted)]

    def _mono(self, rate_hz: int, wanted: float) -> Iterator[Array]:
        own_hz, blocks = self._open()
        resampler, low, high = Resampler(own_hz, rate_hz, 1), inf, -inf
        for block in blocks:
            mono = block if len(block) == 1 else block.mean(axis=0, keepdims=True)
            low, high = min(low, mono.min(initial=inf)), max(high, mono.max(initial=-inf))
            if wanted > 0:
                yield (resampled := resampler.process(mono))
                wanted -= resampled.size
        if low >= high:
            raise UnmaskError(f"{self.path} is silent")
        yield resampler.flush()

    def _open(self) -> tuple[int, Iterator[Array]]:
        if self.audio:
            x, rate_hz = self.audio
            starts = range(0, x.shape[1], BLOCK_SAMPLES)
            return rate_hz, (as_audio(x[:, at : at + BLOCK_SAMPLES], self.name) for at in starts)
        file = AudioFile(self.path, on_damage=refuse)
        return file.rate_hz, file.blocks()


def fingerprint(utterance: Utterance) -> str:
    """A short hash of the file's bytes, which survives renaming and moving, or of the samples."""
    if utterance.audio:
        samples = np.ascontiguousarray(utterance.audio[0], np.float32)
        return hashlib.sha256(samples.data).hexdigest()[:16]
    with utterance.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def passing_over(tell: Tell = warn) -> Iterator[None]:
    """Around the reading of one recording of many: a bad one is named, and the job goes on."""
    try:
        yield
    except (UnmaskError, OSError) as error:
        if getattr(error, "errno", None) in NO_ROOM:  # The fault is the spool's.
            raise
        tell(f"passed over a recording: {error}")


def read_or_pass(
    utterance: Utterance, rate_hz: int, tell: Tell = warn, *, spool: Spool | None = None
) -> Array | None:
    """`utterance.read`, or None once a bad recording has been named."""
    check_rate(rate_hz)
    with passing_over(tell):
        return utterance.read(rate_hz, spool=spool)
    return None


def readable(utterances: Iterable[Utterance], tell: Tell = warn) -> list[Utterance]:
    """The utterances whose headers can be read, for a job that needs their rates first."""
    kept = []
    for utterance in utterances:
        with passing_over(tell):
            check_rate(utterance.rate_hz)
            kept.append(utterance)
    if not kept:
        raise UnmaskError("none of the recordings can be read; mend them, or give others")
    return kept
