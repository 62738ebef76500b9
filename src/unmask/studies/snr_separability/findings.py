"""The results of all conditions, by name."""

from dataclasses import dataclass

from unmask.core.types import Array
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.classifiers import key
from unmask.studies.snr_separability.design import CHECK_BANDS, TASKS, Data, Settings, Task
from unmask.studies.snr_separability.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Findings:
    """`classified` is by features, and `maps` by band and then in the order of the views."""

    settings: Settings
    data: Data
    distribution: Distribution
    classified: dict[str, Result]
    larger: Result
    context: Result
    fine: Result
    maps: dict[int, list[Result]]

    def accuracy(self, features: str, classifier: str = "dbn", task: Task = TASKS[0]) -> Array:
        """(bands, test sentences)."""
        return self.classified[features].arrays[key(task, classifier)]

    @property
    def baseline(self) -> Array:
        """The paper's system in the bands that the checks ran in, (bands, test sentences)."""
        return self.accuracy("linear")[CHECK_BANDS]

    @property
    def classifier_changes(self) -> dict[str, Array]:
        """Other ways to learn from the paper's features, each shaped as `baseline`."""
        hidden, frames = self.settings.larger.hidden, self.larger.rows[0]["frames"]
        names = {
            "mlp": "No pre-training",
            "logistic": "Logistic regression",
            "knn": "Nearest neighbours",
            "gmm": "GMMs",
        }
        changes = {text: self.accuracy("linear", name)[CHECK_BANDS] for name, text in names.items()}
        larger = f"A DBN of {' and '.join(map(str, hidden))} units, on all {frames:,} frames"
        return changes | {larger: self.larger.arrays["accuracy"]}

    @property
    def feature_changes(self) -> dict[str, Array]:
        """Other features for the paper's network."""
        return {
            "Linear AMS with deltas": self.accuracy("linear+deltas")[CHECK_BANDS],
            "Paper A's logarithmic AMS": self.accuracy("log")[CHECK_BANDS],
            "Linear AMS in context": self.context.arrays["accuracy"],
        }
