"""The waveform measures by name, and how a user adds one."""

from collections.abc import Callable, Mapping
from math import isfinite, nan
from numbers import Real
from typing import TypeVar

from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.registry import Registry
from unmask.core.types import Array
from unmask.metrics.distortion import is_silent, si_sdr
from unmask.metrics.intelligibility import StoiReference

Measure = Callable[[Array, Array, int], float]
Added = TypeVar("Added", bound=Measure)

BUILT_IN = {"stoi": "STOI", "estoi": "ESTOI", "si_sdr_db": "SI-SDR"}
_TAKEN = {*BUILT_IN, "si_sdr", "hit", "fa", "hit_fa", "hit_fa_fixed", "lag_ms", "drift_ppm"}
_TAKEN |= {"notes", "file", "files", "error", "scored", "missing", "counts"}
ADDED: Registry[Measure] = Registry("measure", {})


def register_measure(name: str) -> Callable[[Added], Added]:
    """A decorator that adds `f(clean, processed, rate_hz) -> float` to `score` and `evaluate`.

    The function gets two read-only float32 arrays, (samples,), aligned and equally long. Where the
    measure is undefined it returns NaN or raises `UnmaskError`. End `name` in `_db` for decibels.

    >>> @register_measure("peak_ratio")
    ... def peak_ratio(clean, processed, rate_hz):
    ...     return abs(processed).max() / abs(clean).max()
    >>> x = np.random.default_rng(0).normal(size=16000)
    >>> unmask.score(x, x / 2, 16000).measures["peak_ratio"]
    0.5
    """
    if isinstance(name, str) and name.lower() in _TAKEN:
        raise UnmaskError(f"there is a column {name!r} already; choose another name")
    return ADDED.register(name)


def added_measures() -> dict[str, Measure]:
    """Those of `register_measure` and of installed packages."""
    return {name: ADDED[name] for name in ADDED if name not in _TAKEN}


def column_of(measure: str, stage: str) -> str:
    """The unit stays last: "si_sdr_db" and "gain" give "si_sdr_gain_db"."""
    stem = measure.removesuffix("_db")
    return f"{stem}_{stage}{measure[len(stem) :]}"


def title_of(column: str) -> str:
    """A measure or one of its columns for people to read, such as "SI-SDR gain dB"."""
    stem = column.removesuffix("_db")
    name, _, stage = stem.rpartition("_")
    if stage not in ("noisy", "enhanced", "gain", "fixed"):
        name, stage = stem, ""
    unit = column[len(stem) :]
    if name in ("hit", "fa", "hit_fa"):
        return f"{stage} {name.upper().replace('_', '-')} %".lstrip()
    return " ".join(filter(None, [BUILT_IN.get(name + unit, name), stage, unit and "dB"]))


class Reference:
    """One channel of clean speech, analysed once, against which versions of it are measured."""

    def __init__(self, clean: Array, rate_hz: int, added: Mapping[str, Measure]) -> None:
        self._clean, self._rate_hz, self._added = clean, rate_hz, added
        self._intelligibility = StoiReference(clean, rate_hz)

    def measure(self, processed: Array, tell: Tell = warn) -> dict[str, float]:
        """Every measure by name. One that is undefined is NaN."""
        distortion = nan if is_silent(processed) else si_sdr(self._clean, processed)
        values = *self._intelligibility.both(processed), distortion
        scores = dict(zip(BUILT_IN, values, strict=True))
        return scores | {name: self._run(name, processed, tell) for name in self._added}

    def _run(self, name: str, processed: Array, tell: Tell) -> float:
        clean, processed = self._clean.view(), processed.view()
        clean.flags.writeable = processed.flags.writeable = False
        try:
            value: object = self._added[name](clean, processed, self._rate_hz)
        except UnmaskError as error:
            tell(f"{name} is undefined: {error}")
            return nan
        if not isinstance(value, Real):
            raise UnmaskError(
                f"the measure {name} must return a number, not {type(value).__name__}"
            )
        return float(value) if isfinite(value) else nan
