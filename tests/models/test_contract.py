"""Stages that do not fit are refused, and what stages declare is acted on."""

import copy
import pickle
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import unmask
from unmask import (
    Framewise,
    GammatoneBank,
    GammatoneSynthesis,
    LinearAms,
    LogAms,
    MelBank,
    MelSynthesis,
    Model,
    Spectrum,
    Stft,
    Stream,
    TimeFrequency,
    UnmaskError,
)
from unmask.estimators.logmmse import LogMmse
from unmask.models import driver
from unmask.models.arrays import enhance_with_mask
from unmask.stages import Chain, Each, Grid, WithContext, join

PAPER_A = Path(__file__).parents[1] / "data/may2015.unmask"
MODELS = ["general", "live", "logmmse", PAPER_A]
HISS = np.random.default_rng(0).normal(0, 0.1, 48000).astype(np.float32)
NOISY = HISS * np.float32(0.1 + np.sin(np.arange(48000) / 1500) ** 4)
ALL = Framewise(lambda features: np.ones((len(features), features.shape[-1])))
NARROW = GammatoneBank(16000, 300, 5000, 31)


@pytest.mark.parametrize("rate_hz", [8000, 16000, 44100])
@pytest.mark.parametrize("source", MODELS)
def test_one_run_gives_the_audio_and_the_mask_of_two(source, rate_hz):
    model, x = unmask.load_model(source), NOISY[:20001]
    cleaned, mask = enhance_with_mask(x, rate_hz, model)
    np.testing.assert_array_equal(cleaned, unmask.enhance(x, rate_hz, model))
    np.testing.assert_allclose(mask, unmask.estimate_mask(x, rate_hz, model), atol=1e-5)


def band_level_db(x, rate_hz, low_hz, high_hz):
    hz = np.fft.rfftfreq(len(x), 1 / rate_hz)
    return 10 * np.log10(np.sum(np.abs(np.fft.rfft(x)[(hz > low_hz) & (hz < high_hz)]) ** 2))


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ((LogAms(window_ms=16), ALL, GammatoneSynthesis()), "every 4 ms.*every 8 ms"),
        ((LogAms(GammatoneBank(bands=20)), ALL, GammatoneSynthesis()), "20 bands.*31 bands"),
        ((LogAms(NARROW), ALL, GammatoneSynthesis()), "300 to 5000 Hz.*80 to 7641 Hz"),
        ((LogAms(GammatoneBank(32000)), ALL, GammatoneSynthesis()), "32000 Hz.*16000 Hz"),
        ((LinearAms(MelBank(8000)), ALL, MelSynthesis()), "8000 Hz.*12000 Hz"),
        ((Spectrum(), ALL, Stft(delay_ms=8)), "every 16 ms.*every 7 ms"),
        ((Spectrum(Stft(16)), LogMmse(), Stft(16)), r"LogMmse\(hop_s=0.008\)"),
        ((LogAms(), abs, GammatoneSynthesis()), "estimator must be a stage such as Framewise"),
        ((LogAms, ALL, GammatoneSynthesis()), "features must be a stage"),
    ],
)
def test_stages_that_disagree_are_refused_when_the_model_is_made(stages, message):
    with pytest.raises(UnmaskError, match=message):
        Model(*stages)


def test_a_trained_estimator_refuses_other_features():
    with pytest.raises(UnmaskError, match="network takes 273 bands"):
        replace(unmask.load_model("general"), features=Spectrum(Stft(16)), synthesis=Stft(16))
    bank = GammatoneBank(bands=40)
    with pytest.raises(UnmaskError, match=r"GMM takes \d+ bands"):
        Model(LogAms(bank), unmask.load_model(PAPER_A).estimator, GammatoneSynthesis(bank))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda ams: ams[:20, 0], r"shaped \(20, \d+\).*\(31, frames\)"),
        (lambda ams: ams, r"shaped \(31, 6, \d+\)"),
        (lambda ams: 1j * ams[:, 0], "real gains"),
        (lambda ams: ams[:, 0, ::2], "too few"),
    ],
)
def test_a_mask_of_the_wrong_shape_is_refused(function, message):
    with pytest.raises(UnmaskError, match=message):
        unmask.enhance(HISS, 16000, Model(LogAms(), Framewise(function), GammatoneSynthesis()))


def test_an_estimator_may_declare_other_bands():
    spread = Framewise(lambda ams: np.repeat(ams[:1, 0], 31, 0), GammatoneBank().centres_hz)
    model = Model(LogAms(GammatoneBank(bands=5)), spread, GammatoneSynthesis())
    assert len(unmask.estimate_mask(HISS, 16000, model)) == 31


@pytest.mark.parametrize("rate_hz", [16000, 44100])
@pytest.mark.parametrize("name", ["logmmse", PAPER_A, "dbn"])
def test_the_estimated_mask_gives_what_enhance_does(name, rate_hz, models):
    model, x = models.get(name, name), np.array([NOISY, HISS])
    masked = unmask.apply_mask(x, rate_hz, unmask.estimate_mask(x, rate_hz, model))
    np.testing.assert_allclose(masked, unmask.enhance(x, rate_hz, model, link="on"), atol=1e-5)


def test_a_mask_keeps_the_synthesis_and_floor_of_its_model_through_arithmetic():
    stft = Stft(delay_ms=8)
    model = Model(Spectrum(stft), Framewise(lambda bins: bins / (bins + 0.001)), stft, floor=0)
    mask = unmask.estimate_mask(NOISY, 48000, model)
    kept, removed = (unmask.apply_mask(NOISY, 48000, one) for one in (mask, 1 - mask))
    np.testing.assert_allclose(kept, unmask.enhance(NOISY, 48000, model), atol=1e-6)
    np.testing.assert_allclose(kept + removed, NOISY, atol=1e-5)


@pytest.mark.parametrize("how", ["its own", "given", "none"])
def test_a_mask_lands_on_its_own_bands_and_times(how):
    units = unmask.unit_energy(HISS, 16000, GammatoneSynthesis(NARROW, window_ms=16))
    mask = np.zeros_like(units)
    mask[np.ix_((mask.centres_hz > 800) & (mask.centres_hz < 2000), mask.times_s > 1.5)] = 1
    if how == "none":
        mask = TimeFrequency(mask.values, Grid(mask.centres_hz, 0.008, 0.004))
    y = unmask.apply_mask(HISS, 16000, mask, GammatoneSynthesis() if how == "given" else None, 0)
    assert np.abs(y[:23000]).max() < 1e-3 < np.abs(y[24000:24200]).max()
    gains_db = [
        band_level_db(y[25000:], 16000, *band) - band_level_db(HISS[25000:], 16000, *band)
        for band in ((300, 550), (1100, 1600), (2700, 5000))
    ]
    assert max(gains_db[::2]) < -20 and abs(gains_db[1]) < 1


def test_a_mask_from_one_rate_keeps_its_times_at_another():
    mask = np.zeros_like(unmask.unit_energy(np.zeros(30 * 16000), 16000, Stft()))
    mask[:, mask.times_s > 29] = 1
    y = unmask.apply_mask(np.ones(30 * 44100), 44100, mask, floor=0)
    assert np.argmax(y > 0.5) / 44100 == pytest.approx(29, abs=0.01)


@pytest.mark.parametrize("synthesis", [MelSynthesis(MelBank(16000)), Stft(), GammatoneSynthesis()])
@pytest.mark.parametrize("short", [0, 3])
def test_the_last_frame_of_a_mask_holds_to_the_end(synthesis, short):
    mask = np.zeros_like(unmask.unit_energy(HISS[:16000], 16000, synthesis))
    assert not unmask.apply_mask(HISS[:16000], 16000, mask[:, : -short or None], floor=0).any()


def test_masks_that_cannot_be_applied_are_refused():
    mask = unmask.estimate_mask(HISS, 16000, "logmmse")
    for bad, message in (mask * 1j, "real gains"), (mask[:, 100:], r"from 1\.62 to 2\.99 s"):
        with pytest.raises(UnmaskError, match=message):
            unmask.apply_mask(HISS, 16000, bad)


@dataclass(frozen=True)
class Smoothed:
    """A spectrum that looks three frames ahead."""

    lookahead_frames: int

    def grid(self, rate_hz):
        return Spectrum().grid(rate_hz)

    def start(self, rate_hz):
        mean = WithContext(lambda wide: (wide[:, 3:] + wide[:, :-3]) / 2, future=3)
        return Chain(Spectrum().start(rate_hz), mean)


def test_a_streams_latency_counts_the_features():
    model = Model(Smoothed(3), Framewise(lambda bins: bins / (bins + 0.001)), Stft())
    stream, buffer, outputs = Stream(16000, model), np.empty(50, np.float32), []
    assert stream.latency_samples == 511 + 3 * 256
    for block in NOISY.reshape(-1, 50):
        buffer[:] = block
        outputs.append(stream.process(buffer))
    assert {len(one) for one in outputs} == {50}
    expected = np.pad(unmask.enhance(NOISY, 16000, model), (stream.latency_samples, 0))
    np.testing.assert_allclose(join(*outputs, stream.flush()), expected, atol=1e-6)


def test_a_stream_never_returns_a_short_block():
    with pytest.raises(UnmaskError, match="further ahead than it declares"):
        Stream(16000, Model(Smoothed(0), ALL, Stft())).process(HISS)


def test_absurd_samples_are_refused_and_leave_a_stream_as_it_was():
    stream = Stream(16000)
    for block in np.full(3, 3e38), np.append(HISS, -1e20):
        with pytest.raises(UnmaskError, match="full scale is 1"):
            stream.process(block)
    np.testing.assert_array_equal(stream.process(NOISY), Stream(16000).process(NOISY))


@pytest.mark.parametrize("name", MODELS)
def test_a_used_model_can_be_pickled_and_copied(name):
    model = unmask.load_model(name)
    cleaned = unmask.enhance(NOISY[:8000], 16000, model)
    for other in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        np.testing.assert_array_equal(unmask.enhance(NOISY[:8000], 16000, other), cleaned)


def test_a_binary_function_gives_no_local_snr():
    model = Model(Spectrum(), Framewise(lambda bins: bins > 0.001), Stft())
    with pytest.raises(UnmaskError, match="binary"):
        unmask.local_snr(NOISY, 16000, model)


@dataclass(frozen=True)
class Late:
    lookahead_frames: int

    def start(self):
        ahead = self.lookahead_frames
        return WithContext(lambda wide: np.ones_like(wide[:, ahead:]), future=ahead)


def test_audio_that_waits_for_a_distant_mask_is_neither_copied_nor_rebuilt_at_once():
    replay, peaks = driver.blocks_of(np.broadcast_to(np.float32(0.1), (4, 15 * 192_000))), []
    for frames in 200, 800:
        tracemalloc.start()
        blocks = driver.enhance_blocks(
            replay, 192_000, 4, Model(Spectrum(), Late(frames), Stft()), None
        )
        assert max(block.shape[1] for block in blocks) < 1.1 * driver.BLOCK
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    more_audio_bytes = 600 * 3072 * 4 * 4
    assert peaks[1] - peaks[0] < more_audio_bytes / 4


@unmask.register_stage("test-gate")
@dataclass(frozen=True)
class Gate:
    levels: np.ndarray

    def start(self):
        return Each(lambda bins: bins > self.levels[:, None])


@dataclass(frozen=True)
class GateSettings:
    level: float = 0.001


@unmask.register_recipe("test-gate")
def gate(speech, noise, settings: GateSettings):
    return Model(Spectrum(), Gate(np.full(257, settings.level)), Stft())


def test_a_users_stage_and_recipe_train_save_and_open(tmp_path):
    model = unmask.train("Test-Gate", "speech", "noise", level=np.float32(0.5), seed=np.int64(1))
    unmask.save_model(model, tmp_path / "gate")
    opened = unmask.load_model(tmp_path / "gate")
    assert opened.estimator.levels.tolist() == [0.5] * 257
    assert (opened.training["settings"], opened.training["seed"]) == ({"level": 0.5}, 1)
    with pytest.raises(UnmaskError, match="must be a dataclass"):
        unmask.register_stage("plain")(Chain)
