"""The results of all conditions, by name. Accuracies are balanced."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmask.core.types import Array, Row
from unmask.metrics.summary import mean_interval
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.classifiers import key
from unmask.studies.snr_separability.controls import COMBINATIONS, PAPER_INPUTS, Parts, name_of
from unmask.studies.snr_separability.design import TASKS, Data, Settings, Task
from unmask.studies.snr_separability.distribution import Distribution

TRAINING, LAYOUT, FEATURES, SEVERAL = "Training", "Layout", "Features", "Several at once"
Changes = dict[str, Array]
"""By name, the accuracy of each test sentence in percent, for two equal classes."""


@dataclass(frozen=True, eq=False)
class Findings:
    """`classified` is by features, and `maps` by band and then in the order of the views."""

    settings: Settings
    data: Data
    distribution: Distribution
    classified: dict[str, Result]
    varied: Result
    larger: Result
    fine: Result
    maps: dict[int, list[Result]]

    def by_band(self, features: str, classifier: str = "dbn", task: Task = TASKS[0]) -> Array:
        """(bands, test sentences), from 0 to 1."""
        return self.classified[features].arrays[key(task, classifier)]

    def accuracy(self, features: str, classifier: str = "dbn", task: Task = TASKS[0]) -> Array:
        """(test sentences,), in percent."""
        return _percent(self.by_band(features, classifier, task))

    @property
    def baseline(self) -> Array:
        """The paper's system: a DBN for each band, on one frame of linear AMS."""
        return self.accuracy("linear")

    def with_parts(self, parts: Parts) -> Array:
        if parts == PAPER_INPUTS:
            return self.baseline
        return _percent(self.varied.arrays[name_of(parts)])

    def contributions(self, part: str) -> Array:
        """What a part adds to each combination without it, from none to both: (4, sentences)."""
        having, lacking = (
            [self.with_parts(one) for one in COMBINATIONS if (part in one) == has]
            for has in (True, False)
        )
        return np.subtract(having, lacking)

    @cached_property
    def changes(self) -> dict[str, Changes]:
        """By kind. Training and layout keep the paper's features; features stay within a band."""
        hidden, frames = self.settings.larger.hidden, self.larger.rows[0]["frames"]
        larger = f"A DBN of {' and '.join(map(str, hidden))} units, on all {frames:,} frames"
        return {
            TRAINING: {
                "No pre-training": self.accuracy("linear", "mlp"),
                "Logistic regression": self.accuracy("linear", "logistic"),
                "Nearest neighbours": self.accuracy("linear", "knn"),
                "GMMs": self.accuracy("linear", "gmm"),
                larger: _percent(self.larger.arrays["accuracy"]),
            },
            LAYOUT: {
                "All bands into one DBN": self.accuracy("linear", "dbn-all-bands"),
                "All bands into each band's DBN": self.with_parts(("shape", "bands")),
            },
            FEATURES: {
                "Linear AMS with deltas": self.accuracy("linear+deltas"),
                "Logarithmic AMS": self.accuracy("log"),
                "Linear AMS with the neighbouring frames": self.with_parts(("shape", "frames")),
            },
            SEVERAL: {
                "The recipe's context inputs": _percent(self.varied.arrays["context"]),
                "All bands and the neighbouring frames": self.with_parts(COMBINATIONS[-1]),
                "The fine-grained estimator, thresholded": _percent(self.fine.arrays["accuracy"]),
            },
        }

    def control_rows(self) -> list[Row]:
        """A row for each change and each combination of inputs, in percent."""
        groups = self.changes | {
            "Inputs": {name_of(one): self.with_parts(one) for one in COMBINATIONS}
        }
        columns = "balanced_accuracy_percent", "gain", "gain_low", "gain_high"
        rows = []
        for kind, changes in groups.items():
            for name, accuracy in changes.items():
                values = np.round([accuracy.mean(), *mean_interval(accuracy - self.baseline)], 3)
                rows.append(
                    {"kind": kind, "change": name} | dict(zip(columns, values, strict=True))
                )
        return rows


def _percent(by_band: Array) -> Array:
    return 100 * by_band.mean(axis=0)
