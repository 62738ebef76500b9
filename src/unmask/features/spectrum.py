"""The magnitude spectrum, as features."""

from dataclasses import dataclass, field

from unmask.filterbanks.stft import Magnitudes, Stft
from unmask.stages import Grid, Runner, Synthesis, SynthesisRunner


@dataclass(frozen=True)
class Spectrum:
    """Features shaped (bins up to 8 kHz, frames): the magnitudes in the frames of `stft`.

    >>> Spectrum().grid(48000)
    <Grid: 257 bands from 0 to 8000 Hz, a frame every 16 ms from 0 ms>
    """

    stft: Stft = field(default_factory=Stft)

    def grid(self, rate_hz: int) -> Grid:
        return self.stft.grid(rate_hz)

    def start(self, rate_hz: int) -> Magnitudes:
        return Magnitudes(self.stft, rate_hz)

    def start_with(
        self, synthesis: Synthesis, rate_hz: int, channels: int
    ) -> tuple[Runner, SynthesisRunner] | None:
        if synthesis != self.stft:
            return None
        started = self.stft.start(rate_hz, channels)
        return started.share_analysis(), started
