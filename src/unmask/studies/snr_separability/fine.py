"""The fine-grained estimator's error, beside that of a constant guess and of log-MMSE."""

from collections import defaultdict

import numpy as np

from unmask.analysis.snr import local_snr
from unmask.core.types import Array, Row
from unmask.masks.local_snr import is_sounding, snr_classes
from unmask.metrics.summary import mean_interval
from unmask.stages import join
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.design import TASKS, Data, spaced_frames
from unmask.training import local_snr as recipe
from unmask.training.snr_data import true_snr_db

LIMITS_DB = (20, 30)
INTERVAL_EDGES_DB = np.arange(-20, 21, 5)
OFFSET_MIXTURES = 60
ESTIMATORS = {
    "constant": "Constant guess (each band's training median)",
    "logmmse": "Log-MMSE's prior SNR",
    "logmmse-offset": "The same, less each band's training bias",
    "local-snr": "Fine-grained estimator",
}


def estimate(data: Data, mixtures: int) -> Result:
    """Train the estimator, and score all four on every sounding frame of the test set."""
    rate_hz = data.test.noise.rate_hz
    model = recipe.fit(
        data.training, recipe.Settings(rate_hz=rate_hz, mixtures=mixtures), data.seed
    )
    medians_db, offsets_db = data.thresholds_db[TASKS[0]], _log_mmse_offsets(data)
    maps: dict[str, list[Array]] = defaultdict(list)
    classes = []
    for mixture in data.test_mixtures():
        truth, noisy = true_snr_db(mixture), mixture.noisy
        prior, ours = (local_snr(noisy, rate_hz, one).values for one in ("logmmse", model))
        guesses = np.broadcast_to(medians_db, truth.shape), prior, prior - offsets_db, ours
        for name, values in zip(("truth", *ESTIMATORS), (truth, *guesses), strict=True):
            maps[name].append(values[:, is_sounding(truth)])
        classes.append(
            [snr_classes(one, medians_db)[:, spaced_frames(truth)] for one in (truth, ours)]
        )
    arrays = {"accuracy": data.balanced_accuracy(*np.concatenate(classes, axis=-1))}
    intervals = np.searchsorted(INTERVAL_EDGES_DB, join(*maps["truth"]))
    rows: list[Row] = []
    for name in ESTIMATORS:
        for limit_db in LIMITS_DB:
            errors = [
                abs(np.clip(guess, -limit_db, limit_db) - np.clip(truth, -limit_db, limit_db))
                for guess, truth in zip(maps[name], maps["truth"], strict=True)
            ]
            means = np.reshape([one.mean() for one in errors], (len(data.test.snrs_db), -1))
            scores = dict(zip(("mae_db", "low", "high"), mean_interval(means.mean(0)), strict=True))
            by_interval = interval_means(intervals, join(*errors))
            scores["interval_mae_db"] = float(np.nanmean(by_interval))
            rounded = {column: round(value, 3) for column, value in scores.items()}
            rows.append({"estimator": name, "limit_db": limit_db} | rounded)
            arrays[f"{name}-{limit_db}"] = by_interval
    return Result(rows, arrays)


def interval_means(intervals: Array, values: Array) -> Array:
    """The mean value in each interval of true SNR, and NaN in an empty one."""
    size = len(INTERVAL_EDGES_DB) + 1
    sums, counts = (np.bincount(intervals.ravel(), one, size) for one in (values.ravel(), None))
    return np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0)


def _log_mmse_offsets(data: Data) -> Array:
    """The shift of each band's prior SNR that least errs on training data, (bands, 1).

    Its noise tracker lags behind babble, so the prior SNR reads high. Removing that makes it a
    harder baseline.
    """
    priors, truths = [], []
    for _, mixture in zip(range(OFFSET_MIXTURES), data.training.mixtures(data.seed), strict=False):
        truth = true_snr_db(mixture)
        kept = np.flatnonzero(is_sounding(truth))[::4]
        priors.append(local_snr(mixture.noisy, mixture.rate_hz, "logmmse").values[:, kept])
        truths.append(truth[:, kept])
    limit_db, offsets_db = LIMITS_DB[0], np.arange(-10, 31)
    prior, truth = join(*priors), np.clip(join(*truths), -limit_db, limit_db)
    errors = [abs(np.clip(prior - db, -limit_db, limit_db) - truth).mean(1) for db in offsets_db]
    return offsets_db[np.argmin(errors, axis=0)][:, None]
