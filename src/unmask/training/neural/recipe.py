"""What the `general` and `live` recipes share: data, checkpoints, adaptation and the record."""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.speech import find_speech, fingerprint
from unmask.features.spectrum import Spectrum
from unmask.models.file import load_model
from unmask.models.model import Model
from unmask.models.record import speech_record
from unmask.stages import Estimator
from unmask.training.neural.graph import load_weights, to_graph
from unmask.training.neural.loop import Enhancer, Schedule, Trainer
from unmask.training.neural.pool import hold_out_recordings, hold_out_talkers, load_pool
from unmask.training.neural.scenes import Scenes, validation_mixtures

LEARNING_RATE = 5e-3
ADAPTATION_RATE = 6e-4
FLOOR = 0.0


@dataclass(frozen=True)
class Settings:
    """Training lasts `minutes` (120, or 5 to adapt), or exactly `steps` if they are given.

    `start_from` names a model of the same recipe to adapt. `checkpoints` is a folder for decoded
    audio and progress; with it, a repeated call carries on where the last one stopped.
    `whole_noise` also trains on the second halves, after which `evaluate` needs another noise.
    """

    minutes: float | None = None
    steps: int | None = None
    start_from: PathLike | None = None
    checkpoints: PathLike | None = None
    whole_noise: bool = False

    def __post_init__(self) -> None:
        if any(value is not None and not 0 < value < 1e9 for value in (self.minutes, self.steps)):
            raise UnmaskError(f"minutes={self.minutes} and steps={self.steps} must be above 0")


def train_network(
    make_network: Callable[[], Any],
    make_estimator: Callable[[Array], Estimator],
    speech: Path,
    noise: Path,
    settings: Settings,
    seed: int,
    progress: Progress,
) -> Model:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = make_network()
    parent = None if settings.start_from is None else load_model(settings.start_from)
    if parent:
        load_weights(network, getattr(parent.estimator, "graph", np.empty(0)))
    utterances, recordings = find_speech(speech), find_speech(noise)
    with ExitStack() as stack:
        folder = Path(settings.checkpoints or stack.enter_context(TemporaryDirectory()))
        talkers, maskers = (
            load_pool(files, folder, progress) for files in (utterances, recordings)
        )
        rng = np.random.default_rng(seed)
        talkers, unheard_talkers = hold_out_talkers(talkers, rng)
        maskers, unheard_maskers = hold_out_recordings(
            maskers if settings.whole_noise else maskers.part(0, 0.5), rng
        )
        minutes, rate = (5, ADAPTATION_RATE) if parent else (120, LEARNING_RATE)
        schedule = Schedule(settings.minutes or minutes, settings.steps, rate)
        job = [talkers.path.name, maskers.path.name, settings.whole_noise, seed, vars(schedule)]
        trainer = Trainer(Enhancer(network), schedule, folder / _checkpoint_name(job, network))
        scenes = Scenes(talkers, maskers, seed, adapting=parent is not None)
        trainer.fit(scenes, validation_mixtures(unheard_talkers, unheard_maskers, seed), progress)

    inherited = parent.training if parent else {}
    record = {
        "speech": inherited.get("speech", {}) | speech_record(utterances),
        "noise": {
            "name": noise.resolve().stem,
            "recordings": [*map(fingerprint, recordings)],
            "duration_s": maskers.duration_s,
            "part": "whole" if settings.whole_noise else "first half",
        },
        "validation": trainer.history,
        "adapted_from": {key: value for key, value in inherited.items() if key != "speech"},
    }
    estimator = make_estimator(to_graph(network))
    return Model(Spectrum(network.stft), estimator, network.stft, FLOOR, 0.0, record)


def _checkpoint_name(job: list[Any], network: torch.nn.Module) -> str:
    """It follows from all that shapes the run, so that no other run's progress is ever resumed."""
    digest = hashlib.sha256(json.dumps(job).encode())
    for weights in network.parameters():
        digest.update(weights.detach().numpy().tobytes())
    return f"run-{digest.hexdigest()[:16]}.pt"
