"""The short-time spectrum, as features."""

from dataclasses import dataclass, field, replace

from unmask.filterbanks.stft import Analysis, Stft
from unmask.stages import Grid, Runner, Synthesis, SynthesisRunner, added


@dataclass(frozen=True)
class Spectrum:
    """Magnitudes on the units of `stft`, (units, frames), or with `phase` complex values.

    >>> Spectrum().grid(48000)
    <Grid: 257 bands from 0 to 8000 Hz, a frame every 16 ms from 0 ms>
    """

    stft: Stft = field(default_factory=Stft)
    phase: bool = added(False)

    def grid(self, rate_hz: int) -> Grid:
        return self.stft.grid(rate_hz)

    def start(self, rate_hz: int) -> Analysis:
        return Analysis(self.stft, rate_hz, phase=self.phase)

    def with_delay(self, delay_ms: int) -> "Spectrum":
        return replace(self, stft=self.stft.with_delay(delay_ms))

    def start_with(
        self, synthesis: Synthesis, rate_hz: int, channels: int
    ) -> tuple[Runner, SynthesisRunner] | None:
        if synthesis != self.stft:
            return None
        started = self.stft.start(rate_hz, channels)
        return started.share_analysis(self.phase), started
