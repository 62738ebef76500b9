import csv

import numpy as np
import pytest
import soundfile
from scipy.io import loadmat

import unmask
from benchmarks import snr_error
from unmask.analysis.unit_files import _pooled, write_units
from unmask.analysis.units import UnitBlocks
from unmask.audio.resampling import resample
from unmask.corpus.speech import Sentence
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft
from unmask.masks.local_snr import is_sounding
from unmask.models import driver
from unmask.training.snr_data import Mixing, inputs_of, load_material, split_sentences


def truth_of(mixture):
    return unmask.ideal_local_snr(mixture.speech, mixture.noise, mixture.rate_hz).values


def steady(gain):
    return unmask.Model(Spectrum(), unmask.Framewise(lambda x: np.full_like(x, gain)), Stft())


@pytest.mark.parametrize("recipe", ["dbn", "local-snr"])
def test_a_saved_model_removes_noise_at_any_level(models, unheard, recipe, tmp_path, monkeypatch):
    unmask.save_model(models[recipe], path := tmp_path / "model")
    cleaned = unmask.enhance(unheard.noisy, 8000, path)
    np.testing.assert_array_equal(cleaned, unmask.enhance(unheard.noisy, 8000, models[recipe]))
    assert unmask.si_sdr(unheard.speech, cleaned) > unmask.si_sdr(unheard.speech, unheard.noisy) + 2
    monkeypatch.setattr(driver, "BLOCK", 5003)
    assert unmask.si_sdr(cleaned, unmask.enhance(unheard.noisy / 1024, 8000, path)) > 40


@pytest.mark.parametrize("recipe", ["dbn", "local-snr"])
def test_evaluate_accepts_the_model(models, recipe, speech_folder, noise_file):
    speech = speech_folder.parent / "test"
    result = unmask.evaluate(models[recipe], speech, noise_file, sentences=2, snrs_db=[0])
    assert result.interval("hit_fa").mean > 25


@pytest.mark.parametrize("recipe", ["dbn", "local-snr"])
@pytest.mark.parametrize("samples", [0, 1, 300, 4001])
def test_short_and_silent_input_keeps_its_length(models, recipe, samples):
    for rate_hz in 8000, 44100:
        cleaned = unmask.enhance(np.zeros((2, samples)), rate_hz, models[recipe])
        assert cleaned.shape == (2, samples)
        assert not cleaned.any()


@pytest.mark.parametrize("features", ["linear", "linear+deltas"])
def test_the_papers_inputs_and_four_classes_train(features, speech_folder, noise_file, unheard):
    options = {"sentences": 10, "rate_hz": 8000, "hidden": (8,), "classes": 4, "rbm_epochs": 1}
    model = unmask.train("dbn", speech_folder, noise_file, features=features, **options)
    ideal = truth_of(unheard) > np.array(model.criterion_db)[:, None]
    assert np.mean(unmask.estimate_mask(unheard.noisy, 8000, model).values == ideal) > 0.55


def test_the_all_bands_layout_trains_saves_and_labels_units(
    cli, speech_folder, noise_file, unheard, tmp_path
):
    inputs = "--speech", speech_folder, "--noise", noise_file, "--sentences", 12, "--rate-hz", 8000
    options = "--recipe", "dbn", "--layout", "all-bands", "--features", "linear"
    path = tmp_path / "model.unmask"
    assert cli("train", *inputs, *options, "-o", path).returncode == 0
    model = unmask.load_model(path)
    weights = model.estimator.layers.weights
    assert (weights[0].shape[::2], weights[-1].shape[1]) == ((1, 25 * 15), 25 * 2)
    ideal = truth_of(unheard) > np.array(model.criterion_db)[:, None]
    assert unmask.balanced_accuracy(ideal, unmask.estimate_mask(unheard.noisy, 8000, model)) > 0.6


def test_the_estimator_beats_a_constant_and_log_mmse_follows_the_truth(models, unheard):
    kept = is_sounding(truth := truth_of(unheard))
    truth = np.clip(truth[:, kept], -20, 20)
    ours, prior = (
        np.clip(unmask.local_snr(unheard.noisy, 8000, model).values[:, kept], -20, 20)
        for model in (models["local-snr"], "logmmse")
    )
    assert abs(ours - truth).mean() < 0.7 * abs(np.median(truth, 1, keepdims=True) - truth).mean()
    assert np.corrcoef(prior.ravel(), truth.ravel())[0, 1] > 0.6


@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_a_soft_mask_gives_the_ratio_of_kept_to_removed(rate_hz):
    x = np.random.default_rng(0).standard_normal((2, rate_hz // 2))
    np.testing.assert_allclose(
        unmask.local_snr(x, rate_hz, steady(0.8)), 10 * np.log10(0.64 / 0.36), atol=0.01
    )


@pytest.mark.parametrize("name", ["local-snr", "logmmse", "soft"])
def test_maps_lie_on_the_true_units_however_the_audio_is_cut(models, unheard, name, monkeypatch):
    model = models.get(name, steady(0.3) if name == "soft" else name)
    whole = unmask.local_snr(unheard.noisy, 8000, model)
    true = unmask.ideal_local_snr(unheard.speech, unheard.noise, 8000)
    np.testing.assert_array_equal(whole.times_s, true.times_s)
    np.testing.assert_array_equal(whole.centres_hz, true.centres_hz)
    monkeypatch.setattr(driver, "BLOCK", 5003)
    stereo = np.array([unheard.noisy, -unheard.noisy])
    np.testing.assert_allclose(unmask.local_snr(stereo, 8000, model), whole, atol=0.02)
    for samples, frames in (0, 0), (100, 0), (4000, 30):
        silence = unmask.local_snr(np.zeros(samples), 8000, model).values
        assert silence.shape == (25, frames)
        assert np.all(silence <= -30)


def test_a_binary_mask_is_refused(models, unheard):
    with pytest.raises(unmask.UnmaskError, match=r"binary.*--recipe local-snr"):
        unmask.local_snr(unheard.noisy, 8000, models["dbn"])


def test_sets_share_no_utterance_and_no_noise(speech_folder, noise_file):
    sets, _ = load_material(speech_folder, noise_file, Mixing(12), 0, test=True)
    noise = np.concatenate([one.noise.recordings[0] for one in sets])
    np.testing.assert_array_equal(noise, soundfile.read(noise_file, dtype="float32")[0])
    sentences = [Sentence(noise[:1], f"talker/{n % 10}@{n}", "talker") for n in range(30)]
    files = [{one.name[7] for one in part} for part in split_sentences(sentences, (0.7, 0.8))]
    assert files == [set("0123456"), set("7"), set("89")]
    assert [len(part) for part in split_sentences(sentences[:1] * 20, (0.7, 0.8))] == [14, 2, 4]


def test_both_kinds_of_ams_share_their_bands_and_frames(unheard):
    linear, log = (inputs_of(unheard, kind)[:, 0] for kind in ("linear", "log"))
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    likeness = [np.sum(np.diff(linear) * np.roll(np.diff(log), one, (0, 1))) for one in shifts]
    assert np.argmax(likeness) == 0


@pytest.fixture
def recording(unheard, tmp_path):
    x = resample(np.tile(unheard.noisy, 2), 8000, 16000)[:70000]  # Two blocks of a file.
    soundfile.write(tmp_path / "noisy.wav", x, 16000, "FLOAT")
    return tmp_path / "noisy.wav", x


@pytest.mark.parametrize("suffix", ["npz", "MAT", "csv"])
def test_the_snr_command_writes_the_map_with_its_axes(cli, recording, tmp_path, suffix):
    path, x = recording
    output, expected = tmp_path / f"map.{suffix}", unmask.local_snr(x, 16000, "logmmse")
    assert cli("snr", path, "--model", "logmmse", "-o", output).returncode == 0
    if suffix == "csv":
        header, *rows = csv.reader(output.read_text().splitlines())
        table = np.array(rows, float).T
        centres_hz = [float(name[7:-2]) for name in header[1:]]
        saved = {"snr_db": table[1:], "times_s": table[0], "centres_hz": np.array(centres_hz)}
    else:
        saved = dict(np.load(output)) if suffix == "npz" else loadmat(output, appendmat=False)
    np.testing.assert_allclose(saved["snr_db"], expected, atol=0.01)
    np.testing.assert_allclose(saved["times_s"].ravel(), expected.times_s, atol=1e-5)
    np.testing.assert_allclose(saved["centres_hz"].ravel(), expected.centres_hz)


def test_the_snr_command_needs_no_model(cli, recording, tmp_path):
    assert cli("snr", recording[0], "-o", tmp_path / "map.png").returncode == 0
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_the_features_command_exports_either_kind(cli, recording, tmp_path):
    path, x = recording
    cli("features", path, "--deltas", "-o", tmp_path / "linear.mat")
    cli("features", path, "--deltas", "-o", tmp_path / "linear.csv")
    cli("features", path, "--kind", "log", "--window-ms", 64, "-o", tmp_path / "log.npz")
    cli("features", path, "--kind", "log", "--window-ms", 8, "-o", tmp_path / "log.svg")
    expected = unmask.linear_ams(x, 16000, deltas=True)
    np.testing.assert_allclose(loadmat(tmp_path / "linear.mat")["ams"], expected, atol=1e-5)
    rows = list(csv.DictReader((tmp_path / "linear.csv").read_text().splitlines()))
    column = [float(row["ams_209Hz_375Hz_time_delta"]) for row in rows]
    np.testing.assert_allclose(column, expected[1, 29], atol=1e-5)
    with np.load(tmp_path / "log.npz") as log:
        np.testing.assert_allclose(log["ams"], unmask.ams(x, 16000, 64), rtol=1e-3)
        assert log["modulation_hz"].tolist() == [16, 32, 64, 128, 256, 512, 1024]
    assert "512 Hz modulation" in (tmp_path / "log.svg").read_text("utf-8")


def test_bad_exports_are_refused_and_leave_nothing(cli, recording, tmp_path):
    path = recording[0]
    soundfile.write(short := tmp_path / "short.wav", np.zeros(100), 16000)
    for arguments, message in (
        ((path, "-o", tmp_path / "a.txt"), "end it in .png"),
        ((path, "-o", path, "--overwrite"), "is an input"),
        ((path, "-o", tmp_path / "a.csv", "--kind", "mel"), "'linear', 'log'"),
        ((path, "-o", tmp_path / "a.csv", "--window-ms", 8), "32 ms windows"),
        ((short, "-o", tmp_path / "a.csv"), "too short"),
    ):
        assert message in cli("features", *arguments).stderr
    with pytest.raises(unmask.UnmaskError, match=r"write \.npz"):
        write_units(tmp_path / "a.mat", UnitBlocks([], (25, 15), unmask.MelBank().grid), 30000)
    assert sorted(tmp_path.iterdir()) == [path, short]


def test_a_long_picture_averages_frames_and_keeps_their_times():
    grid = unmask.MelBank().grid
    blocks = np.split(np.tile(grid.times_s(30), (25, 1)), [4, 5, 17], axis=1)
    coarse = _pooled(UnitBlocks(blocks, (25,), grid), 10)
    np.testing.assert_allclose(coarse.values[0], coarse.times_s)


def test_the_error_script_prints_a_row_for_each_model(speech_folder, noise_file, capsys):
    snr_error.main(
        ["logmmse", f"--speech={speech_folder}", f"--noise={noise_file}", "--sentences=1"]
    )
    constant, prior = (float(line.split()[0]) for line in capsys.readouterr().out.splitlines()[1:])
    assert 0 < prior < constant + 3
