"""A model: the stages of one path from noisy to cleaned audio."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from unmask.core.defaults import FLOOR
from unmask.core.errors import UnmaskError
from unmask.features.spectrum import Spectrum
from unmask.stages import (
    ChecksFeatures,
    Estimator,
    Features,
    Grid,
    Normalised,
    Prefilter,
    SetsDelay,
    Synthesis,
    added,
    lookahead_of,
    units_of,
)


@dataclass(frozen=True, eq=False)
class Model:
    """Three stages that agree on rate, frames and bands, and the settings applied around them.

    `features` feed the `estimator`, whose mask the `synthesis` applies; `check_model` tests them.
    `floor` is the lowest gain, from 0 to 1, unless the caller sets another. `criterion_db` is the
    local SNR that a mask value of 0.5 stands for, in all bands or in each. `training` records how
    and from what the model was made. A `prefilter` takes tones out of the audio first. With
    `steady_pauses`, which needs a `Spectrum`, faint noise falls by only as much as hides it.

    >>> from unmask import Framewise, GammatoneSynthesis, LogAms
    >>> slow = Framewise(lambda ams: ams[:, 0] > 3 * ams[:, 1])
    >>> Model(LogAms(), slow, GammatoneSynthesis()).grid(48000)
    <Grid: 31 bands from 80 to 7641 Hz, a frame every 8 ms from 16 ms>
    """

    features: Features
    estimator: Estimator
    synthesis: Synthesis
    floor: float = FLOOR
    criterion_db: float | tuple[float, ...] = -5.0
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    prefilter: Prefilter | None = added(None)
    steady_pauses: bool = added(False)

    def __post_init__(self) -> None:
        check_floor(self.floor)
        for name, stage, kind, example in (
            ("features", self.features, Features, "LogAms()"),
            ("estimator", self.estimator, Estimator, "Framewise(function)"),
            ("synthesis", self.synthesis, Synthesis, "GammatoneSynthesis()"),
        ):
            if isinstance(stage, type) or not isinstance(stage, kind):
                raise UnmaskError(f"{name} must be a stage such as {example}, not {stage!r:.60}")
        if isinstance(self.prefilter, type) or not isinstance(self.prefilter, Prefilter | None):
            raise UnmaskError(
                f"prefilter must be a stage such as ToneRemover(), not {self.prefilter!r:.60}"
            )
        if self.steady_pauses and not isinstance(self.features, Spectrum):
            raise UnmaskError("steady_pauses needs Spectrum() as the features")
        self.grid(16000)

    def __repr__(self) -> str:
        stages = (type(one).__name__ for one in (self.features, self.estimator, self.synthesis))
        return f"<Model: {' -> '.join(stages)}, floor {self.floor:g}>"

    def grid(self, rate_hz: int) -> Grid:
        """The units of the mask on a recording of this rate, if the stages agree on them."""
        wanted = units_of(self.synthesis, rate_hz)
        given = self.features.grid(self.synthesis.working_rate_hz(rate_hz))
        if given.rate_hz not in (None, wanted.rate_hz):
            raise UnmaskError(
                f"the features are made for {given.rate_hz} Hz, but the synthesis runs at "
                f"{wanted.rate_hz} Hz; give both the same bank"
            )
        if isinstance(self.estimator, ChecksFeatures):
            given = self.estimator.mask_grid(given)
        if not given.has_frames_of(wanted):
            raise UnmaskError(
                f"the features have {given.describe_frames()}, but the synthesis takes "
                f"{wanted.describe_frames()}; give both the same window"
            )
        if not given.has_bands_of(wanted):
            raise UnmaskError(
                f"the mask would have {given.describe_bands()}, but the synthesis takes "
                f"{wanted.describe_bands()}; give it the features' bank"
            )
        return wanted

    @property
    def lookahead_frames(self) -> int:
        """How many later frames the mask of a frame may wait for."""
        return lookahead_of(self.features) + lookahead_of(self.estimator)

    def latency_samples(self, rate_hz: int) -> int:
        """The delay of a stream at this rate, with all buffering. Raises if it cannot stream."""
        if isinstance(self.features, Normalised):
            raise UnmaskError(
                "this model needs the whole recording first, so it cannot stream; "
                'use the model "live"'
            )
        grid = self.grid(rate_hz)
        if grid.rate_hz != rate_hz:
            raise UnmaskError(f'this model cannot stream at {rate_hz} Hz; use the model "live"')
        waited = round(grid.hop_s * rate_hz) * self.lookahead_frames
        before = self.prefilter.lookahead(rate_hz) if self.prefilter else 0
        return before + self.synthesis.lookahead(rate_hz) + waited

    def within(self, delay_ms: float, rate_hz: int) -> "Model":
        """The model with a latency of at most `delay_ms`. Raises if it cannot stream so."""
        if not delay_ms > 0:
            raise UnmaskError(f"delay_ms={delay_ms:g} must be a time above 0, such as 5 or 8")

        def set_to(whole_ms: int) -> Model:
            features, synthesis = (
                stage.with_delay(whole_ms) if isinstance(stage, SetsDelay) else stage
                for stage in (self.features, self.synthesis)
            )
            return replace(self, features=features, synthesis=synthesis)  # type: ignore[arg-type]

        longest_ms = math.ceil(1000 * self.latency_samples(rate_hz) / rate_hz)
        least_ms = math.inf
        for model in map(set_to, range(longest_ms, max(longest_ms - 32, 0), -1)):
            least_ms = min(least_ms, 1000 * model.latency_samples(rate_hz) / rate_hz)
            if least_ms <= delay_ms:
                return model
        raise UnmaskError(
            f"this model needs a delay of {least_ms:.2f} ms at {rate_hz} Hz, not {delay_ms:g}; "
            'the model "live" runs at 5 to 8 ms'
        )


def check_floor(floor: float) -> float:
    if not 0 <= floor <= 1:
        raise UnmaskError(f"floor={floor:g} must be a gain from 0 to 1; 0.1 removes at most 20 dB")
    return floor
