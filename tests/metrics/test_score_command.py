import json

import numpy as np
import pytest

from unmask import stoi
from unmask.audio.resampling import resample
from unmask.audio.writing import write


@pytest.fixture
def save(tmp_path):
    def save(name, x, rate_hz=16000):
        write(tmp_path / name, x, rate_hz)
        return tmp_path / name

    return save


def strict_json(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_two_files(cli, save, pair):
    clean, noisy = save("clean.wav", pair[0]), save("noisy.wav", pair[1])
    assert strict_json(cli("score", clean, noisy, "--json"))["stoi"] == stoi(*pair, 16000)
    assert f"{stoi(*pair, 16000):.4f}" in cli("score", clean, noisy).stdout
    assert strict_json(cli("score", clean, clean, "--json"))["si_sdr_db"] == 150


def test_another_rate_and_stereo_give_the_same_score(cli, save, pair):
    stereo = resample(np.stack([pair[1]] * 2), 16000, 44100)[:, :-2]
    result = cli("score", save("a.wav", pair[0]), save("b.flac", stereo, 44100), "--json")
    assert strict_json(result)["stoi"] == pytest.approx(stoi(*pair, 16000), abs=1e-3)
    assert "16000 Hz" in result.stderr


def test_alignment_reports_the_lag(cli, save, pair):
    paths = save("clean.wav", pair[0]), save("late.wav", np.pad(pair[1], (160, 0)))
    refused = cli("score", *paths)
    assert refused.returncode == 1
    assert "late.wav" in refused.stderr
    assert strict_json(cli("score", *paths, "--align", "--json"))["lag_ms"] == 10
    assert "10.00" in cli("score", *paths, "--align").stdout


def test_folders_pair_by_name_and_leave_out_what_is_missing(cli, save, pair, tmp_path):
    clean, noisy = pair
    for name in "x/One.WAV", "y/one.wav", "alone.wav", "broken.wav", "twin.wav", "twin.flac":
        save(f"clean/{name}", clean)
    save("clean/short.wav", clean[8000:12000])
    save("out/short.wav", noisy[8000:12000])
    save("out/X/one.flac", noisy)
    save("out/y/one.wav", clean)
    save("out/extra.wav", noisy)
    save("out/TWIN.wav", noisy)
    (tmp_path / "out/broken.wav").write_text("not audio")
    result = cli("score", tmp_path / "clean", tmp_path / "out", "--json")
    report = strict_json(result)
    assert report["stoi"] == pytest.approx((1 + stoi(*pair, 16000)) / 2, abs=1e-5)
    missing = {row["file"] for row in report["files"] if row["stoi"] is None}
    assert missing == {"alone.wav", "broken.wav", "extra.wav", "short.wav", "TWIN.wav"}
    assert all(name in result.stderr for name in missing)
    table = cli("score", tmp_path / "clean", tmp_path / "out", "--align").stdout
    assert "mean of 2 file(s); 5 missing" in table


def test_an_output_folder_may_lie_inside_the_clean_one(cli, save, pair, tmp_path):
    save("a.wav", pair[0])
    save("out/a.wav", pair[1])
    report = strict_json(cli("score", tmp_path, tmp_path / "out", "--json"))
    assert (report["scored"], report["missing"]) == (1, 0)


@pytest.mark.parametrize(
    ("other", "message"),
    [("b", "namesake"), ("b/2.wav", "is a folder"), ("c", "no pair"), ("d", "does not exist")],
)
def test_nothing_to_score_is_an_error(cli, save, pair, tmp_path, other, message):
    save("a/1.wav", pair[0])
    save("b/2.wav", pair[1])
    save("c/1.wav", pair[1][:100])
    result = cli("score", tmp_path / "a", tmp_path / other)
    assert result.returncode == 1
    assert message in result.stderr


def test_each_mean_has_its_own_count(cli, save, pair, tmp_path):
    for name, gain in ("a.wav", 1), ("b.wav", 0), ("c.wav", 0):
        save(f"clean/{name}", pair[0])
        save(f"out/{name}", gain * pair[1])
    folders = tmp_path / "clean", tmp_path / "out"
    counts = strict_json(cli("score", *folders, "--json"))["counts"]
    assert counts == {"stoi": 3, "estoi": 3, "si_sdr_db": 1}
    assert cli("score", *folders).stdout.splitlines()[-1].split()[:3] == ["3", "3", "1"]


def test_a_cut_file_is_named_as_such(cli, save, pair):
    clean, cut = save("clean.wav", pair[0]), save("cut.ogg", pair[1])
    cut.write_bytes(cut.read_bytes()[:-3000])
    assert "cut short" in cli("score", clean, cut).stderr
    assert "cut short" in strict_json(cli("score", clean, cut, "--align", "--json"))["notes"][0]


def test_folders_hold_videos_too(cli, save, pair, tmp_path):
    save("clean/call.mkv", pair[0]), save("out/call.flac", pair[1])
    save("clean/a.wav", pair[0]), save("out/a.wav", pair[1])
    report = strict_json(cli("score", tmp_path / "clean", tmp_path / "out", "--json"))
    assert (report["scored"], report["missing"]) == (2, 0)
