import csv
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import soundfile
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import silhouette_score

import unmask
from unmask.analysis import tsne
from unmask.estimators.dbn import Schedule
from unmask.studies.snr_separability import design, material
from unmask.studies.snr_separability.classifiers import _gmm

pytest.importorskip("openTSNE")

POINTS = np.random.default_rng(0).standard_normal((200, 5))
HALVES = np.repeat(["noise", "speech"], 100)


def test_separate_classes_are_apart_on_the_map_and_in_the_number():
    points = POINTS + 5 * (HALVES == "speech")[:, None]
    result = unmask.separability(points, HALVES, samples=120, perplexity=10)
    assert result.points.shape == (120, 2)
    np.testing.assert_array_equal(result.labels, HALVES[result.rows])
    assert result.accuracy == 1
    assert silhouette_score(result.points, result.labels) > 0.5
    assert "Held-out balanced accuracy\n100%" in result.figure().axes[0].get_title()


@pytest.mark.parametrize("with_groups", [True, False])
def test_overlapping_frames_do_not_flatter_the_number(with_groups):
    groups = np.repeat(np.arange(100), 20)
    points = POINTS[groups] + 1e-3 * np.random.default_rng(1).standard_normal((2000, 5))
    accuracy, chance = tsne.held_out_accuracy(points, groups % 2, groups if with_groups else None)
    assert chance == 0.5
    assert accuracy < 0.65


def test_unequal_classes_do_not_flatter_the_number_or_hide_a_rare_class():
    rng = np.random.default_rng(0)
    labels, points = rng.random(3000) < 0.1, rng.standard_normal((3000, 1))
    assert tsne.held_out_accuracy(points, labels, None) == pytest.approx((0.5, 0.5), abs=0.04)
    # The best boundary between Gaussians two deviations apart gets 84 % of each class right.
    accuracy, _ = tsne.held_out_accuracy(points + 2 * labels[:, None], labels, None)
    assert accuracy == pytest.approx(0.84, abs=0.04)


@pytest.mark.parametrize(
    ("points", "labels", "message"),
    [
        (np.ones((200, 5)), HALVES, "200 of the 200 points are identical"),
        (POINTS * (HALVES == "noise")[:, None], HALVES, "100 of the 200 points are identical"),
        (POINTS[::10], HALVES[::10], "20 points are too few"),
        (POINTS[:0], HALVES[:0], "0 points are too few"),
        (POINTS, np.zeros(200), "the other class is empty"),
        (POINTS, np.arange(200) == 0, "class True is all but empty"),
        (POINTS, POINTS[:, 0], "a few classes"),
        (POINTS.T, HALVES, r"give \(rows, dimensions\)"),
        (POINTS * np.nan, HALVES, "NaN"),
    ],
)
def test_what_cannot_be_mapped_is_explained(points, labels, message):
    with pytest.raises(unmask.UnmaskError, match=message):
        unmask.separability(points, labels)


def test_four_single_gaussians_decide_as_quadratic_discriminants():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 400, p=[0.2, 0.2, 0.3, 0.3])
    x = (rng.standard_normal((4, 400)) * (1 + labels / 3) + labels).astype(np.float32)
    expected = QuadraticDiscriminantAnalysis().fit(x.T, labels).predict(x.T)
    assert np.mean(_gmm(x, labels, x, 4, rng) == expected) > 0.98


def test_a_tiny_study_writes_everything(cli, speech_folder, noise_file, tmp_path, monkeypatch):
    tiny = Schedule((8, 8), 1, 8, 0.05)
    small = {"sentences": 10, "frames": 384, "mixtures": 1, "schedule": tiny, "larger": tiny}
    small |= {"all_bands": replace(tiny, layout="all-bands"), "map_samples": 100}
    monkeypatch.setattr("unmask.studies.snr_separability.run.QUICK_SEPARABILITY", small)
    monkeypatch.setattr("unmask.training.local_snr.POOL_SENTENCES", 6)
    inputs = "--speech", speech_folder, "--noise", noise_file, "--rate-hz", 8000, "-j", 1
    done = cli("study", "separability", *inputs, "--quick", "--band", 9, "-o", tmp_path)
    assert done.returncode == 0, done.stderr

    def table(name):
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    rows = table("results.csv")
    columns = "band", "features", "classifier", "classes", "thresholds"
    assert sorted(tuple(row[name] for name in columns) for row in rows) == sorted(
        (str(band), features, classifier, str(task[0]), task[1])
        for band, features, classifier, task in product(
            range(1, 26), design.FEATURES, design.CLASSIFIERS, design.TASKS
        )
    )
    halves = [row for row in rows if (row["classes"], row["thresholds"]) == ("2", "balanced")]
    means = {
        name: np.mean(
            [float(row["balanced_accuracy"]) for row in halves if row["classifier"] == name]
        )
        for name in design.CLASSIFIERS
    }
    shuffled = means.pop("shuffled")
    assert shuffled == pytest.approx(0.5, abs=0.05)  # Two test sentences make chance rough.
    assert min(means.values()) > max(shuffled, 0.5) + 0.02
    low, _, high, _ = (float(row["threshold_db"]) for row in table("table-1.csv")[::26])
    assert high - low == pytest.approx(10, abs=0.02)
    assert {row["band"] for row in table("maps.csv")} == {"9"}
    assert len(table("snr-errors.csv")) == 8
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/png") == 5
    assert "Table 1" in page and "cannot tell whether a target talker" in page
    assert (tmp_path / "methods.txt").read_text("utf-8").count("reference is missing") == 1
    assert len(table("controls.csv")) == 13 + 8
    assert (tmp_path / "figure-3.pdf").exists()


def test_the_masker_holds_no_target_talker(speech_folder, noise_file, tmp_path, monkeypatch):
    files = sorted(speech_folder.iterdir())
    for index, file in enumerate(files[:30]):  # LibriSpeech's names; talker 1 is the target.
        shutil.copy(file, tmp_path / f"{1 if index < 20 else index}-1-{index:04}.opus")
    target, settings = sorted(tmp_path.glob("1-*"))[:12], design.Settings(10, 8000)
    voices, generate = [], material.generate_noise

    def watched(*given, **options):
        voices.extend(one.talker for one in options["speech"])
        return generate(*given, **options)

    monkeypatch.setattr(material, "generate_noise", watched)
    gathered = material.gather(target, None, tmp_path, settings, 0)
    assert len(voices) == 10 and "1" not in voices
    assert gathered.masker.endswith("no target talker")
    with pytest.raises(unmask.UnmaskError, match="0 talkers besides the target's"):
        material.gather(target, None, target, settings, 0)
    babble = replace(unmask.load_noise(noise_file, 8000), speech={"": "1"})
    with pytest.raises(unmask.UnmaskError, match="made from every talker"):
        material.gather(target, babble, None, settings, 0)


def test_the_study_refuses_up_front(cli, speech_folder, noise_file, tmp_path):
    soundfile.write(short := tmp_path / "short.wav", POINTS.ravel() / 10, 8000)
    for speech, noise, options, message in (
        (speech_folder, short, (), "too little noise"),
        (speech_folder.parent / "test", noise_file, (), "too little speech"),
        (speech_folder, noise_file, ("--babble-from", speech_folder), "either --noise or"),
        (speech_folder, noise_file, ("--band", 26), "from 1 to 25"),
        (speech_folder, noise_file, ("--map-samples", 50), "takes from 91"),
        (speech_folder, noise_file, ("--snr", -70, "--sentences", 10), "is empty"),
    ):
        inputs = "--speech", speech, "--noise", noise
        assert (
            message in cli("study", "separability", *inputs, *options, "-o", tmp_path / "o").stderr
        )
    assert not (tmp_path / "o").exists()
