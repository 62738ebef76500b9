"""Finding the hum, buzz and whine in some seconds of one channel, and telling them from voices."""

from dataclasses import replace

import numpy as np

from unmask.core.types import Array
from unmask.filterbanks import lines
from unmask.filterbanks.lines import COHERENT, FIRST, FRAME_RATE_HZ, Lines, Steps

MAINS_HZ = (50, 60)
MAINS_DRIFT_HZ = 0.6
VOICES_BELOW_HZ = 4000  # Above this a narrow notch cannot be heard, whatever it takes.
NOTCH_HOP_S = 0.004
STEADY = 45  # The coherence of a whine that needs no wide notch.
MOST_LINES = 12
PROMINENCE = 10.0
FEWEST_FRAMES = 10
AT_ONCE = 8
HELD_PITCHES_HZ = (70, 600)
FAINT = 0.003  # Of the loudest sound. Harmonics with more power than this may be a held vowel.
UNEXPLAINED = 0.02  # The most of a loud buzz that steady lines miss. Of a voice they miss more.


class Search:
    """It remembers how loud the recording has been: the loudest sound is never taken for a tone.

    With `predicts`, only lines that are steady enough to be carried into the future are given.
    """

    def __init__(self, rate_hz: int, *, predicts: bool) -> None:
        self._rate_hz, self._predicts = rate_hz, predicts
        self.hop = rate_hz // FRAME_RATE_HZ
        self._loud = 0.0

    def find(self, x: Array) -> Steps[list[Lines]]:
        if len(x) < FEWEST_FRAMES * self.hop:
            return []
        offset = x.mean()
        x = x - offset  # It would pass for a lasting main sound.
        yield
        hops = x[: len(x) // self.hop * self.hop].reshape(-1, self.hop)
        powers = np.sort(np.vecdot(hops, hops)) / self.hop
        self._loud = max(self._loud, float(powers[len(powers) * 19 // 20]))
        found = []
        if powers[-1]:
            unit = np.float32(np.sqrt(self._loud or powers[-1]))
            x /= unit
            yield
            for one in (yield from self._lines(x)):
                found.append(replace(one, amplitudes=one.amplitudes * unit))
        if self._predicts and offset**2 > self._loud:  # Short windows leak it into every bin.
            found.append(Lines((0.0,), self.hop, np.full((1, 1), offset, np.complex64)))
        return found

    def _lines(self, x: Array) -> Steps[list[Lines]]:
        """`x` is relative to the loudest sound, and may be changed."""
        lasting = yield from self._lasting_spectrum(x)
        if lasting.sum() > 0.25:  # What lasts is the main sound, such as a long note.
            return []
        pitch_hz, found = yield from self._mains(x)
        yield
        peaks_hz, wandering_hz = self._other_lines_hz(lasting, pitch_hz), []
        yield
        for peak_hz in peaks_hz:
            hz, scores = yield from self._pitch_hz(x, peak_hz, 1, 8)
            if peak_hz > VOICES_BELOW_HZ and not self._predicts and scores.min() < STEADY:
                wandering_hz.append(peak_hz)
            elif hz:
                found += yield from self._harmonics(x, hz, 1)
        # Notches are wide. Each takes only from what is left, or a neighbour would go twice.
        taken = 0
        for peak_hz in wandering_hz:
            for one in found[taken:]:
                x -= one.first(len(x))
            taken = len(found)
            found.append((yield from self._notch(x, peak_hz)))
        return found

    @property
    def _top_hz(self) -> float:
        return min(VOICES_BELOW_HZ / (1 + self._predicts), 0.48 * self._rate_hz)

    def _measure(self, x: Array, pitch_hz: float, numbers: Array) -> Steps[Lines]:
        return lines.measure(x, tuple(numbers * pitch_hz / self._rate_hz), self.hop)

    def _radians(self, hz: float) -> float:
        return 2 * np.pi * hz * self.hop / self._rate_hz

    def _mains(self, x: Array) -> Steps[tuple[float, list[Lines]]]:
        best = (0.0, 0.0)
        for nominal_hz in MAINS_HZ:
            pitch_hz, scores = yield from self._pitch_hz(x, nominal_hz, FIRST, MAINS_DRIFT_HZ)
            best = max(best, (scores.max(), pitch_hz))
        if not (pitch_hz := best[1]):
            return 0, []
        return pitch_hz, (yield from self._harmonics(x, pitch_hz, int(self._top_hz / pitch_hz)))

    def _pitch_hz(
        self, x: Array, near_hz: float, count: int, within_hz: float
    ) -> Steps[tuple[float, Array]]:
        """The pitch of steady harmonics near this one, or 0, and their scores."""
        numbers = np.arange(1, count + 1)
        measured = yield from self._measure(x, near_hz, numbers)
        widest = self._radians(within_hz)
        scores, turns = yield from lines.coherence(measured.amplitudes, numbers, widest)
        yield
        if scores.max() < COHERENT:
            return 0, scores
        # Rounding lets the next search use the same tables.
        return near_hz + round(25 * float(np.median(turns)) / self._radians(1)) / 25, scores

    def _harmonics(self, x: Array, pitch_hz: float, count: int) -> Steps[list[Lines]]:
        numbers, parts = np.arange(1, count + 1), []
        for first in range(0, count, AT_ONCE):
            parts.append((yield from self._measure(x, pitch_hz, numbers[first : first + AT_ONCE])))
        z = np.concatenate([part.amplitudes for part in parts], 1)
        widest = self._radians(2 if count == 1 else 0.4)
        _, turns = yield from lines.coherence(z[:, :FIRST], numbers[:FIRST], widest)
        yield
        cycles = sum((part.cycles for part in parts), ())
        steady = yield from lines.follow(Lines(cycles, self.hop, z), numbers.astype("f"), turns)
        # A held note may be as steady as hum. But hum is faint, or else it lasts.
        total = lines.power(steady.amplitudes).sum(1) / 2
        limit = np.clip(4 * np.sort(total)[len(total) // 4], 0.02, 0.06 if self._predicts else 0.3)
        if count > 1 and _is_held_vowel(z, steady.amplitudes):
            limit = FAINT
        amplitudes = steady.amplitudes * (total < limit)[:, None]
        return [
            Lines(part.cycles, self.hop, amplitudes[:, own], np.asarray(steady.last_turn)[own])
            for index, part in enumerate(parts)
            if amplitudes[:, (own := slice(index * AT_ONCE, (index + 1) * AT_ONCE))].any()
        ]

    def _lasting_spectrum(self, x: Array) -> Steps[Array]:
        """The power that is there three quarters of the time or, in the treble, for seconds."""
        size = 2 * self.hop
        frames = x[: len(x) // size * size].reshape(-1, size)
        frames = frames[:: -(-len(frames) // (16 if self._predicts else 48))]
        window = np.sin(np.pi * np.arange(size, dtype=np.float32) / size) ** 2
        halves = []
        for half in np.array_split(frames * window, 2):
            yield
            halves.append(lines.power(np.fft.rfft(half, norm="forward")))
        yield
        lasting = _lower_quartile(spectra := np.concatenate(halves))
        voiced = round(VOICES_BELOW_HZ * size / self._rate_hz)
        if len(spectra) > 24:
            thirds = np.array_split(spectra[:, voiced:], 3)
            lasting[voiced:] = np.max([_lower_quartile(third) for third in thirds], 0)
        yield
        return lasting * (16 / 3)  # It makes up for the window and the negative frequencies.

    def _other_lines_hz(self, lasting: Array, mains_hz: float) -> list[float]:
        """The strongest peaks that belong neither to the mains nor, perhaps, to a held vowel."""
        bin_hz = self._rate_hz / (2 * self.hop)
        peaks = np.array(self._peaks(lasting, bin_hz), int)
        hz = peaks * bin_hz
        is_other = np.ones(len(hz), bool)
        if mains_hz:
            is_other = (hz >= self._top_hz) | (abs(hz - mains_hz * np.rint(hz / mains_hz)) >= 10)
        is_low = hz <= VOICES_BELOW_HZ
        voiced = lasting[peaks[is_low & is_other]]
        if len(voiced) > 1 and voiced.sum() > FAINT and _has_voice_pitch(hz[is_low]):
            is_other &= ~is_low
        most = MOST_LINES // (1 + 2 * self._predicts)
        return list(hz[:most][is_other[:most]].tolist())

    def _peaks(self, lasting: Array, bin_hz: float) -> list[int]:
        sides = np.convolve(np.pad(lasting, 8, constant_values=1), np.full(5, 0.2, "f"), "valid")
        around = np.maximum(sides[:-12], sides[12:]) + 1e-9
        is_peak = (lasting > np.roll(lasting, 1)) & (lasting >= np.roll(lasting, -1))
        chosen: list[int] = []
        peaks = np.flatnonzero(is_peak & (lasting > PROMINENCE * around))
        for peak in peaks[np.argsort(-lasting[peaks])].tolist():
            if all(
                abs(peak - other) > (8 if peak * bin_hz > VOICES_BELOW_HZ else 2)
                for other in chosen
            ):
                chosen.append(peak)
                if len(chosen) == MOST_LINES:
                    break
        return chosen

    def _notch(self, x: Array, hz: float) -> Steps[Lines]:
        """All that lies within about 60 Hz, which takes a wandering whine too."""
        hop = round(NOTCH_HOP_S * self._rate_hz)
        return lines.measure(x, (hz / self._rate_hz,), hop)


def _has_voice_pitch(peaks_hz: Array) -> bool:
    """Whether three peaks, of which 0 Hz may be one, are evenly spaced as a voice's harmonics."""
    hz = np.append(peaks_hz, 0)
    gaps = np.subtract.outer(hz, hz)
    is_pitch = (gaps >= HELD_PITCHES_HZ[0]) & (gaps <= HELD_PITCHES_HZ[1])
    return bool((is_pitch[..., None] & (abs(gaps[..., None] - gaps) < 15)).any())


def _is_held_vowel(measured: Array, steady: Array) -> bool:
    """Whether loud harmonics of the mains have a higher pitch, and are less steady than a buzz."""
    own = lines.power(steady)
    total, each = own.sum(1), own.sum(0)
    strong, is_loud = np.flatnonzero(each >= 0.01 * each.max()), total > 2 * FAINT
    if np.gcd.reduce(strong + 1) == 1 or not is_loud.any():
        return False
    # The gaps between them show how much of what is left is other sound.
    left = lines.power(measured - steady)
    shares = (left[:, strong] - left[:, strong - 1]).sum(1)[is_loud] / total[is_loud]
    return bool(np.sort(shares)[len(shares) // 4] > UNEXPLAINED)


def _lower_quartile(spectra: Array) -> Array:
    return np.sort(np.ascontiguousarray(spectra.T))[:, len(spectra) // 4]
