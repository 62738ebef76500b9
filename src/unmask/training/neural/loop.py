"""The training loop: its schedule, validation and checkpoints."""

import itertools
import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.progress import Progress
from unmask.corpus.mixing import Mixture
from unmask.metrics.distortion import si_sdr
from unmask.metrics.intelligibility import StoiReference
from unmask.training.neural.objective import Loss, TorchStft
from unmask.training.neural.optimiser import optimisers
from unmask.training.neural.scenes import Scenes

WARM_UP_STEPS = 60
CHECKPOINT_S = 60
TICKS = 100
TICKS_PER_VALIDATION = 10


@dataclass(frozen=True)
class Schedule:
    """Training lasts `steps` if they are given, which is repeatable, and otherwise `minutes`."""

    minutes: float
    steps: int | None
    learning_rate: float

    def share_done(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / 60 / self.minutes

    def rate(self, steps: int, seconds: float) -> float:
        remaining = 1 - self.share_done(steps, seconds)
        return self.learning_rate * min((steps + 1) / WARM_UP_STEPS, 1, remaining / 0.8 + 0.005)


class Enhancer(nn.Module):
    """Noisy audio to cleaned audio, both (examples, samples), through a mask network."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.stft = network, TorchStft(network.stft)

    def mask(self, noisy: Tensor, spectra: Tensor) -> Tensor:
        return self.network.mask((spectra.real.square() + spectra.imag.square()).sqrt())

    def forward(self, noisy: Tensor) -> Tensor:
        spectra = self.stft(noisy)
        return self.stft.inverse(spectra * self.mask(noisy, spectra), noisy.shape[1])


class Trainer:
    """Trains in place. It carries on from `checkpoint` if that exists, and logs beside it."""

    def __init__(self, enhancer: Enhancer, schedule: Schedule, checkpoint: Path) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.enhancer, self.loss = enhancer.to(self.device), Loss().to(self.device)
        self.schedule, self.checkpoint = schedule, checkpoint
        self.optimisers = optimisers(enhancer)
        self.steps, self.seconds = 0, 0.0
        self.history: list[dict[str, float]] = []
        if checkpoint.exists():
            saved = torch.load(checkpoint, self.device, weights_only=True)
            for part, state in zip(self._parts, saved["parts"], strict=True):
                part.load_state_dict(state)
            self.steps, self.seconds, self.history = saved["progress"]

    @property
    def _parts(self) -> list[Any]:
        return [self.enhancer, *self.optimisers]

    def fit(self, scenes: Scenes, validation: Sequence[Mixture], progress: Progress) -> None:
        torch.set_flush_denormal(True)
        try:
            self._fit(scenes, validation, progress)
        finally:
            torch.set_flush_denormal(False)

    def _fit(self, scenes: Scenes, validation: Sequence[Mixture], progress: Progress) -> None:
        batches, saved_at = self._batches(scenes), self.seconds
        for tick in progress(range(1, TICKS + 1), "Training", TICKS):
            while self.schedule.share_done(self.steps, self.seconds) < tick / TICKS:
                started = time.monotonic()
                self._step(*(audio.to(self.device) for audio in next(batches)))
                self.steps += 1
                self.seconds += time.monotonic() - started
                if self.seconds > saved_at + CHECKPOINT_S:
                    saved_at = self.seconds
                    self._save()
            since_s = self.seconds - (self.history[-1]["seconds"] if self.history else 0)
            is_due = tick % TICKS_PER_VALIDATION == 0 and since_s > 2 * CHECKPOINT_S
            if is_due or (tick == TICKS and since_s):
                scores = self.validate(validation)
                self.history.append({"steps": self.steps, "seconds": self.seconds, **scores})
                self._save()

    def _batches(self, scenes: Any) -> Iterator[list[Tensor]]:
        # On a processor, mixing and learning would only take cores from each other.
        workers = 0 if self.device.type == "cpu" else min((os.cpu_count() or 1) - 1, 12)
        numbers = itertools.count(self.steps)
        return iter(torch.utils.data.DataLoader(scenes, None, sampler=numbers, num_workers=workers))

    def _step(self, noisy: Tensor, clean: Tensor) -> None:
        self.enhancer.zero_grad()
        self.loss(clean, noisy, self.enhancer(noisy)).backward()
        if not math.isfinite(nn.utils.clip_grad_norm_(self.enhancer.parameters(), 1.0)):
            return
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.schedule.rate(self.steps, self.seconds)
            optimiser.step()

    @torch.no_grad()
    def validate(self, mixtures: Sequence[Mixture]) -> dict[str, float]:
        scores = []
        for mixture in mixtures:
            output = self.enhancer(torch.tensor(mixture.noisy[None], device=self.device))
            clean, cleaned = mixture.speech, output[0].cpu().numpy()
            try:
                reference = StoiReference(clean, mixture.rate_hz)
                scores.append([*reference.both(cleaned), si_sdr(clean, cleaned)])
            except UnmaskError:  # A piece that is mostly pause has no score.
                continue
        means = np.mean(scores, axis=0).tolist() if scores else []
        return dict(zip(("stoi", "estoi", "si_sdr_db"), means, strict=False))

    def _save(self) -> None:
        parts = [part.state_dict() for part in self._parts]
        with atomic_path(self.checkpoint) as partial:
            torch.save(
                {"parts": parts, "progress": (self.steps, self.seconds, self.history)}, partial
            )
        with atomic_path(self.checkpoint.with_suffix(".json")) as partial:
            partial.write_text(json.dumps(self.history, indent=1))
