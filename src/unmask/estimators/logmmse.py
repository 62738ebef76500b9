"""Log-MMSE gains (Ephraim and Malah, 1985), with the noise tracker of Gerkmann and Hendriks (2012).

The constants are the defaults of Voicebox, whose version is the paper's baseline.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.jit import kernel
from unmask.core.types import Array
from unmask.stages import Chain, Each, Grid, join, run_whole

NOISE_TAU_S, PRESENCE_TAU_S, PRIOR_TAU_S = 0.0717, 0.152, 0.396
SPEECH_SNR = 10**1.5  # The SNR that the tracker assumes where speech is present.
STUCK_PRESENCE = 0.99
LARGEST_GAIN = 10.0
_TINY = 1e-60
_TABLE_STEPS, _TABLE_END = 256, 16


class Tracks(NamedTuple):
    """Each is (bins, frames). The SNR is a ratio of powers, not in dB."""

    gain: Array
    prior_snr: Array
    noise_power: Array


@dataclass(frozen=True)
class LogMmse:
    """Gains from magnitudes, (bins, frames), that lie `hop_s` apart. It needs no training.

    The first `initial_s` of sound start the noise estimate. Frames of digital silence are passed
    over, since they would set that estimate to zero.
    """

    hop_s: float = 0.016
    initial_s: float = 0.25
    snr_limit_db = 60.0

    def __post_init__(self) -> None:
        if not (0 < self.hop_s <= 1 and 0 <= self.initial_s <= 60):
            raise UnmaskError(
                f"hop_s={self.hop_s:g} must be above 0 and at most 1, "
                f"and initial_s={self.initial_s:g} from 0 to 60"
            )

    @property
    def lookahead_frames(self) -> int:
        return round(self.initial_s / self.hop_s)

    def mask_grid(self, features: Grid) -> Grid:
        if abs(features.hop_s / self.hop_s - 1) > 0.1:  # Frames are whole samples at any rate.
            raise UnmaskError(
                f"hop_s={self.hop_s:g}, but the features have {features.describe_frames()}; "
                f"give LogMmse(hop_s={features.hop_s:g})"
            )
        return features

    def start(self) -> "_Runner":
        return _Runner(self, 0)

    def start_powers(self) -> Chain:
        """The speech and noise that the prior SNR implies."""
        tracks = _Runner(self, slice(1, 3))
        return Chain(tracks, Each(lambda both: np.array([both[0] * both[1], both[1]])))

    def track(self, magnitudes: Array) -> Tracks:
        """The gain of each unit of one whole recording, and the estimates behind it."""
        return Tracks(*run_whole(_Runner(self, slice(None)), magnitudes))


class _Runner:
    def __init__(self, settings: LogMmse, tracks: int | slice) -> None:
        taus_s = np.array([NOISE_TAU_S, PRESENCE_TAU_S, PRIOR_TAU_S])
        self._smoothing, self._tracks = np.exp(-settings.hop_s / taus_s), tracks
        self._initial_frames = settings.lookahead_frames + 1
        self._waiting = np.empty((0, 0), np.float32)
        self._state: Array | None = None

    def process(self, block: Array, last: bool = False) -> Array:
        if self._waiting.size:
            block = join(self._waiting, block)
        ready = block.shape[1]
        if self._state is None:
            first = int(np.argmax(np.append(block.any(axis=0), True)))
            opening = block[:, first : first + self._initial_frames].astype(float)
            if opening.shape[1] == self._initial_frames or (last and opening.size):
                noise = np.maximum(np.mean(opening**2, axis=1) / 2, _TINY)
                self._state = np.array([noise, np.full_like(noise, 0.5), np.ones_like(noise)])
            else:
                ready = first
        self._waiting = block[:, ready:].copy()
        frames = np.ascontiguousarray(block[:, :ready].T, np.float32)
        state = np.zeros((3, len(block))) if self._state is None else self._state
        tracks = _track(frames, state, self._smoothing, _expected_power())
        return tracks.transpose(0, 2, 1)[self._tracks]

    def flush(self) -> Array:
        return self.process(self._waiting[:, :0], last=True)


@cache
def _expected_power() -> Array:
    """A table of v exp(E1(v)) - v. Unlike E1 it is smooth at 0, and it is nil past its end.

    E1(v) + ln v + Euler's constant is the integral of (1 - exp(-t)) / t from 0 to v.
    """
    v = np.arange(_TABLE_STEPS * _TABLE_END + 2) / _TABLE_STEPS
    middles = v[1:] - 0.5 / _TABLE_STEPS
    integral = np.cumsum(np.append(0, -np.expm1(-middles) / middles)) / _TABLE_STEPS
    return np.exp(integral - np.euler_gamma) - v


@kernel
def _track(frames: Array, state: Array, smoothing: Array, table: Array) -> Array:
    """Gain, prior SNR and noise power, (3, frames, bins)."""
    tracks = np.zeros((3, *frames.shape), np.float32)
    noise, mean_presence, last_snr = state[0], state[1], state[2]
    for_noise, for_presence, for_prior = smoothing
    odds = np.empty(frames.shape[1], np.float32)
    for t in range(len(frames)):
        frame, gains, priors, powers = frames[t], tracks[0, t], tracks[1, t], tracks[2, t]
        if not frame.any():
            continue
        for k in range(len(frame)):
            odds[k] = -min(np.float64(frame[k]) ** 2 / noise[k] * SPEECH_SNR / (1 + SPEECH_SNR), 40)
        for k in range(len(frame)):  # A loop of its own lets the others vectorise.
            odds[k] = np.exp(odds[k])
        for k in range(len(frame)):
            presence = 1 / (1 + (1 + SPEECH_SNR) * odds[k])
            mean_presence[k] = for_presence * mean_presence[k] + (1 - for_presence) * presence
            if mean_presence[k] > STUCK_PRESENCE:
                presence = min(presence, STUCK_PRESENCE)
            step = (1 - for_noise) * (1 - presence) * (np.float64(frame[k]) ** 2 - noise[k])
            noise[k] = max(noise[k] + step, _TINY)
            powers[k] = noise[k]
        for k in range(len(frame)):
            posterior = min(max(np.float64(frame[k]) ** 2 / noise[k], 1e-3), 1e3)
            prior = max(for_prior * last_snr[k] + (1 - for_prior) * max(posterior - 1, 0), 1e-20)
            wiener = prior / (1 + prior)
            v = wiener * posterior
            place = (v if v < _TABLE_END else _TABLE_END) * _TABLE_STEPS
            row = np.uint32(place)
            last_snr[k] = wiener * (v + table[row] + (place - row) * (table[row + 1] - table[row]))
            gains[k], priors[k] = min(np.sqrt(last_snr[k] / posterior), LARGEST_GAIN), prior
    return tracks
