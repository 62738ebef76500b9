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
from unmask.audio.writing import write
from unmask.corpus.speech import Utterance, fingerprint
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


def test_the_command_writes_tables_and_keeps_earlier_ones(cli, data, tmp_path):
    model = unmask.train(
        "may2015", SPEECH / "train", data[1], sentences=3, components=1, gmm_only=True
    )
    unmask.save_model(model, tmp_path / "model.unmask")
    arguments = ["evaluate", "--model", tmp_path / "model.unmask", "--sentences", 2]
    arguments += ["--speech", data[0], "--noise", data[1], "-o"]
    done = cli(*arguments, tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "over 2 sentence(s) of 2 talker(s)" in done.stdout
    rows, summary = (
        list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))
        for name in ("results.csv", "summary.csv")
    )
    assert len(rows) == 6
    assert {"sentence", "talker", "noise", "snr_db", "stoi_gain", "hit", "fa"} <= rows[0].keys()
    assert (summary[-1]["snr_db"], summary[-1]["measure"]) == ("all", "hit_fa")
    assert float(summary[-1]["mean"]) == pytest.approx(np.mean([float(r["hit_fa"]) for r in rows]))
    assert "--overwrite" in cli(*arguments, tmp_path / "out").stderr
    assert "is a file" in cli(*arguments, data[1]).stderr
    assert cli(*arguments, tmp_path / "out", "--overwrite", "--snr", -3).returncode == 0
