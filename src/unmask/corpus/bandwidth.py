"""The band that a recording really holds, whatever rate it was saved at."""

import numpy as np

from unmask.core.types import Array

NARROW_RATES_HZ = (8_000, 12_000)
_FRAME_S = 0.032
_MOST_FRAMES = 400
# Within half an octave, only a resampler's or a codec's filter falls by 30 dB.
_CLIFF = 1e3


def content_rate_hz(x: Array, rate_hz: int) -> int:
    """The lowest usual rate above whose Nyquist frequency (samples,) is empty, or `rate_hz`."""
    size = round(_FRAME_S * rate_hz)
    frames = x[: len(x) // size * size].reshape(-1, size)
    frames = frames[:: len(frames) // _MOST_FRAMES + 1]
    power = np.sum(np.abs(np.fft.rfft(frames * np.blackman(size))) ** 2, axis=0)
    hz = np.fft.rfftfreq(size, 1 / rate_hz)

    def level(low_hz: float, high_hz: float) -> float:
        return float(np.median(power[(low_hz <= hz) & (hz <= high_hz)]))

    for narrow_hz in NARROW_RATES_HZ:
        edge_hz = narrow_hz / 2
        if 1.3 * narrow_hz <= rate_hz:
            above = max(level(1.1 * edge_hz, 1.25 * edge_hz), level(1.25 * edge_hz, rate_hz))
            if level(0.7 * edge_hz, 0.85 * edge_hz) > _CLIFF * above:
                return narrow_hz
    return rate_hz
