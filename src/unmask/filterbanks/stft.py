"""Short-time Fourier analysis and overlap-add synthesis, at the recording's own rate.

Windows are set in milliseconds, so bins lie about 1 / window apart at any rate, and a mask for the
bins up to 8 kHz fits every recording with no resampling.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.stages import Export, Grid, join, run_whole

TOP_KHZ = 8


class Windows(NamedTuple):
    """The synthesis window lies over the end of the analysis window."""

    analysis: Array
    synthesis: Array
    hop: int


@dataclass(frozen=True)
class Stft:
    """A synthesis with half-overlapping, square-root Hann frames of `window_ms`, as `Spectrum` has.

    With `delay_ms`, only the newest `delay_ms` of each long frame is rebuilt, and frames advance by
    seven eighths of that (after Mauler and Martin, 2007). With `voicebox`, frames are as in that
    toolbox: Hamming windows, the first frame at the first sample, and the last one mirrored.

    >>> Stft(delay_ms=8).grid(48000)
    <Grid: 257 bands from 0 to 8000 Hz, a frame every 7 ms from 3 ms>
    """

    window_ms: int = 32
    delay_ms: int | None = None
    voicebox: bool = False

    def __post_init__(self) -> None:
        if self.window_ms not in range(2, 257, 2):
            raise UnmaskError(f"window_ms={self.window_ms} must be even and from 2 to 256")
        if self.delay_ms is not None and self.delay_ms not in range(2, self.window_ms):
            raise UnmaskError(f"delay_ms={self.delay_ms} must be from 2 up to window_ms")

    @property
    def bins(self) -> int:
        return TOP_KHZ * self.window_ms + 1

    def windows(self, rate_hz: int) -> Windows:
        return _windows(self, rate_hz)

    def working_rate_hz(self, rate_hz: int) -> int:
        return rate_hz

    def grid(self, rate_hz: int) -> Grid:
        analysis, synthesis, hop = self.windows(rate_hz)
        end = len(analysis) if self.voicebox else hop
        centres_hz = np.arange(self.bins) * rate_hz / len(analysis)
        return Grid(centres_hz, (end - len(synthesis) / 2) / rate_hz, hop / rate_hz)

    def lookahead(self, rate_hz: int) -> int:
        return len(self.windows(rate_hz).synthesis) - 1

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        return run_whole(Magnitudes(self, rate_hz), x) ** 2

    def has_treble(self, rate_hz: int) -> bool:
        return len(self.windows(rate_hz).analysis) // 2 + 1 > self.bins

    def start(self, rate_hz: int, channels: int) -> "OverlapAdd":
        return OverlapAdd(self, rate_hz, channels)

    def export(self, rate_hz: int, features: Array) -> Export:
        analysis, synthesis, hop = self.windows(rate_hz)
        sizes = {"fft_size": len(analysis), "hop": hop, "synthesis_window_length": len(synthesis)}
        windows = {"analysis_window": analysis.tolist(), "synthesis_window": synthesis.tolist()}
        return Export(sizes | windows)


@cache
def _windows(stft: Stft, rate_hz: int) -> Windows:
    size = stft.window_ms * round(rate_hz / 1000)  # A whole multiple keeps the FFT fast.

    def rise(length: int) -> Array:
        return np.sin(np.pi / 2 * (np.arange(length) + 0.5) / length)

    if stft.delay_ms is None:
        sine = np.sin(np.pi * np.arange(size) / size)
        window = np.sqrt((0.08 + 0.92 * sine**2) / 1.08) if stft.voicebox else sine
        return Windows(window.astype(np.float32), window.astype(np.float32), size // 2)
    length = stft.delay_ms * rate_hz // 1000
    fade = rise(length // 8) ** 2
    fall = 3 * length // 16  # A longer fall hides the very samples that are to be rebuilt.
    analysis = join(rise(size - fall) ** 2, rise(fall)[::-1])
    product = join(fade, np.ones(length - 2 * len(fade)), fade[::-1])
    synthesis = product / analysis[-length:]
    return Windows(analysis.astype(np.float32), synthesis.astype(np.float32), length - len(fade))


class _Framer:
    """Audio, (..., samples), to windowed frames' spectra, (..., frames, every bin)."""

    def __init__(self, stft: Stft, rate_hz: int, leading: tuple[int, ...]) -> None:
        self._window, synthesis, self._hop = stft.windows(rate_hz)
        self._size, self._mirror = len(self._window), stft.voicebox
        self._overlap = len(synthesis) - self._hop
        lead = 0 if stft.voicebox else self._size - self._hop
        self._kept = np.zeros((*leading, lead), np.float32)
        self._nothing = np.empty((*leading, 0, self._size // 2 + 1), np.complex64)
        self.samples = 0

    def process(self, block: Array) -> Array:
        self.samples += block.shape[-1]
        return self._transform(np.concatenate((self._kept, block), axis=-1, dtype=np.float32))

    def flush(self) -> Array:
        if not self.samples:
            return self._nothing
        if self._mirror:
            missing = max(self._size - self.samples, -self.samples % self._hop)
        else:
            missing = self._overlap + -(self.samples + self._overlap) % self._hop
        padding = [(0, 0)] * (self._kept.ndim - 1) + [(0, missing)]
        padded = np.pad(self._kept, padding, "symmetric" if self._mirror else "constant")
        return self._transform(padded)

    def _transform(self, audio: Array) -> Array:
        count = max(0, (audio.shape[-1] - self._size) // self._hop + 1)
        self._kept = audio[..., count * self._hop :]
        if not count:
            return self._nothing
        if count == 1:  # As in a stream, where each microsecond counts.
            frames = audio[..., None, : self._size]
        else:
            frames = sliding_window_view(audio, self._size, axis=-1)[..., :: self._hop, :]
        # NumPy's default scaling takes a float32 transform through float64.
        return np.fft.rfft(frames * self._window, norm="forward")


class Magnitudes:
    """Audio, (..., samples), to magnitudes, (..., bins, frames), which are zero above Nyquist.

    `keep` is shown each batch of spectra.
    """

    def __init__(
        self,
        stft: Stft,
        rate_hz: int,
        leading: tuple[int, ...] = (),
        keep: Callable[[Array], None] = lambda spectra: None,
    ) -> None:
        self.framer, self._bins, self._keep = _Framer(stft, rate_hz, leading), stft.bins, keep

    def process(self, block: Array) -> Array:
        return self._magnitudes(self.framer.process(block))

    def flush(self) -> Array:
        return self._magnitudes(self.framer.flush())

    def _magnitudes(self, spectra: Array) -> Array:
        self._keep(spectra)
        if spectra.shape[-1] >= self._bins:
            return np.abs(spectra[..., : self._bins]).mT
        magnitudes = np.zeros((*spectra.shape[:-1], self._bins), np.float32)
        np.abs(spectra, out=magnitudes[..., : spectra.shape[-1]])
        return magnitudes.mT


class OverlapAdd:
    """Bins above the mask's last row follow that row."""

    def __init__(self, stft: Stft, rate_hz: int, channels: int) -> None:
        self._analysis = Magnitudes(stft, rate_hz, (channels,), self._keep)
        self._framer, self._is_shared = self._analysis.framer, False
        analysis, self._window, self._hop = stft.windows(rate_hz)
        self._bins = min(stft.bins, len(analysis) // 2 + 1)
        self._nothing = np.empty((channels, 0), np.float32)
        self._spectra = self._framer.process(self._nothing)
        self._mask = np.empty((stft.bins, 0), np.float32)
        self._spent = np.ones((stft.bins, 1), np.float32)  # Its last frame holds to the end.
        self._audio: deque[Array] = deque()  # It waits for its mask in less room than its spectra.
        self._tail: Array = np.zeros((channels, len(self._window) - self._hop), np.float32)
        self._position = 0 if stft.voicebox else -self._tail.shape[1]

    def share_analysis(self) -> Magnitudes:
        """Saves a transform: the caller now passes all audio through the returned runner first."""
        self._is_shared = True
        return self._analysis

    def process(self, audio: Array, mask: Array) -> Array:
        if mask.size:
            self._mask = join(self._mask, mask) if self._mask.size else mask
        if audio.size and not self._is_shared:
            self._audio.append(audio)
        while self._audio and self._spectra.shape[1] < self._mask.shape[1]:
            self._keep(self._framer.process(self._audio.popleft()))
        return self._rebuild()

    def flush(self) -> Array:
        if not self._is_shared:
            self._keep(self._framer.process(join(self._nothing, *self._audio)))
            self._keep(self._framer.flush())
        remaining = max(0, self._framer.samples - max(self._position, 0))
        missing = max(0, self._spectra.shape[1] - self._mask.shape[1])
        if self._mask.size:
            self._mask = np.pad(self._mask, ((0, 0), (0, missing)), "edge")
        else:
            self._mask = np.repeat(self._spent[:, -1:], missing, axis=1)
        return join(self._rebuild(), self._tail)[:, :remaining]

    def _keep(self, spectra: Array) -> None:
        self._spectra = (
            np.concatenate((self._spectra, spectra), 1) if self._spectra.size else spectra
        )

    def _rebuild(self) -> Array:
        count = min(self._spectra.shape[1], self._mask.shape[1])
        if not count:
            return self._nothing
        spectra, self._spectra = self._spectra[:, :count], self._spectra[:, count:]
        mask, self._mask = self._mask[:, :count], self._mask[:, count:]
        self._spent = mask
        if spectra.shape[2] > self._bins:
            above = spectra[..., self._bins :]
            above *= mask[-1:].T
        within = spectra[..., : self._bins]
        within *= mask[: self._bins].T
        frames = np.fft.irfft(spectra, norm="forward")[..., -len(self._window) :] * self._window
        overlap = self._tail.shape[1]
        first = frames[:, 0, :overlap]
        first += self._tail
        if count > 1:
            frames[:, 1:, :overlap] += frames[:, :-1, self._hop :]
        self._tail = frames[:, -1, self._hop :]
        skipped, self._position = max(0, -self._position), self._position + count * self._hop
        # The zeros that fill the last frame may complete samples past the end of the input.
        excess = max(0, self._position - self._framer.samples)
        return frames[..., : self._hop].reshape(len(frames), -1)[
            :, skipped : count * self._hop - excess
        ]
