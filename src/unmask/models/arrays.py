"""The driver on whole arrays."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models import driver
from unmask.models.file import ModelSource, load_model
from unmask.models.model import check_floor
from unmask.stages import Synthesis, TimeFrequency, join


def enhance(
    x: ArrayLike,
    rate_hz: int,
    model: ModelSource = "general",
    *,
    max_attenuation_db: float | None = None,
) -> Array:
    """Clean audio, (samples,) or (channels, samples). Gives float32 of the same shape and timing.

    `model` is a shipped model's name, a model file or a `Model`. Channels share one mask.
    `max_attenuation_db` limits how far anything is turned down; 0 returns the input.
    """
    audio = as_audio(x)
    channels = np.atleast_2d(audio)
    replay, rate_hz = driver.blocks_of(channels), check_rate(rate_hz)
    blocks = driver.enhance_blocks(
        replay, rate_hz, len(channels), load_model(model), max_attenuation_db
    )
    return _gather(blocks, audio.shape)


def estimate_mask(x: ArrayLike, rate_hz: int, model: ModelSource = "general") -> TimeFrequency:
    """The mask that `enhance` would apply, (bands, frames), before its floor."""
    audio, model = np.atleast_2d(as_audio(x)), load_model(model)
    working_hz = model.synthesis.working_rate_hz(check_rate(rate_hz))
    replay = driver.at_rate(driver.blocks_of(audio), rate_hz, working_hz, len(audio))
    masker = driver.SharedMask(model.features, model.estimator, working_hz, len(audio), replay)
    blocks = [masker.process(audio[:, :0]), *driver.run(masker, replay())]
    return TimeFrequency(join(*blocks), model.synthesis.grid(working_hz))


def apply_mask(
    x: ArrayLike,
    rate_hz: int,
    mask: ArrayLike,
    synthesis: Synthesis | None = None,
    floor: float = 0.1,
) -> Array:
    """Weight audio by gains, (bands, frames), on the units of `synthesis`, and rebuild it.

    The default units are the paper's gammatone bands.
    """
    if synthesis is None:
        from unmask.masks.ideal import PAPER_UNITS  # It loads Numba, which `enhance` may not need.

        synthesis = PAPER_UNITS
    audio, gains = as_audio(x), np.asarray(mask, np.float32)
    channels = np.atleast_2d(audio)
    grid = synthesis.grid(synthesis.working_rate_hz(check_rate(rate_hz)))
    bands = len(grid.centres_hz)
    frames = max(0, int((audio.shape[-1] / rate_hz - 2 * grid.start_s) / grid.hop_s) + 1)
    # Conventions for the last window differ between programs, so a few frames either way pass.
    if gains.ndim != 2 or len(gains) != bands or abs(gains.shape[1] - frames) > 8:
        raise UnmaskError(
            f"the mask is shaped {gains.shape}, but this audio and synthesis have about "
            f"({bands}, {frames}) units; give the synthesis that the mask was made for"
        )
    if not np.isfinite(gains).all():
        raise UnmaskError("the mask holds NaN or infinite values")
    runner = driver.Masking(
        lambda _: _Given(gains), synthesis, check_floor(floor), rate_hz, len(channels)
    )
    return _gather(driver.run(runner, driver.blocks_of(channels)()), audio.shape)


class _Given:
    """Stands in for an estimator: hands over a ready mask."""

    def __init__(self, mask: Array) -> None:
        self._mask = mask

    def process(self, block: Array) -> Array:
        return self.flush()

    def flush(self) -> Array:
        mask, self._mask = self._mask, self._mask[:, :0]
        return mask


def _gather(blocks: Iterable[Array], shape: tuple[int, ...]) -> Array:
    output, position = np.empty(shape, np.float32), 0
    for block in blocks:
        np.atleast_2d(output)[:, position : position + block.shape[1]] = block
        position += block.shape[1]
    return output
