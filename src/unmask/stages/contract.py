"""What a stage must do, and what it may declare.

A stage is a frozen dataclass of settings. Its `start` returns a runner, which holds all running
state. Blocks have time on the last axis and may have any length, zero included; the joined outputs
of `process` and `flush` do not depend on how the input was cut. A runner may keep a block, but
changes none.

These are protocols, so a stage inherits nothing. It declares an ability by having its members.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, runtime_checkable

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.stages.units import Grid

Replay = Callable[[], Iterable[Array]]
"""Gives the blocks of one recording, from its start, each time it is called."""


class Runner(Protocol):
    """The running state of a feature stage or an estimator."""

    def process(self, block: Array, /) -> Array:
        """Take the next block and return the output that is now final."""

    def flush(self) -> Array:
        """End the input and return the output that was held back."""


@runtime_checkable
class Features(Protocol):
    """Turns one channel, (samples,), into magnitudes, (bands, ..., frames)."""

    def grid(self, rate_hz: int) -> Grid:
        """The units of the features."""

    def start(self, rate_hz: int) -> Runner: ...


@runtime_checkable
class Estimator(Protocol):
    """Turns features into a mask, (bands, frames), with one frame out for each frame in."""

    def start(self) -> Runner: ...


class SynthesisRunner(Protocol):
    """Weights audio, (channels, samples), by a mask whose frames may arrive later than it."""

    def process(self, audio: Array, mask: Array, /) -> Array: ...

    def flush(self) -> Array: ...


@runtime_checkable
class Synthesis(Protocol):
    """Rebuilds masked audio, aligned with the input to the sample and of the same length."""

    def working_rate_hz(self, rate_hz: int) -> int:
        """The rate at which the path runs on a recording of this rate."""

    def grid(self, rate_hz: int) -> Grid:
        """The units of the mask that it takes."""

    def lookahead(self, rate_hz: int) -> int:
        """How many later samples an output sample may wait for, if no other stage looks ahead."""

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        """The energy of one whole channel in each unit, (bands, frames), for ideal masks."""

    def start(self, rate_hz: int, channels: int) -> SynthesisRunner: ...


@runtime_checkable
class Prefilter(Protocol):
    """Takes something out of one channel, (samples,), before the features. Timing is kept."""

    def lookahead(self, rate_hz: int) -> int:
        """How many later samples an output sample may wait for."""

    def start(self, rate_hz: int) -> Runner: ...


@runtime_checkable
class LooksAhead(Protocol):
    """Features or an estimator that hold frames back."""

    @property
    def lookahead_frames(self) -> int:
        """How many later frames a frame may wait for."""


@runtime_checkable
class Normalised(Protocol):
    """Features that are divided by a statistic of the whole recording, and so cannot stream."""

    def divisor(self, replay: Replay, rate_hz: int) -> Array:
        """The statistic of one channel, found in a first pass and shaped to divide its features."""


@runtime_checkable
class SharesAnalysis(Protocol):
    """Features that some synthesis works out anyway."""

    def start_with(
        self, synthesis: Synthesis, rate_hz: int, channels: int
    ) -> tuple[Runner, SynthesisRunner] | None:
        """Runners for all channels' features and for the synthesis, if the two can share.

        Each block goes to the first, and then to the second.
        """


@runtime_checkable
class ChecksFeatures(Protocol):
    """An estimator that suits only some features, or whose mask has other bands than they do."""

    def mask_grid(self, features: Grid) -> Grid:
        """The units of its mask, given the features'. Raises `UnmaskError` if they do not suit."""


@runtime_checkable
class Binary(Protocol):
    """An estimator that may give only 0 and 1, and so no measure of the local SNR."""

    @property
    def binary(self) -> bool: ...


@runtime_checkable
class GivesSnr(Protocol):
    """An estimator that works out the local SNR, within ±`snr_limit_db`."""

    @property
    def snr_limit_db(self) -> float: ...

    def start_powers(self) -> Runner:
        """A runner from features to the powers of speech and of noise, (2, bands, frames)."""


@runtime_checkable
class TakesTreble(Protocol):
    """A synthesis that runs at rates with sound above its highest band."""

    def has_treble(self, rate_hz: int) -> bool:
        """Whether there is such sound. The mask then comes with one more row, its gain."""


@runtime_checkable
class SetsDelay(Protocol):
    """Features or a synthesis that can run with another delay, and still suit the estimator."""

    def with_delay(self, delay_ms: int) -> Self:
        """The stage at that delay or, if that is out of its reach, as it is."""


@runtime_checkable
class UsesThreads(Protocol):
    """An estimator that can share one recording's work between threads, with the same result."""

    def start_threads(self, pool: Executor, threads: int) -> Runner: ...


@dataclass(frozen=True)
class Export:
    """A stage's share of what a port needs: settings for JSON, example values and files."""

    settings: dict[str, Any]
    example: dict[str, Array] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


@runtime_checkable
class Exports(Protocol):
    """An estimator or synthesis that can describe itself for a port to a device."""

    def export(self, rate_hz: int, features: Array) -> Export:
        """`features` are those of the example recording."""


def added(default: Any) -> Any:
    """A setting that a saved stage did not always have. At its default, a file leaves it out."""
    return field(default=default, metadata={"added": True})


def lookahead_of(stage: Features | Estimator) -> int:
    """The frames that a stage declares that it holds back."""
    return stage.lookahead_frames if isinstance(stage, LooksAhead) else 0


def check_bands(estimator: str, bands: int, features: Grid) -> None:
    """Refuse features with another number of bands than an estimator was trained on."""
    if len(features.centres_hz) != bands:
        raise UnmaskError(
            f"{estimator} takes {bands} bands, but the features have {features.describe_bands()}; "
            "give it the features that it was trained on"
        )


def units_of(synthesis: Synthesis, rate_hz: int) -> Grid:
    """The units of a synthesis on a recording of this rate, which remember that synthesis."""
    working_hz = synthesis.working_rate_hz(rate_hz)
    return replace(synthesis.grid(working_hz), rate_hz=working_hz, synthesis=synthesis)
