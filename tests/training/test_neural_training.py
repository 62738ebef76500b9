"""Training networks: the data, the loss, resuming, adaptation, and the graph against PyTorch."""

import os
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest
import soundfile
from examples.shortening import shorten_networks

import unmask
from unmask.audio.reading import read_mono
from unmask.core.progress import silent
from unmask.corpus.speech import find_speech
from unmask.demo.material import SPEECH

if not find_spec("torch"):
    assert not os.environ.get("CI"), "CI must install the train extra"
    pytest.skip("needs the train extra", allow_module_level=True)

import onnx
import torch

from unmask.training.neural import loop, optimiser, phase, pool, scenes, vocoder
from unmask.training.neural.batches import batches
from unmask.training.neural.draw import Draw
from unmask.training.neural.general_network import GeneralNetwork
from unmask.training.neural.graph import load_weights, to_graph
from unmask.training.neural.live_network import LiveNetwork
from unmask.training.neural.material import load_material
from unmask.training.neural.objective import Enhancer, Loss
from unmask.training.neural.treble_objective import TrebleEnhancer

TALKERS = SPEECH / "train"


@pytest.fixture(autouse=True)
def small(monkeypatch):
    shorten_networks(monkeypatch)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """A whistle at 1 kHz in its first half, and at 3 kHz in its second."""
    path = tmp_path_factory.mktemp("noise") / "whistle.wav"
    whistle = np.sin(2 * np.pi * np.repeat([1000, 3000], 48000) / 16000 * np.arange(96000))
    soundfile.write(path, whistle / 4, 16000)
    return path


@pytest.mark.parametrize(("name", "kind"), [("general", GeneralNetwork), ("live", LiveNetwork)])
def test_shipped_graph_and_driver_match_pytorch(name, kind):
    network = kind()
    load_weights(network, unmask.load_model(name).estimator.graph)
    x = soundfile.read(find_speech(TALKERS)[0].path, 40001, dtype="float32")[0]
    x += np.random.default_rng(0).standard_normal(len(x), np.float32) / 50
    with torch.no_grad():
        expected = Enhancer(network)(torch.tensor(x[None]))[0].numpy()
    bare = replace(unmask.load_model(name), prefilter=None, steady_pauses=False)
    np.testing.assert_allclose(unmask.enhance(x, 16000, bare), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "kind"), [("general", GeneralNetwork), ("live", LiveNetwork)])
def test_the_treble_is_trained_as_it_is_run(name, kind):
    network = kind()
    load_weights(network, unmask.load_model(name).estimator.graph)
    x = read_mono(find_speech(TALKERS)[0].path, 32000)[:40001]
    # Faint noise, in which the treble's gains are far from zero.
    x += np.random.default_rng(0).standard_normal(len(x), np.float32) / 500
    with torch.no_grad():
        expected = TrebleEnhancer(network)(torch.tensor(x[None]))[0].numpy()
    bare = replace(unmask.load_model(name), prefilter=None, steady_pauses=False)
    np.testing.assert_allclose(unmask.enhance(x, 32000, bare), expected, atol=1e-5)


def test_a_graph_without_the_fine_stage_grows_into_the_same_mask():
    trained, grown = GeneralNetwork(), GeneralNetwork()
    load_weights(trained, unmask.load_model("general").estimator.graph)
    graph = onnx.load_from_string(to_graph(trained).tobytes())
    coarse = [one for one in graph.graph.initializer if not one.name.startswith(("fine", "phase"))]
    older = onnx.helper.make_model(onnx.helper.make_graph([], "older", [], [], coarse))
    load_weights(grown, np.frombuffer(older.SerializeToString(), np.uint8))
    spectra = torch.randn(1, 20, 257, 2, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        for weights in (*trained.fine_head.parameters(), trained.phase_head.weight):
            weights.zero_()
        torch.testing.assert_close(grown.mask(spectra), trained.mask(spectra))


def test_the_phase_filter_is_the_complex_arithmetic_that_it_stands_for():
    rng = np.random.default_rng(0)
    earlier, now, later = rng.normal(size=(3, 257)) + 1j * rng.normal(size=(3, 257))
    weights = rng.normal(size=(4, 80)) + 1j * rng.normal(size=(4, 80))
    own = now[:80]
    others = np.array([earlier[:80], later[:80], np.r_[0, now[:79]], now[1:81]])
    expected = (weights * 2 * others * own.conj() / (abs(others) ** 2 + abs(own) ** 2)).sum(0)

    def parts(z):
        return torch.tensor(np.array([z.real, z.imag]), dtype=torch.float32)[None, None]

    head, layer = torch.nn.Linear(64, 64, bias=False), phase.PhaseFilter()
    by_patch = parts(weights).reshape(1, 1, 8, 10, 8).transpose(2, 3).flatten(3)
    with torch.no_grad():
        torch.nn.init.eye_(head.weight)
        ratios = layer.ratios(parts(now), *(parts(z[:80]) for z in (now, earlier, later)))
        real, imaginary = layer.correction(head, by_patch, ratios)
    np.testing.assert_allclose(torch.complex(real, imaginary)[0, 0], expected, atol=1e-5)


def test_the_rate_settles_as_if_the_earlier_steps_were_its_own_and_ends_near_zero():
    whole, continued = loop.Schedule(1, 40_000, 1), loop.Schedule(1, 22_000, 1, 18_000)
    assert whole.rate(18_100, 0) == continued.rate(100, 0) == pytest.approx(0.5, abs=0.01)
    assert whole.rate(39_999, 0) < 0.01


@pytest.mark.parametrize("steps", [4_000, None])
def test_a_short_run_that_carries_on_ends_as_one_long_run_would(steps):
    whole, continued = loop.Schedule(1, 40_000, 1), loop.Schedule(100, steps, 1, 36_000)
    for done in 100, 2_000, 3_900:
        assert continued.rate(done, 1.5 * done) == pytest.approx(whole.rate(36_000 + done, 0))


def test_the_vocoder_gives_the_pitch_that_it_is_asked_for():
    speech = read_mono(find_speech(TALKERS)[0].path, 16000)[:32000]
    voice = vocoder.analyse(speech / speech.std(), 16000)
    level = replace(voice, semitones=0 * voice.semitones)
    remade = vocoder._synthesise(level, 500, Draw(np.random.default_rng(0), len(speech), 16000))
    power = np.abs(np.fft.rfft(remade)) ** 2
    hz = np.fft.rfftfreq(len(remade), 1 / 16000)
    on_harmonics = np.abs(hz - 500 * np.rint(hz / 500)) < 40
    assert power[on_harmonics & (hz < 3000)].sum() > 0.85 * power[hz < 3000].sum()
    envelopes = [np.sqrt(np.square(x).reshape(-1, 320).mean(1)) for x in (speech, remade)]
    assert np.corrcoef(envelopes)[0, 1] > 0.7


def test_scenes_are_seeded_varied_and_finite(noise, tmp_path):
    source = scenes.Scenes(load_material(TALKERS, noise, tmp_path, silent)[0], seed=0)
    noisy, clean = np.concatenate([source[step] for step in range(60)], axis=1)
    np.testing.assert_array_equal(source[0][0], noisy[:4])
    assert np.isfinite(noisy).all()
    snrs_db = 10 * np.log10((clean.var(axis=1) + 1e-9) / ((noisy - clean).var(axis=1) + 1e-9))
    assert np.percentile(snrs_db, 15) < -3 and np.percentile(snrs_db, 90) > 15


def test_each_mixer_gives_examples_of_its_own_and_resumes_where_it_was(noise, tmp_path):
    source = scenes.Scenes(load_material(TALKERS, noise, tmp_path, silent)[0], seed=0)
    first, second = islice(batches(source, 0, mixers=2), 2)
    own, other = first.chunk(2, 1)
    np.testing.assert_array_equal(own, source[0])
    assert not torch.equal(own, other)
    np.testing.assert_array_equal(next(batches(source, 2, mixers=2)), second)


def test_training_and_validation_share_no_talker_or_sample():
    lengths = np.full(900, 1000)
    spans = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    whole = pool.Pool(None, spans, (np.arange(900) // 5).astype(str))
    for training, held_out in whole.split_in_time(), whole.split_by_name():
        both = np.sort(np.concatenate([training.spans, held_out.spans]), axis=0)
        assert len(held_out.spans) and np.all(both[1:, 0] >= both[:-1, 1])
    assert not set(training.names) & set(held_out.names)
    fewer = whole.only(np.arange(900) < 700).split_by_name()[1]
    assert set(fewer.names) <= set(held_out.names)


@pytest.mark.parametrize("network", [GeneralNetwork, LiveNetwork])
def test_the_loss_falls_with_the_noise_at_any_level(network):
    loss = Loss(**network.loss_weights)
    clean = torch.tensor(soundfile.read(find_speech(TALKERS)[0].path, 32000, dtype="float32")[0])[
        None
    ]
    noise = torch.randn(clean.shape, generator=torch.Generator().manual_seed(0)) * clean.std()
    losses = np.array(
        [
            [
                loss(k * clean, k * (clean + noise), k * (clean + g * noise))
                for g in (1, 0.3, 0.1, 0)
            ]
            for k in (1, 100)
        ]
    )
    assert np.all(np.diff(losses) < 0)
    np.testing.assert_allclose(*losses, atol=1e-2)


def test_muon_updates_are_nearly_orthogonal():
    x = torch.randn(96, 32, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1, 32)
    left, _, right = torch.linalg.svd(x, full_matrices=False)
    assert torch.linalg.matrix_norm(optimiser._orthogonal(x[None])[0] - left @ right, 2) < 0.35


def test_an_interrupted_run_resumes_to_the_same_weights(noise, tmp_path, monkeypatch):
    def interrupting(items, description, total):
        for item in items:
            if description == "Training" and item == 60:
                raise KeyboardInterrupt
            yield item

    monkeypatch.setattr(loop, "CHECKPOINT_S", 0)
    straight = unmask.train("live", TALKERS, noise, steps=6)
    with pytest.raises(KeyboardInterrupt):
        unmask.train("live", TALKERS, noise, steps=6, checkpoints=tmp_path, progress=interrupting)
    steps, step = [], loop.Trainer._step
    monkeypatch.setattr(loop.Trainer, "_step", lambda *given: steps.append(step(*given)))
    resumed = unmask.train("live", TALKERS, noise, steps=6, checkpoints=tmp_path)
    assert len(steps) == 2
    np.testing.assert_array_equal(resumed.estimator.graph, straight.estimator.graph)
    unmask.train("live", TALKERS, noise, steps=6, checkpoints=tmp_path, seed=1)
    assert len(steps) == 8


def test_a_run_can_be_extended_or_shortened_and_loses_no_step(noise, tmp_path, monkeypatch):
    steps, step = [], loop.Trainer._step
    monkeypatch.setattr(loop.Trainer, "_step", lambda *given: steps.append(step(*given)))
    for asked, total in (2, 2), (5, 5), (3, 5):
        model = unmask.train("live", TALKERS, noise, steps=asked, checkpoints=tmp_path)
        assert model.training["total_steps"] == len(steps) == total
    (checkpoint,) = tmp_path.glob("*.pt")
    further = unmask.train(
        "live", TALKERS, noise, steps=1, start_from=checkpoint.with_suffix(".unmask"), carry_on=True
    )
    assert further.training["total_steps"] == 6
    checkpoint.write_bytes(checkpoint.read_bytes()[:9999])
    with pytest.raises(unmask.UnmaskError, match="is damaged; delete it"):
        unmask.train("live", TALKERS, noise, steps=6, checkpoints=tmp_path)


def test_a_few_more_steps_do_not_displace_the_average_that_was_shipped(noise):
    def weights(model):
        network = LiveNetwork()
        load_weights(network, model.estimator.graph)
        return network.gather.weight

    shipped = weights(unmask.load_model("live"))
    adapted, further = (
        weights(unmask.train("live", TALKERS, noise, steps=1, start_from="live", carry_on=carry_on))
        for carry_on in (False, True)
    )
    assert 0 < torch.dist(further, shipped) < torch.dist(adapted, shipped) / 100


def test_training_the_treble_changes_nothing_below_it(tmp_path):
    x = np.random.default_rng(0).standard_normal(96000) / 20
    soundfile.write(hiss := tmp_path / "hiss.wav", x, 48000)
    speech = read_mono(find_speech(TALKERS)[0].path, 48000), 48000
    model = unmask.train("live", speech, hiss, steps=2, start_from="live", treble=True)
    noisy = speech[0][:48000] + x[:48000] / 100  # In loud hiss, the treble stays at its floor.
    before, after = (unmask.estimate_mask(noisy, 48000, one).values for one in ("live", model))
    np.testing.assert_allclose(after[:257], before[:257], atol=1e-6)
    assert not np.allclose(after[257:], before[257:], rtol=0, atol=1e-6)
    with pytest.raises(unmask.UnmaskError, match="has no treble"):
        unmask.train("live", (speech[0], 16000), hiss, steps=2, start_from="live", treble=True)


def test_the_treble_hears_narrow_noise_an_octave_higher(tmp_path):
    (noises := tmp_path / "noises").mkdir()
    for rate_hz in 16000, 48000:
        whistle = np.sin(2 * np.pi * 5000 / rate_hz * np.arange(4 * rate_hz))
        soundfile.write(noises / f"{rate_hz}.wav", whistle / 4, rate_hz)
    speech = read_mono(find_speech(TALKERS)[0].path, 48000), 48000
    heard = load_material(speech, noises, tmp_path, silent, rate_hz=32000)[0].noise
    spectra = (abs(np.fft.rfft(heard.read(*span), 32000)) for span in heard.spans)
    assert [spectrum.argmax() for spectrum in spectra] == [10000, 5000]


def test_a_new_network_learns_the_first_half_of_a_noise(noise, monkeypatch):
    monkeypatch.setattr(loop, "WARM_UP_UPDATES", 5)
    model = unmask.train("live", TALKERS, noise, steps=80)
    mixture = unmask.mix(
        soundfile.read(find_speech(SPEECH / "test")[0].path)[0],
        soundfile.read(noise, 48000)[0],
        16000,
        0,
    )
    assert unmask.si_sdr(mixture.speech, unmask.enhance(mixture.noisy, 16000, model)) > 5
    assert model.training["noise"]["duration_s"] <= 3


def test_adapting_starts_from_the_shipped_model(cli, noise, tmp_path):
    path = tmp_path / "adapted.unmask"
    options = ["--speech", TALKERS, "--noise", noise, "--minutes", 0.005, "-o", path]
    assert cli("train", "--from", "general", *options).returncode == 0
    assert list(tmp_path.iterdir()) == [path]
    x = np.random.default_rng(0).standard_normal(16000)
    masks = [unmask.estimate_mask(x, 16000, model).values for model in (path, "general")]
    assert 0 < np.abs(masks[0] - masks[1]).mean() < 0.05
    record = unmask.load_model(path).training
    assert record["recipe"] == record["adapted_from"]["recipe"] == "general"
    assert str(tmp_path) not in str(record)
    other = cli("train", "--from", "general", "--recipe", "live", "--overwrite", *options)
    assert "another network" in other.stderr
