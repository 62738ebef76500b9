"""The training loop: its schedule, validation and checkpoints."""

import copy
import io
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.training.neural.batches import batches, steps_at_once
from unmask.training.neural.optimiser import optimisers
from unmask.training.neural.scenes import Scenes

WARM_UP_UPDATES = 60
SETTLING_STEPS = 6000
DECAY_SHARE = 0.35
MOST_AVERAGED_UPDATES = 1500
CHECKPOINT_S = 60
VALIDATION_S = 900
TICKS = 100
Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Schedule:
    """Training lasts `steps` if they are given, which is repeatable, and otherwise `minutes`.

    The rate falls with the square root of the steps, and to zero over the last of them. In both,
    `earlier_steps` count, so a short run does not shake up what a long one has settled. Only the
    last fall depends on the length, so that may change while a run is under way.
    """

    minutes: float
    steps: int | None
    learning_rate: float
    earlier_steps: int = 0

    def share_done(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / 60 / self.minutes

    def rate(self, steps: int, seconds: float, at_once: int = 1) -> float:
        """An update that learns from several steps `at_once` is less noisy, and may go further."""
        done = self.share_done(steps, seconds)
        planned = self.steps or (steps / done if done else 1)  # At the pace so far.
        remaining = (1 - done) * planned / (self.earlier_steps + planned) / DECAY_SHARE
        settled = self.learning_rate / math.sqrt(1 + (self.earlier_steps + steps) / SETTLING_STEPS)
        warmed = (steps / at_once + 1) / WARM_UP_UPDATES
        return settled * math.sqrt(at_once) * min(warmed, 1, remaining + 0.01)


class Trainer:
    """Trains `learner`, whose `loss(noisy, clean)` is to fall, and keeps an average of its weights.

    The average is what is validated and shipped: it is as good as if the rate had just decayed.
    Training carries on from `checkpoint` if that exists, and logs beside it.
    """

    def __init__(self, learner: Any, schedule: Schedule, checkpoint: Path) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.average = copy.deepcopy(learner).requires_grad_(False).to(self.device)
        self.learner = learner.to(self.device)
        self.schedule, self.checkpoint = schedule, checkpoint
        self.optimisers = optimisers(learner)
        self.at_once = steps_at_once(self.device)
        self.steps, self.seconds = 0, 0.0
        self.history: list[dict[str, Any]] = []
        if checkpoint.exists():
            self._load()

    @property
    def _parts(self) -> list[Any]:
        return [self.learner, self.average, *self.optimisers]

    def fit(
        self,
        scenes: Scenes,
        validate: Callable[["Trainer"], Scores],
        progress: Progress,
        first_step: int = 0,
    ) -> None:
        mixed, saved_at = batches(scenes, first_step + self.steps, self.at_once), self.seconds
        # A paused or crowded process must not use up its minutes, but a GPU's mixers are others.
        clocks = [time.monotonic, *[time.process_time] * (self.device.type == "cpu")]
        torch.set_flush_denormal(True)
        try:
            for tick in progress(range(1, TICKS + 1), "Training", TICKS):
                while self.schedule.share_done(self.steps, self.seconds) < tick / TICKS:
                    started = {clock: clock() for clock in clocks}
                    self._step(next(mixed).to(self.device))
                    self.steps += self.at_once
                    self.seconds += min(clock() - start for clock, start in started.items())
                    if self._unvalidated_s > VALIDATION_S:
                        self._record(validate(self))
                    if self.seconds > saved_at + CHECKPOINT_S:
                        saved_at = self.seconds
                        self._save()
            if self._unvalidated_s:
                self._record(validate(self))
        finally:
            torch.set_flush_denormal(False)

    @property
    def _unvalidated_s(self) -> float:
        return self.seconds - (self.history[-1]["seconds"] if self.history else 0)

    def _step(self, batch: Tensor) -> None:
        self.learner.zero_grad()
        self.learner.loss(*batch).backward()
        weights = list(self.learner.parameters())
        if not math.isfinite(nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)):
            return
        rate = self.schedule.rate(self.steps, self.seconds, self.at_once)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        # Weights that are carried on are an average already, which a few steps must not displace.
        updates = (self.schedule.earlier_steps + self.steps) / self.at_once
        share = 1 / min(1 + updates / 12, MOST_AVERAGED_UPDATES)
        for mean, weight in zip(self.average.parameters(), weights, strict=True):
            mean.lerp_(weight.detach(), share)

    @torch.no_grad()
    def clean(self, noisy: Array) -> Array:
        return self.average(torch.tensor(noisy, device=self.device)).cpu().numpy()

    def _record(self, scores: Scores) -> None:
        self.history.append({"steps": self.steps, "seconds": self.seconds, **scores})
        self._save()

    def _save(self) -> None:
        parts = [part.state_dict() for part in self._parts]
        # Given a path, PyTorch would report a full disk as a fault of its own.
        with atomic_path(self.checkpoint) as partial, partial.open("wb") as file:
            content = io.BytesIO()
            torch.save(
                {"parts": parts, "progress": (self.steps, self.seconds, self.history)}, content
            )
            file.write(content.getbuffer())
        with atomic_path(self.checkpoint.with_suffix(".json")) as partial:
            partial.write_text(json.dumps(self.history, indent=1))

    def _load(self) -> None:
        content = io.BytesIO(self.checkpoint.read_bytes())
        try:
            saved = torch.load(content, self.device, weights_only=True)
            for part, state in zip(self._parts, saved["parts"], strict=True):
                part.load_state_dict(state)
            self.steps, self.seconds, self.history = saved["progress"]
        except Exception as error:  # A damaged file can raise almost anything.
            raise UnmaskError(
                f"the checkpoint {self.checkpoint} is damaged; delete it to start again"
            ) from error
