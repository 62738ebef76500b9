import csv
from itertools import product

import numpy as np
import pytest
import soundfile
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import silhouette_score

import unmask
from unmask.analysis import tsne
from unmask.estimators.dbn import Schedule
from unmask.studies.snr_separability import design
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
    assert "Held-out accuracy 100%" in result.figure().axes[0].get_title()


@pytest.mark.parametrize("with_groups", [True, False])
def test_overlapping_frames_do_not_flatter_the_number(with_groups):
    groups = np.repeat(np.arange(100), 20)
    points = POINTS[groups] + 1e-3 * np.random.default_rng(1).standard_normal((2000, 5))
    accuracy, chance = tsne.held_out_accuracy(points, groups % 2, groups if with_groups else None)
    assert chance == 0.5
    assert accuracy < 0.65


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
    monkeypatch.setattr(design, "QUICK", small | {"map_samples": 100, "rate_hz": 8000})
    monkeypatch.setattr("unmask.training.local_snr.POOL_SENTENCES", 6)
    inputs = "--speech", speech_folder, "--noise", noise_file, "--rate-hz", 8000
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
        name: np.mean([float(row["accuracy"]) for row in halves if row["classifier"] == name])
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
    assert page.count("data:image/png") == 4
    assert "Table 1" in page
    assert (tmp_path / "figure-3.pdf").exists()


def test_the_study_refuses_up_front(cli, speech_folder, noise_file, tmp_path):
    soundfile.write(short := tmp_path / "short.wav", POINTS.ravel() / 10, 8000)
    for speech, noise, options, message in (
        (speech_folder, short, (), "too little noise"),
        (speech_folder.parent / "test", noise_file, (), "too little speech"),
        (speech_folder, noise_file, ("--band", 26), "from 1 to 25"),
        (speech_folder, noise_file, ("--map-samples", 50), "takes from 91"),
        (speech_folder, noise_file, ("--snr", -70, "--sentences", 10), "is empty"),
    ):
        inputs = "--speech", speech, "--noise", noise
        assert (
            message in cli("study", "separability", *inputs, *options, "-o", tmp_path / "o").stderr
        )
    assert not (tmp_path / "o").exists()
