import csv
import shutil
from dataclasses import replace
from importlib.resources import files
from math import isnan

import numpy as np
import pystoi
import pytest
from scipy import stats

import unmask
from unmask.audio.reading import find_audio, read_mono
from unmask.audio.resampling import resample
from unmask.audio.writing import write
from unmask.corpus.speech import Utterance, find_speech
from unmask.corpus.talkers import speech_record
from unmask.corpus.utterance import fingerprint
from unmask.models.record import noise_fingerprints
from unmask.studies.trial import Trial

SPEECH = files("unmask") / "demo" / "speech"


def model_of(function, floor=0.1):
    units = unmask.GammatoneSynthesis()
    return unmask.Model(unmask.LogAms(units.bank, 32), unmask.Framewise(function), units, floor)


KEEP_ALL = model_of(lambda features: np.ones_like(features[:, 0]))
KEEP_LOUD = model_of(lambda features: (features[:, 0] > 1.1).astype(np.float32))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Two talkers with two files each, and a noise."""
    root = tmp_path_factory.mktemp("data")
    for path in find_audio(SPEECH / "test")[:4]:
        write(root / "speech" / path.stem[3:] / f"{path.stem}.wav", read_mono(path, 16000), 16000)
    write(root / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 200_000), 16000)
    return root / "speech", root / "hiss.wav"


@pytest.fixture(scope="module")
def result(data):
    return unmask.evaluate(KEEP_LOUD, *data, sentences=3)


def test_a_trial_scores_what_enhance_gives_without_the_margins(data):
    speech = read_mono(find_audio(data[0])[0], 16000)
    mixture = unmask.mix(speech, read_mono(data[1], 16000), 16000, 0)
    scores = Trial(mixture).score_model(KEEP_LOUD)
    enhanced = unmask.enhance(mixture.noisy, 16000, model=KEEP_LOUD)
    before, after = (pystoi.stoi(speech, x[4000:-4000], 16000) for x in (mixture.noisy, enhanced))
    assert scores["stoi_noisy"] == pytest.approx(before, abs=1e-5)
    assert scores["stoi_gain"] == pytest.approx(after - before, abs=1e-5)
    assert scores["hit_fa"] > 10


def test_a_model_that_keeps_everything_gains_nothing(data):
    (row,) = unmask.evaluate(KEEP_ALL, *data, sentences=1, snrs_db=[0]).rows
    assert (row["hit"], row["fa"], row["hit_fa"]) == (100, 100, 0)
    assert row["stoi_gain"] == pytest.approx(0, abs=2e-3)


def test_every_model_meets_the_same_mixtures(data, result):
    assert [row["snr_db"] for row in result.rows] == [-5, 0, 5] * 3
    other = unmask.evaluate(KEEP_ALL, *data, sentences=2, snrs_db=[0]).rows
    assert [row["stoi_noisy"] for row in other] == [row["stoi_noisy"] for row in result.rows[1:6:3]]


def test_intervals_are_over_sentences_not_mixtures(result):
    gains = np.reshape([row["stoi_gain"] for row in result.rows], (3, 3))
    for snr_db, values in (None, gains.mean(axis=1)), (5, gains[:, 2]):
        expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
        assert result.interval("stoi_gain", snr_db) == pytest.approx(expected)


def test_only_the_second_half_of_the_noise_is_used(data, result, tmp_path):
    noise = read_mono(data[1], 16000)
    noise[:100_000] = np.sin(np.arange(100_000))
    write(tmp_path / "hiss.wav", noise, 16000)
    changed = unmask.evaluate(KEEP_LOUD, data[0], tmp_path / "hiss.wav", sentences=3)
    assert changed.rows == result.rows


def test_one_training_file_rules_out_its_talker_under_any_name(data, tmp_path):
    heard = find_audio(data[0] / "john")[0]
    model = replace(KEEP_ALL, training={"speech": {fingerprint(Utterance(heard, "x")): "x"}})
    result = unmask.evaluate(model, *data, snrs_db=[0])
    assert {row["talker"] for row in result.rows} == {"ljspeech"}
    assert "john" in result.notes[0]
    assert f"only {len(result.rows)} of the 60" in result.notes[-1]
    shutil.copy(heard, tmp_path / "renamed.wav")
    with pytest.raises(unmask.UnmaskError, match="trained on every talker"):
        unmask.evaluate(model, tmp_path, data[1])


def test_noise_that_the_model_has_heard_whole_is_named(data):
    def notes(**training):
        model = replace(KEEP_ALL, training=training)
        return unmask.evaluate(model, *data, sentences=1, snrs_db=[0]).notes

    whole = {"part": "whole", "recordings": noise_fingerprints(data[1])}
    half = whole | {"part": "first half"}
    assert "flatter" in notes(noise=whole)[0]
    assert "flatter" in notes(noise=half, adapted_from={"noise": whole})[0]
    assert notes(noise=half) == notes(noise=whole | {"recordings": ["another"]}) == ()


def test_undefined_scores_are_missing_and_named(data):
    mute = model_of(lambda features: np.zeros_like(features[:, 0]), floor=0)
    result = unmask.evaluate(mute, *data, sentences=1, snrs_db=[-100])
    assert isnan(result.interval("hit_fa").mean)
    assert result.rows[0]["stoi_enhanced"] == 0
    assert [note.split()[0] for note in result.notes] == ["HIT-FA", "SI-SDR"]
    assert {row["sentences"] for row in result.summary()} == {0, 1}


def test_the_command_writes_tables_and_keeps_earlier_ones(cli, data, tmp_path):
    model = unmask.train(
        "may2015", SPEECH / "train", data[1], sentences=3, components=1, gmm_only=True
    )
    unmask.save_model(model, tmp_path / "model.unmask")
    arguments = ["evaluate", "--model", tmp_path / "model.unmask", "--sentences", 2]
    arguments += ["--speech", data[0], "--noise", data[1], "-o"]
    done = cli(*arguments, tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "over 2 sentence(s)" in done.stdout
    rows, summary = (
        list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))
        for name in ("results.csv", "summary.csv")
    )
    assert len(rows) == 6
    assert {"sentence", "talker", "noise", "snr_db", "stoi_gain", "hit", "fa"} <= rows[0].keys()
    assert (summary[-2]["snr_db"], summary[-2]["measure"]) == ("all", "hit_fa")
    assert float(summary[-2]["mean"]) == pytest.approx(np.mean([float(r["hit_fa"]) for r in rows]))
    assert "--overwrite" in cli(*arguments, tmp_path / "out").stderr
    assert "is a file" in cli(*arguments, data[1]).stderr
    more = "--overwrite", "--snr", -3, "--model", "logmmse", "--noise", data[1]
    done = cli(*arguments, tmp_path / "out", *more)
    assert "logmmse minus model, paired" in done.stdout
    assert "hiss-2" in (tmp_path / "out/differences.csv").read_text()
    assert (tmp_path / "out/comparison.png").read_bytes().startswith(b"\x89PNG")
    assert "at -3 dB SNR" in (tmp_path / "out/methods.txt").read_text()
    (tmp_path / "out/methods.txt").write_text("As I put it in my paper")
    assert "has changed" in cli(*arguments, tmp_path / "out", "--overwrite").stderr


def test_arrays_give_what_their_files_give(data):
    file = find_audio(data[0])[0]
    pairs = [(read_mono(path, 16000), 16000) for path in (file, data[1])]
    on_disk, in_memory = (
        unmask.evaluate(KEEP_LOUD, *one).summary() for one in ((file, data[1]), pairs)
    )
    np.testing.assert_equal([row["mean"] for row in on_disk], [row["mean"] for row in in_memory])


def test_a_function_scores_as_the_model_that_it_wraps_whatever_its_delay(data):
    def wrapped(x, rate_hz):
        x[:] = unmask.enhance(x, rate_hz, "logmmse")
        return x

    def late(x, rate_hz):
        return np.pad(wrapped(x, rate_hz).astype(float), (160, 0))

    result = unmask.evaluate([wrapped, late, "logmmse"], *data, sentences=2, snrs_db=0)
    for name in "wrapped", "late":
        assert result.difference("si_sdr_gain_db", name, "logmmse") == (0, 0, 0)
        assert isnan(result.interval("hit_fa", model=name).mean)
    assert result.notes == ("late delays the sound by 10 ms, which was removed",)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, rate_hz: x[::2], "same length and rate"),
        (lambda x, rate_hz: None, "output of function must be an array"),
        (lambda x, rate_hz: (x, rate_hz), "output of function must be an array"),
        (lambda x, rate_hz: x * np.nan, "NaN"),
        (lambda x, rate_hz: np.roll(x, 8000), "delays the sound by 500 ms"),
        (np.zeros(3), "not a ndarray"),
    ],
)
def test_a_function_that_returns_no_fit_audio_is_explained(data, function, message):
    with pytest.raises(unmask.UnmaskError, match=message):
        unmask.evaluate(function, *data, sentences=1)


def test_differences_are_paired_by_noise_and_snr(data):
    noises = {"hiss": data[1], "pink": unmask.generate_noise("modulated-pink", 12, 16000)}
    models = {"all": KEEP_ALL, "loud": KEEP_LOUD}
    result = unmask.evaluate(models, data[0], noises, sentences=3, snrs_db=[0, 5])
    table = pytest.importorskip("pandas").DataFrame(result.differences())
    table = table[table.measure == "estoi_gain"].set_index(["noise", "snr_db"])
    frame = result.to_pandas()
    for noise, snr_db, rows in (
        ("pink", 5, frame.query("noise == 'pink' and snr_db == 5")),
        ("all", "all", frame),
    ):
        gains = rows.pivot_table("estoi_gain", "sentence", "model")
        expected = stats.ttest_rel(gains["loud"], gains["all"]).confidence_interval()
        found = table.loc[noise, snr_db]
        assert (found.model, found.baseline, found.sentences) == ("loud", "all", 3)
        assert (found.low, found.high) == pytest.approx(expected)
    with pytest.raises(unmask.UnmaskError, match="several models"):
        result.interval("stoi_gain")
    with pytest.raises(unmask.UnmaskError, match="no SNR 3"):
        result.interval("stoi_gain", 3, model="all")


def test_hit_fa_stands_beside_that_of_a_mask_that_hears_nothing(data, result):
    def low_bands(features):
        return np.ones_like(features[:, 0]) * (np.arange(31) < 12)[:, None]

    deaf = unmask.evaluate(model_of(low_bands), *data, sentences=3)
    for snr_db in -5, 0, 5:
        fixed = result.interval("hit_fa_fixed", snr_db).mean
        assert 20 < deaf.interval("hit_fa", snr_db).mean <= fixed < 100


@pytest.mark.parametrize("saved_hz", [8000, 16000])
@pytest.mark.parametrize("narrow", ["speech", "noise"])
def test_speech_and_noise_are_compared_in_the_band_that_both_have(data, narrow, saved_hz):
    paths = {"speech": find_audio(data[0])[0], "noise": data[1]}
    both = {name: (read_mono(path, 8000), 8000) for name, path in paths.items()}
    one = paths | {narrow: (resample(both[narrow][0], 8000, saved_hz), saved_hz)}
    found, expected = (unmask.evaluate(KEEP_LOUD, **x, snrs_db=0, sentences=1) for x in (one, both))
    for column, tolerance in ("hit_fa", 2), ("stoi_noisy", 0.005):
        assert found.rows[0][column] == pytest.approx(expected.rows[0][column], abs=tolerance)
    assert narrow in found.notes[0]
    assert "nothing above 4000 Hz" in found.methods


def test_a_talker_whose_sentences_are_in_the_noise_is_left_out(data):
    def babble(folder):
        sentences = [np.resize(read_mono(path, 16000), 160_000) for path in find_audio(folder)]
        return sum(sentences) + read_mono(data[1], 16000)[:160_000], 16000

    result = unmask.evaluate(KEEP_ALL, data[0], babble(data[0] / "john"), snrs_db=0)
    assert {row["talker"] for row in result.rows} == {"ljspeech"}
    with pytest.raises(unmask.UnmaskError, match="speak in the noise: john, ljspeech"):
        unmask.evaluate(KEEP_ALL, data[0], babble(data[0]))


def test_a_hum_in_both_is_not_taken_for_a_shared_talker(data):
    hum = sum(np.sin(np.arange(160_000) * np.pi * k / 160) / k for k in range(1, 20))
    speech = read_mono(find_audio(data[0])[0], 16000)
    pairs = (speech + 0.01 * hum[: len(speech)], 16000), (hum, 16000)
    assert unmask.evaluate(KEEP_ALL, *pairs, sentences=1, snrs_db=0).rows


def test_unheard_talkers_are_claimed_only_where_they_are_known(data, tmp_path):
    for index, path in enumerate(find_audio(data[0])):
        shutil.copy(path, tmp_path / f"{84 + index // 2}-1-000{index}.wav")
    for folder, is_known in (tmp_path, True), (data[0], False):
        model = replace(KEEP_ALL, training={"speech": speech_record(find_speech(folder)[:1])})
        result = unmask.evaluate(model, folder, data[1], snrs_db=0)
        assert {row["talker"] for row in result.rows} == {"85" if is_known else "ljspeech"}
        assert ("No test talker" in result.methods) == is_known
        assert ("are not known" in result.methods) != is_known


def test_a_registered_measure_gets_every_column(data):
    @unmask.register_measure("level_db")
    def level_db(clean, processed, rate_hz):
        return 20 * np.log10(processed.std())

    @unmask.register_measure("never")
    def never(clean, processed, rate_hz):
        raise unmask.UnmaskError("it needs a minute")

    result = unmask.evaluate(lambda x, rate_hz: x / 10, *data, sentences=1)
    assert result.interval("level_gain_db").mean == pytest.approx(-20)
    assert result.notes[0] == "never is undefined: it needs a minute"
    with pytest.raises(unmask.UnmaskError, match="already"):
        unmask.register_measure("STOI")
