"""All waveform scores of one recording, after checking that it lines up with its reference."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.metrics.alignment import SEARCH_S, find_lag, overlap
from unmask.metrics.distortion import is_silent, si_sdr
from unmask.metrics.intelligibility import StoiReference

TOLERATED_LAG_MS = 1
"""Ordinary filters, and the distance between two ears, delay sound by less than this."""
_ALIGN = "--align (align=True in Python)"


@dataclass(frozen=True)
class Scores:
    """`si_sdr_db` is None for silence. `lag_ms` is the delay that was removed, if asked for."""

    stoi: float
    estoi: float
    si_sdr_db: float | None
    lag_ms: float | None = None
    notes: tuple[str, ...] = ()


def score(clean: Array, processed: Array, rate_hz: int, *, align: bool = False) -> Scores:
    """STOI, ESTOI and SI-SDR of two signals, each (samples,) or (channels, samples).

    Unequal lengths and a delay of over 1 ms are refused, unless `align` asks for the delay to be
    removed and the overlap scored. Scores are means over the channels of `processed`.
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
    loudest = max(heard, key=lambda channel: np.ptp(clean[channel]))
    lag = find_lag(clean[loudest], processed[loudest], rate_hz)
    if align:
        clean, processed = _aligned(clean, processed, lag, rate_hz, notes)
    else:
        _check_lag(lag, rate_hz, notes)
    pairs = [(clean[channel], processed[channel]) for channel in heard]
    stois, estois = zip(*(StoiReference(x, rate_hz).both(y) for x, y in pairs), strict=True)
    si_sdr_db = None
    if any(is_silent(y) for _, y in pairs):
        notes.append("processed has a silent channel, so it has no SI-SDR")
    else:
        si_sdr_db = fmean(si_sdr(x, y) for x, y in pairs)
    lag_ms = 1000 * lag / rate_hz if align and lag is not None else None
    return Scores(fmean(stois), fmean(estois), si_sdr_db, lag_ms, tuple(notes))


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


def _aligned(
    clean: Array, processed: Array, lag: int | None, rate_hz: int, notes: list[str]
) -> tuple[Array, Array]:
    if lag is None:
        raise UnmaskError(
            f"cannot align: the two share no waveform within {SEARCH_S} s of each other. Check "
            "that they hold the same speech, or trim them to match and score without aligning"
        )
    length = clean.shape[1]
    clean, processed = overlap(clean, processed, lag)
    if clean.shape[1] < 0.95 * length:
        notes.append(
            f"only {clean.shape[1] / rate_hz:.2f} s of clean's {length / rate_hz:.2f} s "
            "overlap with processed and were scored"
        )
    return clean, processed


def _check_lag(lag: int | None, rate_hz: int, notes: list[str]) -> None:
    if lag is None:
        notes.append("the two share no waveform, so they could not be checked for a delay")
    elif lag:
        lag_ms = 1000 * abs(lag) / rate_hz
        delay = (
            f"processed is {'late' if lag > 0 else 'early'}, "
            f"with a delay of {abs(lag)} sample(s) ({lag_ms:.2f} ms)"
        )
        if lag_ms > TOLERATED_LAG_MS:
            raise UnmaskError(f"{delay}. Pass {_ALIGN} to remove it")
        notes.append(f"{delay}, which lowers SI-SDR; {_ALIGN} removes it")
