"""The paper's per-band DBN on other inputs, and a larger one on its own, for two equal classes.

The inputs are a unit's level with every combination of three parts, so that each part's worth can
be told from the others'.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from unmask.core.types import Array
from unmask.estimators.dbn import Labels, Schedule, Trainer, class_probabilities
from unmask.features.context import OVER_TIME
from unmask.filterbanks.mel import BANDS
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.design import TASKS, Data, Samples, Settings

PARTS = {
    "shape": "the modulation shape",
    "bands": "the other bands",
    "frames": "the neighbouring frames",
}
Parts = tuple[str, ...]
COMBINATIONS: list[Parts] = [one for size in range(4) for one in combinations(PARTS, size)]
PAPER_INPUTS: Parts = ("shape",)
_BANDS_AT_ONCE = 5  # With all parts, the inputs of all 25 bands would take over a gigabyte.


def name_of(parts: Parts) -> str:
    return "+".join(("level", *parts))


def inputs(linear: Array, context: Array, parts: Parts, bands: slice) -> Array:
    """What these bands' networks see, from standardised linear AMS and its context inputs.

    The first AMS feature is the level, and the other 14 are the shape. The other bands bring their
    shapes only where the unit has its own.
    """
    seen = linear if "shape" in parts else linear[:, :1]
    own = seen[bands]
    if "bands" in parts:
        frame = seen.reshape(-1, seen.shape[-1])
        own = np.broadcast_to(frame, (len(own), *frame.shape))
    return np.concatenate([own, context[bands, OVER_TIME]], axis=1) if "frames" in parts else own


def vary_inputs(data: Data, settings: Settings) -> Result:
    """Each combination but the paper's own, which `classify` has; and the recipe's `context`."""
    linear, context = (Samples(data, kind, settings.frames) for kind in ("linear", "context"))
    score = partial(_accuracy, data, linear, settings.schedule)

    def sets(parts: Parts, bands: slice) -> list[Array]:
        return [inputs(*pair, parts, bands) for pair in zip(linear.sets, context.sets, strict=True)]

    arrays = {
        name_of(one): score(partial(sets, one)) for one in COMBINATIONS if one != PAPER_INPUTS
    }
    arrays["context"] = score(lambda bands: [one[bands] for one in context.sets])
    return Result([], arrays)


def enlarge(data: Data, settings: Settings) -> Result:
    """A larger network on the paper's inputs, trained on every frame."""
    linear = Samples(data, "linear", None)
    accuracy = _accuracy(
        data, linear, settings.larger, lambda bands: [one[bands] for one in linear.sets]
    )
    return Result([{"frames": linear.training.shape[-1]}], {"accuracy": accuracy})


def _accuracy(
    data: Data, samples: Samples, schedule: Schedule, sets_for: Callable[[slice], Sequence[Array]]
) -> Array:
    """Balanced accuracy, (bands, sentences)."""
    labels, predicted = samples.labels(TASKS[0]), []
    for first in range(0, BANDS, _BANDS_AT_ONCE):
        bands = slice(first, first + _BANDS_AT_ONCE)
        training, validation, test = sets_for(bands)
        own = Labels(labels.training[bands], labels.validation[bands], labels.classes)
        layers = Trainer(training, validation, schedule, data.seed).fit(own)
        predicted.append(class_probabilities(layers, test).argmax(axis=1))
    return data.balanced_accuracy(samples.truth(TASKS[0]), np.concatenate(predicted))
