"""The contract as tests, for the stages of any model: the package's own, or a user's."""

import copy
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from unmask.audio.arrays import check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.models import driver
from unmask.models.arrays import SPARE_FRAMES, apply_mask, enhance
from unmask.models.file import ModelSource, load_model, save_model
from unmask.models.model import Model
from unmask.models.pooling import PooledFeatures
from unmask.models.registry import STAGES
from unmask.stages import (
    Binary,
    Estimator,
    Exports,
    Features,
    GivesSnr,
    Grid,
    Prefilter,
    Runner,
    SharesAnalysis,
    Synthesis,
    TimeFrequency,
    join,
    lookahead_of,
    run_blocks,
    run_whole,
    units_of,
)


def check_model(model: ModelSource, rate_hz: int = 16000) -> None:
    """Test that each stage of a model keeps the contract, on a recording at `rate_hz`.

    To test a stage of your own, put it in a `Model` with any two that fit. The first breach raises
    `UnmaskError`, which names the stage and the rule. The sound is synthetic, so this says nothing
    of how well the model cleans.

    >>> import unmask
    >>> centred = unmask.Framewise(lambda bins: bins > bins.mean())  # It looks at other frames.
    >>> check_model(unmask.Model(unmask.Spectrum(), centred, unmask.Stft()))
    Traceback (most recent call last):
    unmask.core.errors.UnmaskError: Framewise breaks the contract: its output depends on how the
    input is cut into blocks
    """
    model, rate_hz = load_model(model), check_rate(rate_hz)
    grid, working_hz = model.grid(rate_hz), model.synthesis.working_rate_hz(rate_hz)
    duration_s = 2 + 1.2 * (model.lookahead_frames + SPARE_FRAMES) * grid.hop_s
    x = _sound(duration_s, working_hz)

    def features_of(audio: Array) -> Array:
        pooled = PooledFeatures(model.features, working_hz, 1, lambda: [audio[None]])
        return run_whole(pooled, audio[None])

    if model.prefilter:
        with _blaming(model.prefilter):
            _check_prefilter(model.prefilter, _sound(3, rate_hz), rate_hz)
    with _blaming(model.features):
        _check_features(model.features, model.synthesis, x, working_hz)
    with _blaming(model.estimator):
        _check_estimator(model.estimator, features_of(x), features_of(0 * x), grid, working_hz)
    with _blaming(model.synthesis):
        _check_synthesis(model.synthesis, x, working_hz)
    with _blaming(model.features, model.synthesis):
        _check_latency(Model(model.features, model.estimator, model.synthesis), x, working_hz)
    with _blaming(model.features, model.estimator, model.synthesis):
        _check_copies(model, _sound(1, rate_hz), rate_hz)


class _Breach(Exception):
    pass


def _require(holds: object, breach: str) -> None:
    if not holds:
        raise _Breach(breach)


@contextmanager
def _blaming(*stages: object) -> Iterator[None]:
    names = " or ".join(type(stage).__name__ for stage in stages)
    try:
        yield
    except _Breach as breach:
        raise UnmaskError(f"{names} breaks the contract: {breach}") from None
    except Exception as error:
        raise UnmaskError(f"{names} fails on input that it must take: {error!r}") from error


def _sound(duration_s: float, rate_hz: int) -> Array:
    """Gliding, vowel-like syllables in noise."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    phase = 2 * np.pi * (140 * time_s + 8 * np.sin(2 * time_s))
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 20))
    noise = np.random.default_rng(0).standard_normal(len(time_s))
    return (0.1 * voice * np.sin(3 * np.pi * time_s) ** 4 + 0.01 * noise).astype(np.float32)


def _cut(whole: Array) -> list[Array]:
    """Blocks of uneven lengths, among them none and one, also at the very start."""
    length = whole.shape[-1]
    cuts = [0, 1, 1, 2, *np.random.default_rng(0).integers(length + 1, size=12), length - 1, length]
    return np.split(whole, np.sort(np.clip(cuts, 0, length)), axis=-1)


def _joined(blocks: Iterator[Array]) -> Array:
    """An empty output may have any other sizes, since it holds nothing."""
    full = [block for block in list(blocks) if block.size]
    return join(*full) if full else np.empty((0, 0))


def _same(actual: Array, expected: Array) -> bool:
    """But for rounding, which can also tip a few binary decisions."""
    if actual.shape != expected.shape or not expected.size:
        return actual.shape == expected.shape
    error = np.abs(1.0 * actual - expected)
    share = 1e-3 if np.isin(expected, (0, 1)).all() else 0
    return bool(np.mean(error > 1e-3 * np.abs(1.0 * expected).max()) <= share)


def _check_runner(start: Callable[[], Runner], whole: Array, silence: Array) -> Array:
    """The rules that all runners share. Gives the output for `whole`."""
    given = whole.copy()
    expected = _joined(run_blocks(start(), [given])).copy()
    _require(np.array_equal(given, whole), "it changes its input")
    _require(expected.size, "it gives nothing")
    _require(np.isfinite(expected).all(), "it gives NaN or infinite values")
    first, second = start(), start()
    first.process(whole[..., : whole.shape[-1] // 3] / 2)
    again = _joined(run_blocks(second, [whole]))
    _require(_same(again, expected), "its runners share state, or its output is random")
    in_blocks = _joined(run_blocks(start(), _cut(whole)))
    _require(_same(in_blocks, expected), "its output depends on how the input is cut into blocks")
    _require(not _joined(run_blocks(start(), [whole[..., :0]])).size, "it gives output for none")
    for name, other in ("digital silence", silence), ("a very short input", whole[..., :1]):
        output = _joined(run_blocks(start(), [other]))
        _require(np.isfinite(output).all(), f"it gives NaN or infinite values for {name}")
    return expected


def _check_units(measure: Callable[[Array], Array], grid: Grid, x: Array, rate_hz: int) -> None:
    """A tone burst must show at the time and in the band where the grid puts it."""
    time_s, middle_s = np.arange(len(x)) / rate_hz, len(x) / rate_hz / 2
    band = int(np.argmin(np.abs(grid.centres_hz - 1000)))
    burst = np.cos(2 * np.pi * grid.centres_hz[band] * time_s)
    burst *= np.exp(-(((time_s - middle_s) / 0.03) ** 2))
    quiet, loud = measure(x / 100), measure((x / 100 + burst / 2).astype(np.float32))
    bands, frames = len(grid.centres_hz), (2 * middle_s - 2 * grid.start_s) / grid.hop_s + 1
    _require(
        quiet.ndim > 1 and len(quiet) == bands and abs(quiet.shape[-1] - frames) <= SPARE_FRAMES,
        f"it gives {quiet.shape} where its grid has about ({bands}, {frames:.0f}) units",
    )
    change = np.abs(loud - quiet).reshape(bands, -1, quiet.shape[-1]).sum(axis=1)
    found, frame = np.unravel_index(change.argmax(), change.shape)
    found_s = grid.start_s + frame * grid.hop_s
    _require(
        abs(found - band) <= 1 and abs(found_s - middle_s) <= 0.025 + 2 * grid.hop_s,
        f"a tone of {grid.centres_hz[band]:.0f} Hz at {middle_s:.2f} s shows, by its grid, at "
        f"{grid.centres_hz[found]:.0f} Hz and {found_s:.2f} s",
    )


def _check_prefilter(prefilter: Prefilter, x: Array, rate_hz: int) -> None:
    hummed = x + np.sin(np.arange(len(x), dtype=np.float32) * (2 * np.pi * 50 / rate_hz)) / 100
    output = _check_runner(partial(prefilter.start, rate_hz), hummed, 0 * x)
    _require(output.shape == x.shape, f"it gives {output.shape} for {x.shape}")
    owed = len(x) - len(prefilter.start(rate_hz).process(hummed))
    _require(owed <= prefilter.lookahead(rate_hz), f"it holds back {owed} samples, undeclared")


def _check_features(features: Features, synthesis: Synthesis, x: Array, rate_hz: int) -> None:
    start = partial(features.start, rate_hz)
    alone = _check_runner(start, x, 0 * x)
    shared = isinstance(features, SharesAnalysis) and features.start_with(synthesis, rate_hz, 1)
    if shared:
        _require(_same(run_whole(shared[0], x[None])[0], alone), "start_with differs from start")
    _check_units(lambda audio: run_whole(start(), audio), features.grid(rate_hz), x, rate_hz)


def _check_estimator(
    estimator: Estimator, features: Array, silence: Array, grid: Grid, rate_hz: int
) -> None:
    mask = _check_runner(estimator.start, features, silence)
    shape = len(grid.centres_hz), features.shape[-1]
    _require(mask.shape == shape, f"its mask is shaped {mask.shape}, not {shape}")
    runner, owed, most = estimator.start(), 0, 0
    for frame in np.split(features, features.shape[-1], axis=-1):
        owed += 1 - runner.process(frame).shape[-1]
        most = max(most, owed)
    _require(
        most <= lookahead_of(estimator),
        f"it holds back {most} frame(s), but its lookahead_frames is {lookahead_of(estimator)}",
    )
    if isinstance(estimator, Binary) and estimator.binary:
        _require(np.isin(mask, (0, 1)).all(), "it declares a binary mask, but gives other values")
    if isinstance(estimator, GivesSnr):
        powers = _check_runner(estimator.start_powers, features, silence)
        _require(
            powers.shape == (2, *shape) and powers.min() >= 0,
            f"start_powers must give powers shaped {(2, *shape)}",
        )
    if isinstance(estimator, Exports):
        json.dumps(estimator.export(rate_hz, features[..., :100]).settings)


def _check_synthesis(synthesis: Synthesis, x: Array, rate_hz: int) -> None:
    grid, energy = units_of(synthesis, rate_hz), synthesis.unit_energy(x, rate_hz)
    _check_units(lambda audio: synthesis.unit_energy(audio, rate_hz), grid, x, rate_hz)
    ones = TimeFrequency(np.ones_like(energy), grid)
    y = apply_mask(x, rate_hz, ones, floor=0)
    likeness = np.fft.irfft(np.fft.rfft(y) * np.fft.rfft(x).conj(), len(x))
    _require(likeness.argmax() == 0, "a mask of ones delays the audio")

    middle, slack = len(x) // 2, round((0.025 + 2 * grid.hop_s) * rate_hz)
    before, after = slice(middle - slack), slice(middle + slack, None)
    is_late = ones.times_s > middle / rate_hz
    for is_kept, kept, removed in (is_late, after, before), (~is_late, before, after):
        half = apply_mask(x, rate_hz, ones * is_kept, floor=0)
        leak = max(np.abs(half[removed]).max(), np.abs(half - y)[kept].max())
        _require(leak < 0.02 * np.abs(y).max(), "a mask acts at other times than its grid says")

    gains = np.random.default_rng(0).random(energy.shape, np.float32)
    stereo = np.array([x, x[::-1]])
    expected = np.array([apply_mask(one, rate_hz, gains, synthesis, 0) for one in stereo])
    for lag in 0, 5:
        masks = _Scheduled([gains[:, :0]] * lag + _cut(gains))
        masking = driver.Masking(masks, synthesis, 0, rate_hz, 2)
        output = _joined(masking.run(_cut(stereo)))
        _require(output.shape == stereo.shape, f"it gives {output.shape} for {stereo.shape}")
        _require(
            _same(output, expected),
            "its output depends on the blocks, on when the mask arrives, or on the other channel",
        )
    if isinstance(synthesis, Exports):
        json.dumps(synthesis.export(rate_hz, energy).settings)


class _Scheduled:
    """Stands in for a masker: gives the next part of a mask with each block."""

    def __init__(self, parts: list[Array]) -> None:
        self._parts, self._nothing = iter(parts), parts[0][:, :0]

    def process(self, block: Array) -> Array:
        return next(self._parts, self._nothing)

    def flush(self) -> Array:
        return join(self._nothing, *self._parts)


def _check_latency(model: Model, x: Array, rate_hz: int) -> None:
    hop = round(model.grid(rate_hz).hop_s * rate_hz)
    declared = model.synthesis.lookahead(rate_hz) + hop * model.lookahead_frames
    masking = driver.start_model(model, rate_hz, 1, 0.0, lambda: [x[None]])
    owed = most = 0
    for block in np.split(x[None], range(hop - 1, len(x), hop - 1 or 1), axis=1):
        owed += block.shape[1] - sum(piece.shape[1] for piece in masking.feed(block))
        most = max(most, owed)
    _require(most <= declared, f"the output lags by {most} samples, but {declared} are declared")


def _check_copies(model: Model, x: Array, rate_hz: int) -> None:
    for length in 0, 1, 100:
        output = enhance(np.array([x, x])[:, :length], rate_hz, model)
        _require(np.isfinite(output).all(), f"{length} sample(s) give NaN or infinite values")
    expected = enhance(x, rate_hz, model)
    copied = enhance(x, rate_hz, copy.deepcopy(model))
    _require(_same(copied, expected), "a copy of the model gives other audio")
    stages = model.features, model.estimator, model.synthesis
    if all(STAGES.name_of(type(stage)) for stage in stages):
        with TemporaryDirectory() as folder:
            save_model(model, path := Path(folder, "model.unmask"))
            opened = enhance(x, rate_hz, path)
        _require(_same(opened, expected), "the model gives other audio once saved and opened")
