import csv
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmask
from unmask.audio.reading import read_mono
from unmask.core.progress import silent
from unmask.corpus.babble import write_talkers
from unmask.metrics.classification import fixed_mask_hit_fa
from unmask.studies import conditions as machinery
from unmask.studies.trial import trials
from unmask.studies.window_duration.design import PAPER, Design
from unmask.studies.window_duration.experiment import conditions
from unmask.studies.window_duration.material import gather
from unmask.studies.window_duration.methods import methods
from unmask.studies.window_duration.scores import FIXED_HIT_FA
from unmask.training import may2015, multiscale
from unmask.training.analysed_mixture import Analysis

SIZES = {
    "sentences": 1,
    "later_sentences": 1,
    "test_sentences": 2,
    "snrs_db": [0],
    "windows_ms": [32, 64],
}
TINY = Design(**SIZES)
NOISES = ["modulated-pink"]


@pytest.fixture(scope="module")
def timit(tmp_path_factory):
    """TIMIT's layout and format: SPHERE files named .WAV, with transcripts beside them."""
    root = tmp_path_factory.mktemp("corpus") / "TIMIT"
    files = sorted((Path(unmask.__file__).parent / "demo/speech/train").iterdir())
    for index, file in enumerate(files[:8]):
        talker = root / ("TRAIN" if index < 6 else "TEST") / "DR1" / f"FABC{index // 2}"
        talker.mkdir(parents=True, exist_ok=True)
        samples = read_mono(file, 16000)[:24000]
        soundfile.write(talker / f"SX{index}.WAV", samples, 16000, format="NIST")
        (talker / f"SX{index}.TXT").write_text("0 24000 A sentence.")
    return root


@pytest.fixture(scope="module")
def material(timit):
    return gather(timit, None, NOISES, TINY, silent)


@pytest.fixture(scope="module")
def finished(timit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    unmask.window_duration_study(timit, folder, noises=NOISES, workers=1, **SIZES)
    return folder


def table(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def talkers(sentences):
    return {sentence.talker for sentence in sentences}


def test_sentence_counts_are_those_of_table_1():
    counts = [PAPER.paper(ms).gmm_sentences for ms in PAPER.windows_ms]
    assert counts == [120, 120, 120, 120, 240, 480, 960]


def test_it_writes_rows_figures_settings_and_a_report(finished):
    rows = table(finished)
    cells = {(system, ms) for system in ("ibm", "gmm", "gmm-svm") for ms in ("32", "64")}
    cells |= {("multiscale", "16"), ("logmmse", "32")}
    cells |= {("irm", "16"), ("one-window", "16"), ("one-window", "32")}
    assert sorted((row["system"], row["window_ms"]) for row in rows) == sorted([*cells] * 2)
    assert {row["noise"] for row in rows} == {"modulated pink (imitation)"}
    assert all(float(row["stoi_gain"]) > 0.05 for row in rows if row["system"] == "ibm")
    assert len([*finished.glob("figure-?.png"), *finished.glob("figure-?.pdf")]) == 6
    assert json.loads((finished / "settings.json").read_text())["settings"]["seed"] == 0
    page = (finished / "report.html").read_text("utf-8")
    assert page.count("data:image/png") == 4 and "Not tested" in page
    methods = (finished / "methods.txt").read_text("utf-8")
    for fact in "seed 0", np.__version__, "of 1 talker. No talker was in both", "at most 20,000":
        assert fact in methods


def test_its_rows_are_what_training_and_evaluating_one_model_gives(finished, material):
    (noise,) = material.noises
    given = material.training[:3], noise.first_half()
    mixed = [trial for _, trial in trials(material.test, noise.second_half(), [0.0], 0)]
    ideals = [
        unmask.ideal_binary_mask(one.mixture.speech, one.mixture.noise, 16000) for one in mixed
    ]
    mixtures = may2015.mixture_sets(*given, TINY.paper(32), 0)
    analyses = [Analysis(mixture) for each in mixtures for mixture in each]
    one_window = multiscale.Settings(windows_ms=(32,), snrs_db=(0,), sentences=1)
    for system, model in {
        "gmm-svm": may2015.fit(*given, TINY.paper(32)),
        "one-window": multiscale.fit_analyses(analyses, one_window, 0),
    }.items():
        rows = [r for r in table(finished) if (r["system"], r["window_ms"]) == (system, "32")]
        for row, trial, fixed in zip(rows, mixed, fixed_mask_hit_fa(ideals), strict=True):
            for measure, score in (trial.score_model(model) | {FIXED_HIT_FA: fixed}).items():
                assert float(row[measure]) == pytest.approx(score, abs=1e-4)


def test_a_killed_study_leaves_no_worker_and_resumes(finished, timit, tmp_path):
    script = f"""
import sys, time, unmask

def stalled(items, description, total):
    for item in items:
        yield item
        if description == "Conditions":
            print(flush=True)
            time.sleep(600)

unmask.window_duration_study(*sys.argv[1:], noises={NOISES}, workers=2, progress=stalled, **{SIZES})
"""
    command = [sys.executable, "-c", script, timit, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as study:
        study.stdout.readline()
        study.kill()
        study.communicate(timeout=60)  # The pipe stays open while any worker lives.
    (kept,) = (tmp_path / "conditions").iterdir()
    written = kept.stat().st_mtime_ns
    unmask.window_duration_study(timit, tmp_path, noises=NOISES, workers=1, **SIZES)
    assert kept.stat().st_mtime_ns == written
    assert (tmp_path / "results.csv").read_bytes() == (finished / "results.csv").read_bytes()


def test_another_seed_does_not_replace_a_finished_study(finished, timit):
    with pytest.raises(unmask.UnmaskError, match="already exists"):
        unmask.window_duration_study(timit, finished, noises=NOISES, seed=1, **SIZES)
    with pytest.raises(unmask.UnmaskError, match="no option window_ms"):
        unmask.window_duration_study(timit, finished, window_ms=32)


def rerun(material, folder, **where):
    listed = {folder / f"{n}.npz": one for n, one in enumerate(conditions(material, TINY))}
    rows = [row for result in machinery.run_conditions(listed, **where) for row in result.rows]
    return sorted([str(value) for value in row.values()] for row in rows)


def test_two_workers_give_the_same_results(finished, material, tmp_path):
    assert rerun(material, tmp_path, workers=2) == sorted([*r.values()] for r in table(finished))


def test_a_dask_cluster_gives_the_same_results(finished, material, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        rows = rerun(material, tmp_path, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 2
    assert rows == sorted([*row.values()] for row in table(finished))


def test_a_scheduler_that_does_not_answer_is_named(material, tmp_path, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(machinery, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf, pytest.raises(unmask.UnmaskError, match="no Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        rerun(material, tmp_path, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_talkers_stay_apart_however_the_speech_is_given(material, timit, tmp_path):
    assert talkers(material.test) == {"FABC3"} and "FABC3" not in talkers(material.training)
    renamed = shutil.copytree(timit / "TRAIN/DR1/FABC0", tmp_path / "copy/someone").parent
    namesake = shutil.copytree(timit / "TEST/DR1/FABC3", tmp_path / "other/fabc1").parent
    for speech, test, left_out in [
        (timit, timit / "TEST", {"FABC3"}),
        (timit / "TRAIN", renamed, {"FABC0"}),
        (timit / "TRAIN", namesake, {"FABC1"}),
        (timit / "TRAIN", None, set()),
    ]:
        found = gather(speech, test, NOISES, TINY, silent)
        assert not talkers(found.training) & (talkers(found.test) | left_out)
    with pytest.raises(unmask.UnmaskError, match="also in the test speech"):
        gather(timit / "TRAIN", timit / "TRAIN", NOISES, TINY, silent)


def test_unheard_talkers_are_claimed_only_if_they_are_known(timit, noise_file):
    hiss = read_mono(noise_file, 16000), 16000
    arrays = [(read_mono(path, 16000), 16000) for path in sorted(timit.rglob("*.WAV"))]
    found = gather(arrays, None, [hiss, hiss], TINY, silent)
    assert [noise.name for noise in found.noises] == ["array-1", "array-2"]
    assert any("are not known" in note for note in found.notes)
    assert "No talker" not in methods(found, TINY)


def test_no_talker_of_a_babble_is_a_target(timit, noise_file, tmp_path, monkeypatch):
    write_talkers(recorded := Path(shutil.copy(noise_file, tmp_path)), {"": "FABC0"})
    assert talkers(gather(timit, None, recorded, TINY, silent).training) == {"FABC1", "FABC2"}
    with pytest.raises(unmask.UnmaskError, match="8 talkers of its own"):
        gather(timit, None, "babble", TINY, silent)
    monkeypatch.setattr("unmask.studies.window_duration.material.BABBLE_TALKERS", 1)
    voices = []

    def generated(kind, *_, speech, seed):
        voices.extend(speech)
        return unmask.load_noise(noise_file, 16000)

    monkeypatch.setattr("unmask.studies.window_duration.material.generate_noise", generated)
    found = gather(timit, None, "babble", TINY, silent)
    assert voices and not talkers(voices) & talkers([*found.training, *found.test])


def test_a_masker_that_would_give_wrong_numbers_is_refused(timit, noise_file):
    hiss = read_mono(noise_file, 16000)
    with pytest.raises(unmask.UnmaskError, match="no sound above 4000 Hz"):
        gather(timit, None, (read_mono(noise_file, 8000), 8000), TINY, silent)
    sentence = read_mono(next(timit.glob("TEST/*/*/*.WAV")), 16000)
    hiss[: len(sentence)] += sentence * hiss.std() / sentence.std()
    with pytest.raises(unmask.UnmaskError, match="holds the target sentence FABC3"):
        gather(timit, None, (hiss, 16000), TINY, silent)


def test_the_default_noises_are_labelled_as_imitations(timit, monkeypatch):
    monkeypatch.setattr("unmask.studies.window_duration.material.GENERATED_S", 2)
    names = [noise.name for noise in gather(timit, None, [], TINY, silent).noises]
    assert len(set(names)) == 4 and all("imitation" in name for name in names)


def test_too_little_speech_or_noise_is_refused_with_the_amount(cli, timit, tmp_path):
    command = "study", "window-duration", "--speech", timit, "-o", tmp_path / "out"
    assert "980 sentences (about 65.3 minutes)" in cli(*command).stderr
    assert "needs 126 sentences" in cli(*command, "--quick").stderr
    soundfile.write(tmp_path / "short.wav", np.random.default_rng(0).random(16000), 16000)
    refused = cli(*command, "--noise", tmp_path / "short.wav")
    assert refused.returncode == 1 and "lasts 1.0 s" in refused.stderr and "13 s" in refused.stderr
    assert not (tmp_path / "out").exists()
