"""Mixed examples on their way to a processor, or to a GPU, which several cores must feed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import joblib
import numpy as np
import torch
from torch import Tensor

from unmask.core.types import Array
from unmask.training.neural.scenes import Scenes

MOST_MIXERS = 8


def steps_at_once(device: torch.device) -> int:
    """For a GPU, each spare core mixes a step. On a processor they would only take its cores."""
    return 1 if device.type == "cpu" else min(max(joblib.cpu_count() - 1, 1), MOST_MIXERS)


def batches(scenes: Scenes, first_step: int, mixers: int) -> Iterator[Tensor]:
    """Noisy and clean audio, (2, examples, samples), with one step from each of the mixers."""
    lanes = _Lanes([replace(scenes, lane=lane) for lane in range(mixers)])
    numbers = itertools.count(first_step // mixers * mixers)
    workers = mixers if mixers > 1 else 0
    parts = iter(torch.utils.data.DataLoader(lanes, None, sampler=numbers, num_workers=workers))
    while True:
        yield torch.cat([next(parts) for _ in range(mixers)], 1)


@dataclass(frozen=True)
class _Lanes(torch.utils.data.Dataset[Array]):
    """The loader deals numbers out in turn, so each worker keeps to one lane and to its stems."""

    lanes: list[Scenes]

    def __getitem__(self, number: int) -> Array:
        step, lane = divmod(number, len(self.lanes))
        return np.array(self.lanes[lane][step])
