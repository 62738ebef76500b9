import csv

import numpy as np
import pytest
import soundfile

from unmask.corpus.generated import modulated_pink


def test_noise_writes_what_the_library_makes_and_keeps_existing_files(tmp_path, cli):
    path = tmp_path / "new/pink.wav"
    command = "noise", "modulated-pink", "-o", path, "--duration", 2, "--modulation", 4
    assert "imitation" in cli(*command).stdout
    assert "--overwrite" in cli(*command, "--seed", 1).stderr
    np.testing.assert_array_equal(
        soundfile.read(path)[0], modulated_pink(2, 16000, modulation_hz=4)
    )
    assert cli(*command, "--overwrite").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["babble"], "give --speech"), (["crackling", "--talkers", 3], "--talkers is for babble")],
)
def test_noise_explains_missing_and_misplaced_options(tmp_path, cli, arguments, message):
    result = cli("noise", *arguments, "-o", tmp_path / "a.wav")
    assert result.returncode == 1 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_noise_never_replaces_its_speech(tmp_path, cli, speak):
    speak(path := tmp_path / "a.wav")
    result = cli("noise", "speech-modulated", "--speech", tmp_path, "-o", path, "--overwrite")
    assert "is an input" in result.stderr


@pytest.fixture
def mix(tmp_path, cli, speak):
    speak(tmp_path / "speech/ann/1.wav", 2, rate_hz=22050)
    speak(tmp_path / "speech/=bob/1.wav", 9, rate_hz=22050)
    speak(tmp_path / "noise.wav", 5)
    inputs = "--speech", tmp_path / "speech", "--noise", tmp_path / "noise.wav"
    return lambda *options, output="out": cli("mix", *inputs, "-o", tmp_path / output, *options)


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_mix_writes_stems_that_agree_with_the_manifest(tmp_path, mix):
    assert mix("--snr", -30, "--snr", 2.5).returncode == 0
    rows = manifest(tmp_path / "out")
    assert [row["talker"] for row in rows] == ["'=bob", "'=bob", "ann", "ann"]
    assert rows[3]["noisy"] == "noisy/0002_1_+2.5dB.wav"
    assert [float(row["gain_db"]) < 0 for row in rows] == [True, False, True, False]
    for row, seconds in zip(rows, (9, 9, 2, 2), strict=True):
        noisy, speech, noise = (
            soundfile.read(tmp_path / "out" / row[part])[0] for part in ("noisy", "speech", "noise")
        )
        extent = slice(int(row["speech_start"]), int(row["speech_stop"]))
        snr_db = 10 * np.log10(np.sum(speech[extent] ** 2) / np.sum(noise[extent] ** 2))
        assert snr_db == pytest.approx(float(row["snr_db"]), abs=0.001)
        assert len(speech[extent]) == seconds * 22050
        assert abs(noisy).max() < 1
        np.testing.assert_allclose(speech + noise, noisy, atol=1e-6)


def test_mix_draws_sentences_at_another_rate(tmp_path, mix):
    mix("--sentences", 3, "--rate", 8000)
    infos = [soundfile.info(tmp_path / "out" / row["noisy"]) for row in manifest(tmp_path / "out")]
    assert [(info.samplerate, info.duration <= 6.5) for info in infos] == [(8000, True)] * 3


def test_mix_refuses_before_it_writes(tmp_path, mix):
    assert "inside the input" in mix(output="speech/mixed").stderr
    assert "inside the input" in mix("--overwrite", output=".").stderr
    assert "SNR is 500" in mix("--snr", 0, "--snr", 500).stderr
    assert not (tmp_path / "out").exists()
    mix()
    (tmp_path / "out/manifest.csv").unlink()
    assert "--overwrite" in mix().stderr
    assert mix("--overwrite").returncode == 0
