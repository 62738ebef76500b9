"""Short-time Fourier analysis and overlap-add synthesis, at the recording's own rate.

Windows are set in milliseconds, so bins lie about 1 / window apart at any rate, and a mask for the
bins up to 8 kHz fits every recording with no resampling.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.stages import Export, Grid, added, join, run_whole

TOP_KHZ = 8
TREBLE_EDGES_KHZ: tuple[float, ...] = (
    8,
    8.5,
    9,
    9.5,
    10,
    10.625,
    11.25,
    11.875,
    12.625,
    13.375,
    14.25,
    15.125,
    16,
)
TREBLE_EDGES_KHZ += (18, 20, 22, 24)
TREBLE_BANDS = len(TREBLE_EDGES_KHZ) - 1


class Windows(NamedTuple):
    """The synthesis window lies over the end of the analysis window."""

    analysis: Array
    synthesis: Array
    hop: int


@dataclass(frozen=True)
class Stft:
    """A synthesis with half-overlapping, square-root Hann frames of `window_ms`, as `Spectrum` has.

    With `delay_ms`, only the newest `delay_ms` of each long frame is rebuilt (after Mauler and
    Martin, 2007). Frames then advance by `hop_ms`, or else by seven eighths of the delay. With
    `voicebox`, frames are as in that toolbox: Hamming windows, the first frame at the first sample,
    and the last one mirrored. The units are the bins up to 8 kHz and, with `treble`, those of 16
    wider bands up to 24 kHz that the rate has room for.

    >>> Stft(delay_ms=8).grid(48000)
    <Grid: 257 bands from 0 to 8000 Hz, a frame every 7 ms from 3 ms>
    """

    window_ms: int = 32
    delay_ms: int | None = None
    voicebox: bool = False
    hop_ms: int | None = added(None)
    treble: bool = added(False)

    def __post_init__(self) -> None:
        if self.window_ms not in range(2, 257, 2):
            raise UnmaskError(f"window_ms={self.window_ms} must be even and from 2 to 256")
        if self.delay_ms is not None and self.delay_ms not in range(2, self.window_ms):
            raise UnmaskError(f"delay_ms={self.delay_ms} must be from 2 up to window_ms")
        if self.hop_ms is not None and not self._has_room(self.delay_ms or 0):
            raise UnmaskError(f"hop_ms={self.hop_ms} must be from half of delay_ms up to it")

    def _has_room(self, delay_ms: int) -> bool:
        return self.hop_ms is not None and self.hop_ms < delay_ms <= 2 * self.hop_ms

    def with_delay(self, delay_ms: int) -> "Stft":
        return replace(self, delay_ms=delay_ms) if self._has_room(delay_ms) else self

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
        middle = float(np.flatnonzero(synthesis)[-1] + 1) / 2 - len(synthesis)
        edges = self.treble_edges(rate_hz)
        bins = join(np.arange(self.bins), (edges[:-1] + edges[1:] - 1) / 2)
        return Grid(bins * rate_hz / len(analysis), (end + middle) / rate_hz, hop / rate_hz)

    def treble_edges(self, rate_hz: int) -> Array:
        """The first bin of each treble band, and the one after the last band."""
        edges = np.rint(np.multiply(TREBLE_EDGES_KHZ, self.window_ms)).astype(int) + 1
        most = len(self.windows(rate_hz).analysis) // 2 + 1 if self.treble else 0
        return np.unique(edges.clip(max=max(most, self.bins)))

    def lookahead(self, rate_hz: int) -> int:
        return len(self.windows(rate_hz).synthesis) - 1

    def unit_energy(self, x: Array, rate_hz: int) -> Array:
        return run_whole(Analysis(self, rate_hz), x) ** 2

    def has_treble(self, rate_hz: int) -> bool:
        return not self.treble and len(self.windows(rate_hz).analysis) // 2 + 1 > self.bins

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
    # A longer fall would hide the very samples that are to be rebuilt.
    hop, fall = length - length // 8, 3 * length // 16
    if stft.hop_ms:  # The analysis is then the same at any delay.
        hop = stft.hop_ms * rate_hz // 1000
        length = min(length, 2 * hop)
        fall = hop // 4
    # Delay to spare is better spent on hearing ahead than on a longer cross-fade.
    fade = rise(min(length - hop, hop // 2)) ** 2
    analysis = join(rise(size - fall) ** 2, rise(fall)[::-1])
    product = join(fade, np.ones(hop - len(fade)), fade[::-1])
    synthesis = np.pad(product, (0, length - len(product))) / analysis[-length:]
    return Windows(analysis.astype(np.float32), synthesis.astype(np.float32), hop)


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
        # NumPy takes an unscaled float32 transform through float64, at a fifth of the speed.
        return np.fft.rfft(frames * self._window, norm="forward")


class Analysis:
    """Audio, (..., samples), to magnitudes, (..., units, frames), which are zero above Nyquist.

    With `phase`, the bins are complex. A treble band has the mean magnitude of its bins. `keep` is
    shown each batch of spectra.
    """

    def __init__(
        self,
        stft: Stft,
        rate_hz: int,
        leading: tuple[int, ...] = (),
        keep: Callable[[Array], None] = lambda spectra: None,
        phase: bool = False,
    ) -> None:
        self.framer, self._bins, self._keep = _Framer(stft, rate_hz, leading), stft.bins, keep
        edges = stft.treble_edges(rate_hz)
        self._treble, self._starts = slice(edges[0], edges[-1]), edges[:-1] - edges[0]
        self._shares, self._phase = (1 / np.diff(edges)).astype(np.float32), phase

    def process(self, block: Array) -> Array:
        return self._units(self.framer.process(block))

    def flush(self) -> Array:
        return self._units(self.framer.flush())

    def _units(self, spectra: Array) -> Array:
        self._keep(spectra)
        bins = spectra[..., : self._bins]
        parts = [bins if self._phase else np.abs(bins)]
        if len(self._starts):
            treble = np.abs(spectra[..., self._treble])
            parts.append(np.add.reduceat(treble, self._starts, -1) * self._shares)
        elif missing := self._bins - bins.shape[-1]:
            parts.append(np.zeros((*bins.shape[:-1], missing), np.float32))
        # A copy, since the spectra that were kept are masked in place.
        return np.concatenate(parts, -1).mT


class OverlapAdd:
    """The mask may be complex. Bins above its last row follow that row."""

    def __init__(self, stft: Stft, rate_hz: int, channels: int) -> None:
        self._analyse = partial(Analysis, stft, rate_hz, (channels,), self._keep)
        self._framer, self._is_shared = _Framer(stft, rate_hz, (channels,)), False
        analysis, synthesis, self._hop = stft.windows(rate_hz)
        self._window = synthesis * len(analysis)  # Both transforms divide by their length.
        self._bins = min(stft.bins, len(analysis) // 2 + 1)
        starts = stft.treble_edges(rate_hz)[:-1] if stft.treble else [self._bins]
        self._widths = np.diff(starts, append=len(analysis) // 2 + 1)
        self._nothing = np.empty((channels, 0), np.float32)
        self._spectra = self._framer.process(self._nothing)
        self._mask = np.empty((stft.bins, 0), np.float32)
        self._spent = np.ones(
            (self._bins + len(self._widths), 1), np.float32
        )  # Its last frame holds.
        self._audio: deque[Array] = deque()  # It waits for its mask in less room than its spectra.
        self._tail: Array = np.zeros((channels, len(self._window) - self._hop), np.float32)
        self._position = 0 if stft.voicebox else -self._tail.shape[1]

    def share_analysis(self, phase: bool) -> Analysis:
        """Saves a transform: the caller now passes all audio through the returned runner first."""
        analysis = self._analyse(phase)
        self._framer, self._is_shared = analysis.framer, True
        return analysis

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
            above *= mask[-len(self._widths) :].T.real.repeat(self._widths, 1)
        within = spectra[..., : self._bins]
        within *= mask[: self._bins].T
        frames = np.fft.irfft(spectra)[..., -len(self._window) :] * self._window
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
