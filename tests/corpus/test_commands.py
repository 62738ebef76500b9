import csv
import os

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


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")}


def listed(folder):
    return {row[part] for row in manifest(folder) for part in ("noisy", "speech", "noise")}


@pytest.mark.parametrize("has_record", [True, False])
def test_a_smaller_set_replaces_a_larger_one_and_keeps_the_users_files(tmp_path, mix, has_record):
    out = tmp_path / "out"
    mix("--snr", 0, "--snr", 5)
    if not has_record:  # As version 0.1.0 left it.
        (out / ".unmask-mix.json").unlink()
    (out / "noisy/mine.wav").write_text("mine")
    assert mix("--snr", 0, "--overwrite").returncode == 0
    assert len(listed(out)) == 6
    assert files(out) == listed(out) | {"manifest.csv", "noisy/mine.wav"}

    if not has_record:
        (out / ".unmask-mix.json").unlink()
    (edited := out / min(listed(out))).write_text("edited")
    os.utime(edited, (0, edited.stat().st_mtime + 3600))
    assert edited.name in mix("--overwrite").stderr
    assert edited.read_text() == "edited"


@pytest.mark.parametrize("options", [[], ["--sentences", 3]])
def test_mix_names_bad_recordings_and_carries_on(tmp_path, mix, options):
    folder = tmp_path / "speech/ann"
    soundfile.write(folder / "silent.wav", np.zeros(9000), 16000)
    soundfile.write(folder / "nan.wav", np.full(9000, np.nan), 16000, "FLOAT")
    (folder / "cut.wav").write_bytes((folder / "1.wav").read_bytes()[:30000])
    (folder / "text.wav").write_text("not audio")
    result = mix(*options)
    assert result.returncode == 0
    assert len(manifest(tmp_path / "out")) == (3 if options else 2)
    warnings = [line for line in result.stderr.splitlines() if line.startswith("warning: ")]
    for name in ["text"] if options else ["silent", "nan", "cut", "text"]:
        assert sum(f"{name}.wav" in line for line in warnings) == 1


def test_a_babble_keeps_its_talkers_out_of_later_mixtures(tmp_path, cli, mix, speak):
    speak(tmp_path / "speech/cy/1.wav", 3)
    noise = "-o", tmp_path / "noise.wav", "--duration", 5, "--overwrite"
    speech = "--speech", tmp_path / "speech/cy", "--talkers", 1
    assert cli("noise", "babble", *speech, *noise).returncode == 0
    assert "cy" in mix().stderr
    assert {row["talker"] for row in manifest(tmp_path / "out")} == {"'=bob", "ann"}
    cli("noise", "crackling", *noise)
    table = tmp_path / "noise.talkers.csv"
    assert not table.exists()
    table.write_text("typed by hand")
    assert cli("noise", "babble", *speech, *noise).returncode == 1
    assert table.read_text() == "typed by hand"
