"""All waveform scores of one recording, after checking that it lines up with its reference."""

from dataclasses import dataclass, field
from math import isnan
from statistics import fmean
from typing import Any

import numpy as np

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.tables import to_pandas
from unmask.core.types import Array, Row
from unmask.metrics.alignment import EXCERPT_S, SEARCH_S, TOLERATED_LAG_MS, find_lag, overlap
from unmask.metrics.distortion import is_silent
from unmask.metrics.drift import Drift, find_drift, find_drifting_lag, without_drift
from unmask.metrics.measures import BUILT_IN, Reference, added_measures

_ALIGN = "--align (align=True in Python)"


@dataclass(frozen=True)
class Scores:
    """What `score` gives. `si_sdr_db` is None for silence, and `added` has registered measures.

    If alignment was asked for, `lag_ms` is the delay that was removed, at the start, and
    `drift_ppm` how fast it grew, in parts per million.
    """

    stoi: float
    estoi: float
    si_sdr_db: float | None
    lag_ms: float | None = None
    notes: tuple[str, ...] = ()
    drift_ppm: float | None = None
    added: dict[str, float | None] = field(default_factory=dict)

    @property
    def measures(self) -> dict[str, float | None]:
        """Every measure by name, with None where it is undefined."""
        return {name: getattr(self, name) for name in BUILT_IN} | self.added

    @property
    def row(self) -> Row:
        timing = {"lag_ms": self.lag_ms, "drift_ppm": self.drift_ppm}
        return {**self.measures, **timing, "notes": self.notes}

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` of one row."""
        return to_pandas([self.row])


def score(clean: Array, processed: Array, rate_hz: int, *, align: bool = False) -> Scores:
    """STOI, ESTOI, SI-SDR in dB and every registered measure, as means over channels.

    `clean` and `processed` are each (samples,) or (channels, samples), at `rate_hz`. Unequal
    lengths and a delay of over 1 ms are refused, unless `align` asks for the delay and any clock
    drift to be removed and the overlap scored.

    >>> clean, noise = np.random.default_rng(0).normal(size=(2, 16000))
    >>> late = np.pad(clean + noise / 10, (160, 0))
    >>> scores = score(clean, late, 16000, align=True)
    >>> scores.lag_ms, round(scores.si_sdr_db)
    (10.0, 20)
    """
    rate_hz = check_rate(rate_hz)
    clean, processed, notes = _match_channels(
        np.atleast_2d(as_audio(clean, "clean")), np.atleast_2d(as_audio(processed, "processed"))
    )
    if not align and clean.shape[1] != processed.shape[1]:
        raise UnmaskError(
            f"the lengths differ: clean has {clean.shape[1]} samples at {rate_hz} Hz and processed "
            f"has {processed.shape[1]}. Pass {_ALIGN} to line them up and score the overlap"
        )
    heard = [channel for channel, x in enumerate(clean) if not is_silent(x)]
    if not heard:
        raise UnmaskError("clean is silent, and STOI needs at least 0.4 s of speech in it")
    if len(heard) < len(clean):
        notes.append("channels that are silent in clean were left out")
    loudest = max(heard, key=lambda channel: np.ptp(clean[channel])) if heard[1:] else heard[0]
    delay = _find_delay(clean[loudest], processed[loudest], rate_hz)
    lag_ms = drift_ppm = None
    if not align:
        _check_delay(delay, clean.shape[1], rate_hz, notes)
    elif delay is None:
        raise UnmaskError(
            f"cannot align: the two share no waveform within {SEARCH_S} s of each other. Check "
            "that they hold the same speech, or trim them to match and score without aligning"
        )
    else:
        clean, processed = _aligned(clean, processed, delay, rate_hz, notes)
        lag_ms, drift_ppm = 1000 * delay.lag / rate_hz, 1e6 * delay.slope
    if any(is_silent(processed[channel]) for channel in heard):
        notes.append("processed has a silent channel, so it has no SI-SDR")
    added = added_measures()
    each = [
        Reference(clean[channel], rate_hz, added).measure(processed[channel], notes.append)
        for channel in heard
    ]
    means = {name: fmean(one[name] for one in each) for name in each[0]}
    known = {name: None if isnan(mean) else mean for name, mean in means.items()}
    others, said = {name: known[name] for name in added}, tuple(dict.fromkeys(notes))
    return Scores(
        means["stoi"], means["estoi"], known["si_sdr_db"], lag_ms, said, drift_ppm, others
    )


def _match_channels(clean: Array, processed: Array) -> tuple[Array, Array, list[str]]:
    if len(processed) == 1:
        if len(clean) == 1:
            return clean, processed, []
        note = f"the {len(clean)} channels of clean were mixed to match a mono recording"
        return clean.mean(axis=0, keepdims=True), processed, [note]
    if len(clean) not in (1, len(processed)):
        raise UnmaskError(
            f"clean has {len(clean)} channels and processed has {len(processed)}; "
            "give both the same channels, or make one of them mono"
        )
    spread = np.broadcast_to(clean, (len(processed), clean.shape[1]))
    return spread, processed, ["scores are means over channels"]


def _find_delay(clean: Array, processed: Array, rate_hz: int) -> Drift | None:
    lag = find_lag(clean, processed, rate_hz)
    if lag == 0 and len(clean) == len(processed) <= EXCERPT_S * rate_hz:
        return Drift(0, 0)  # The usual case, and all of it was compared.
    if lag is None:
        lag = find_drifting_lag(clean, processed, rate_hz)
    return None if lag is None else find_drift(clean, processed, rate_hz, lag) or Drift(lag, 0)


def _aligned(
    clean: Array, processed: Array, delay: Drift, rate_hz: int, notes: list[str]
) -> tuple[Array, Array]:
    length = clean.shape[1]
    if delay.slope:
        clean, processed = without_drift(clean, processed, delay)
        notes.append(f"the clocks differ by {1e6 * delay.slope:.1f} ppm, which was corrected")
    else:
        clean, processed = overlap(clean, processed, int(delay.lag))
    if clean.shape[1] < 0.95 * length:
        notes.append(
            f"only {clean.shape[1] / rate_hz:.2f} s of clean's {length / rate_hz:.2f} s "
            "overlap with processed and were scored"
        )
    return clean, processed


def _check_delay(delay: Drift | None, length: int, rate_hz: int, notes: list[str]) -> None:
    if delay is None:
        notes.append("the two share no waveform, so they could not be checked for a delay")
    elif abs(delay.slope) * length > 1:
        raise UnmaskError(
            f"the two drift apart by {1e6 * delay.slope:.1f} ppm, as the clocks of two devices "
            f"do. Pass {_ALIGN} to correct that"
        )
    elif lag := round(delay.lag):
        lag_ms = 1000 * abs(lag) / rate_hz
        text = (
            f"processed is {'late' if lag > 0 else 'early'}, "
            f"with a delay of {abs(lag)} sample(s) ({lag_ms:.2f} ms)"
        )
        if lag_ms > TOLERATED_LAG_MS:
            raise UnmaskError(f"{text}. Pass {_ALIGN} to remove it")
        notes.append(f"{text}, which lowers SI-SDR; {_ALIGN} removes it")
