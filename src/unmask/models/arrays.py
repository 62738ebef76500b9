"""The driver on whole arrays."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.defaults import FLOOR, Link
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.core.workers import MAX_WORKERS
from unmask.filterbanks.stft import Stft
from unmask.models import driver
from unmask.models.file import ModelSource, load_model
from unmask.models.masker import Masker
from unmask.models.model import Model, check_floor
from unmask.stages import Grid, Synthesis, TimeFrequency, join, run_blocks, units_of

SPARE_FRAMES = 8
"""How far a mask's length may be out: conventions for the last window differ between programs."""


def enhance(
    x: ArrayLike,
    rate_hz: int,
    model: ModelSource = "general",
    *,
    max_attenuation_db: float | None = None,
    link: str = Link.AUTO,
    threads: int = 1,
) -> Array:
    """Clean audio, (samples,) or (channels, samples). Gives float32 of the same shape and timing.

    `model` is a shipped model's name, a model file or a `Model`. `max_attenuation_db` limits how
    far anything is turned down; 0 returns the input. Channels share one mask if they hear the same
    speech, as ears do; `link` may be "on" or "off" instead of "auto". More `threads` clean a long
    recording sooner, with the same result.

    >>> hiss = np.random.default_rng(0).normal(0, 0.1, 16000)
    >>> cleaned = enhance(hiss, 16000, "logmmse", max_attenuation_db=12)
    >>> cleaned.shape, bool(cleaned.std() < 0.5 * hiss.std())
    ((16000,), True)
    """
    if threads not in range(1, MAX_WORKERS + 1):
        raise UnmaskError(f"threads={threads} must be from 1 to {MAX_WORKERS}")
    audio = as_audio(x)
    channels = np.atleast_2d(audio)
    replay, rate_hz = driver.blocks_of(channels), check_rate(rate_hz)
    blocks = driver.enhance_blocks(
        replay, rate_hz, len(channels), load_model(model), max_attenuation_db, link, int(threads)
    )
    return _gather(blocks, audio.shape)


def estimate_mask(x: ArrayLike, rate_hz: int, model: ModelSource = "general") -> TimeFrequency:
    """The gains that `enhance` would apply, (bands, frames), before its floor.

    `x` is (samples,) or (channels, samples), and `model` as for `enhance`. Channels give the
    mask that they would share. It remembers the model's synthesis and floor, so `apply_mask` needs
    neither. `enhance` may also subtract tones and correct the phase, which gains cannot show.

    >>> estimate_mask(np.zeros(16000), 16000, "logmmse")
    <TimeFrequency (257, 62) float32: 257 bands from 0 to 8000 Hz, a frame every 16 ms from 16 ms>
    """
    audio, model = np.atleast_2d(as_audio(x)), load_model(model)
    rate_hz = check_rate(rate_hz)
    working_hz = model.synthesis.working_rate_hz(rate_hz)
    replay = driver.for_features(model, driver.blocks_of(audio), rate_hz, len(audio))
    blocks = run_blocks(Masker(model, working_hz, len(audio), replay), replay())
    gains = (mask.real if mask.ndim == 2 else mask[0].real for mask in blocks)
    return TimeFrequency(join(*gains), model.grid(rate_hz), model.floor)


def enhance_with_mask(x: Array, rate_hz: int, model: Model) -> tuple[Array, TimeFrequency]:
    """What `enhance` and `estimate_mask` give for (samples,), from one run of the model."""
    replay = driver.blocks_of(as_audio(x)[None])
    gains: list[Array] = []
    masking = driver.start_model(
        model, rate_hz, 1, model.floor, replay, watch=lambda mask: gains.append(mask.real.copy())
    )
    cleaned = _gather(masking.run(replay()), x.shape)
    mask = TimeFrequency(join(*gains), model.grid(rate_hz), model.floor)
    return x if model.floor == 1 else cleaned, mask


def apply_mask(
    x: ArrayLike,
    rate_hz: int,
    mask: ArrayLike,
    synthesis: Synthesis | None = None,
    floor: float | None = None,
) -> Array:
    """Weight audio by real gains, (bands, frames), and rebuild it with the same shape and timing.

    A `TimeFrequency` is applied at its own times and bands, by the synthesis that it was made for.
    If `synthesis` or the rate give other units, it is interpolated onto them. A plain array must
    lie on the units of `synthesis`, by default the 31 gammatone bands every 8 ms. `floor` is
    the lowest gain: by default that of the model that estimated the mask, or else 0.1.

    >>> hiss = np.random.default_rng(0).normal(0, 0.1, 16000)
    >>> mask = estimate_mask(hiss, 16000, "logmmse")
    >>> np.allclose(apply_mask(hiss, 16000, mask), enhance(hiss, 16000, "logmmse"))
    True
    """
    audio, rate_hz = as_audio(x), check_rate(rate_hz)
    channels = np.atleast_2d(audio)
    own = mask if isinstance(mask, TimeFrequency) else None
    synthesis = synthesis or _synthesis_for(None if own is None else own.grid)
    if floor is None:
        floor = FLOOR if own is None or own.floor is None else own.floor
    grid = units_of(synthesis, rate_hz)
    gains = _gains_on(grid, mask, audio.shape[-1] / rate_hz)
    given = _Given(gains, grid.hop_s * synthesis.working_rate_hz(rate_hz))
    masking = driver.Masking(given, synthesis, check_floor(floor), rate_hz, len(channels))
    return _gather(masking.run(driver.blocks_of(channels)()), audio.shape)


def _synthesis_for(grid: Grid | None) -> Synthesis:
    if grid and grid.synthesis:
        return grid.synthesis
    from unmask.masks.ideal import PAPER_UNITS  # It loads Numba, which `enhance` may not need.

    if grid is None or grid.matches(units_of(PAPER_UNITS, 16000)):
        return PAPER_UNITS
    return Stft(2 * int(np.clip(round(1000 * grid.hop_s), 1, 128)))  # With frames as close.


def _gains_on(grid: Grid, mask: ArrayLike, duration_s: float) -> Array:
    """A mask's values on these units, if they can be gains for so long a recording."""
    gains = np.asarray(mask)
    if gains.dtype.kind not in "fiub":
        raise UnmaskError(f"the mask must hold real gains, not {gains.dtype}; try abs(mask)")
    if not np.isfinite(gains).all():
        raise UnmaskError("the mask holds NaN or infinite values")
    bands = len(grid.centres_hz)
    frames = max(0, int((duration_s - 2 * grid.start_s) / grid.hop_s) + 1)
    if isinstance(mask, TimeFrequency) and gains.ndim == 2 and gains.size:
        first_s, last_s = mask.times_s[[0, -1]]
        if max(abs(first_s), abs(last_s - duration_s)) > (SPARE_FRAMES + 2) * mask.grid.hop_s:
            raise UnmaskError(
                f"the mask runs from {first_s:.2f} to {last_s:.2f} s, but the audio from 0 to "
                f"{duration_s:.2f} s; give the recording that the mask was made for"
            )
        if not mask.grid.matches(grid):
            gains = mask.on(grid, frames + 1).values
    elif gains.ndim != 2 or len(gains) != bands or abs(gains.shape[1] - frames) > SPARE_FRAMES:
        raise UnmaskError(
            f"the mask is shaped {gains.shape}, but this audio and synthesis have about "
            f"({bands}, {frames}) units; give the synthesis that the mask was made for"
        )
    return gains.astype(np.float32, copy=False)


class _Given:
    """Stands in for a masker: hands over a ready mask at the pace of the audio."""

    def __init__(self, mask: Array, hop: float) -> None:
        self._mask, self._hop, self._samples, self._frames = mask, hop, 0, 0

    def process(self, block: Array) -> Array:
        self._samples += block.shape[1]
        first, self._frames = self._frames, int(self._samples / self._hop)
        return self._mask[:, first : self._frames]

    def flush(self) -> Array:
        return self._mask[:, self._frames :]


def _gather(blocks: Iterable[Array], shape: tuple[int, ...]) -> Array:
    output, position = np.empty(shape, np.float32), 0
    for block in blocks:
        np.atleast_2d(output)[:, position : position + block.shape[1]] = block
        position += block.shape[1]
    return output
