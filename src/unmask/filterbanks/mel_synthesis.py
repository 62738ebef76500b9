"""Rebuilding audio from gains on the mel bands.

The bands overlap too unevenly to be summed, so their gains are spread over Fourier bins. Equal
gains then return the input exactly.
"""

from dataclasses import dataclass, field

import numpy as np

from unmask.core.types import Array
from unmask.filterbanks.mel import BANDS, ENVELOPE_HZ, HOP, MelBank, start_energy
from unmask.filterbanks.stft import Stft
from unmask.stages import Grid, join

_STFT = Stft()  # Its frames are the bank's, after one more at the start.


@dataclass(frozen=True)
class MelSynthesis:
    """Rebuilds audio from gains, (25, frames), on the units of `bank`.

    A Fourier bin's gain is interpolated between those of the nearest two bands.

    >>> import unmask
    >>> halved = unmask.apply_mask(np.ones(12000), 12000, np.full((25, 61), 0.5), MelSynthesis())
    >>> np.allclose(halved, 0.5)
    True
    """

    bank: MelBank = field(default_factory=MelBank)

    def working_rate_hz(self, rate_hz: int) -> int:
        return self.bank.rate_hz

    def grid(self, rate_hz: int) -> Grid:
        return self.bank.grid

    def lookahead(self, rate_hz: int) -> int:
        # The first bins wait for the first mel frame, and every mel frame for its decimator.
        return _STFT.lookahead(rate_hz) + 2 * HOP * rate_hz // ENVELOPE_HZ

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        return start_energy(self.bank).process(x)[:, 0]

    def start(self, rate_hz: int, channels: int) -> "_Spreading":
        return _Spreading(self.bank, channels)


class _Spreading:
    def __init__(self, bank: MelBank, channels: int) -> None:
        self._synthesis = _STFT.start(bank.rate_hz, channels)
        place = np.interp(_STFT.grid(bank.rate_hz).centres_hz, bank.centres_hz, np.arange(BANDS))
        self._below = np.minimum(place.astype(int), BANDS - 2)
        self._share = (place - self._below).astype(np.float32)[:, None]
        self._started = False

    def process(self, audio: Array, mask: Array) -> Array:
        if not mask.size:
            return self._synthesis.process(audio, mask)
        if not self._started:
            mask, self._started = join(mask[:, :1], mask), True
        gains = mask[self._below] + self._share * np.diff(mask, axis=0)[self._below]
        return self._synthesis.process(audio, gains)

    def flush(self) -> Array:
        return self._synthesis.flush()
