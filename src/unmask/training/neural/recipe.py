"""What the `general` and `live` recipes share: data, checkpoints, adaptation and the record."""

import copy
import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import torch

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.locks import locked_file
from unmask.core.progress import Progress
from unmask.core.types import Array
from unmask.corpus.sources import Source, find_speech, name_of
from unmask.corpus.utterance import fingerprint
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.tones import ToneRemover
from unmask.models.file import load_model, save_model
from unmask.models.model import Model
from unmask.models.record import speech_record
from unmask.stages import Estimator
from unmask.training.neural import pool, treble_objective
from unmask.training.neural.graph import load_weights, to_graph
from unmask.training.neural.loop import Schedule, Scores, Trainer
from unmask.training.neural.material import Material, load_material
from unmask.training.neural.objective import Enhancer
from unmask.training.neural.scenes import Scenes
from unmask.training.neural.validation import validate

# The minutes and the learning rate of each kind of run.
WHOLE, ADAPTATION, TREBLE = (120, 2.5e-3), (5, 5e-4), (10, 6e-3)


@dataclass(frozen=True)
class Settings:
    minutes: Annotated[float | None, "How long to train. By default 120, or 5 to adapt."] = None
    steps: Annotated[int | None, "Train for so many steps instead, which is repeatable."] = None
    start_from: Annotated[PathLike | None, "Adapt this general or live model to the noise."] = None
    carry_on: Annotated[bool, "Train that model further for any noise, and don't adapt it."] = False
    treble: Annotated[bool, "Train only that model's part above 8 kHz, for 10 minutes."] = False
    checkpoints: Annotated[
        PathLike | None,
        "A folder for decoded audio, progress and the model so far. The same run then carries on "
        "where it stopped, also if its length differs.",
    ] = None
    whole_noise: Annotated[bool, "Use the second halves of the noise too."] = False
    voices: Annotated[PathLike | None, "A folder of singing, shouts and other rare voices."] = None
    rooms: Annotated[PathLike | None, "A folder of impulse responses; else, simulated ones."] = None
    validation_noise: Annotated[PathLike | None, "Noise of other types, to validate on."] = None

    def __post_init__(self) -> None:
        if any(value is not None and not 0 < value < 1e9 for value in (self.minutes, self.steps)):
            raise UnmaskError(f"minutes={self.minutes} and steps={self.steps} must be above 0")
        if (self.carry_on or self.treble) and self.start_from is None:
            raise UnmaskError(
                "carry_on and treble need a model to start from (start_from, or --from)"
            )


def train_network(
    name: str,
    make_network: Callable[[], Any],
    make_estimator: Callable[[Array], Estimator],
    speech: Source,
    noise: Source,
    settings: Settings,
    seed: int,
    progress: Progress,
) -> Model:
    with torch.random.fork_rng():
        torch.manual_seed(seed % 2**64)
        network = make_network()
    inherited = {}
    if settings.start_from is not None:
        parent = load_model(settings.start_from)
        load_weights(network, getattr(parent.estimator, "graph", np.empty(0)))
        inherited = parent.training
    adapting = settings.start_from is not None and not (settings.carry_on or settings.treble)
    minutes, rate = ADAPTATION if adapting else TREBLE if settings.treble else WHOLE
    earlier_steps = inherited.get("total_steps", 0)
    schedule = Schedule(
        settings.minutes or minutes, settings.steps, rate, earlier_steps * settings.carry_on
    )
    with ExitStack() as stack:
        folder = Path(settings.checkpoints or stack.enter_context(TemporaryDirectory()))
        material, unheard = load_material(
            speech,
            noise,
            folder,
            progress,
            voices=settings.voices,
            rooms=settings.rooms,
            validation_noise=settings.validation_noise,
            whole_noise=settings.whole_noise,
            rate_hz=treble_objective.RATE_HZ if settings.treble else pool.RATE_HZ,
        )
        record = {"recipe": name} | _record(speech, noise, settings, material, inherited)
        pools = [one and [one.path.name, one.duration_s] for one in vars(material).values()]
        checkpoint = folder / _checkpoint_name([pools, seed, adapting], network)
        stack.enter_context(locked_file(checkpoint, overwrite=True))

        def model_of(trainer: Trainer) -> Model:
            stft, graph = network.stfts[0], to_graph(copy.deepcopy(trainer.average.network))
            done = {"total_steps": earlier_steps + trainer.steps, "validation": trainer.history}
            return Model(
                Spectrum(stft, phase=True),
                make_estimator(graph),
                stft,
                floor=0.0,
                criterion_db=0.0,
                training=record | done,
                prefilter=ToneRemover(causal=bool(network.state_shapes)),
                steady_pauses=True,
            )

        def validate_and_keep(trainer: Trainer) -> Scores:
            if settings.checkpoints:
                save_model(model_of(trainer), checkpoint.with_suffix(".unmask"))
            return validate(trainer.clean, unheard)

        learner = treble_objective.TrebleEnhancer if settings.treble else Enhancer
        trainer = Trainer(learner(network), schedule, checkpoint)
        trainer.fit(Scenes(material, seed, adapting), validate_and_keep, progress, earlier_steps)
    return model_of(trainer)


def _record(
    speech: Source, noise: Source, settings: Settings, material: Material, inherited: dict[str, Any]
) -> dict[str, Any]:
    talkers = [*find_speech(speech), *(find_speech(settings.voices) if settings.voices else ())]
    return {
        "speech": inherited.get("speech", {}) | speech_record(talkers),
        "noise": {
            "name": name_of(noise),
            "recordings": [*map(fingerprint, find_speech(noise))],
            "duration_s": material.noise.duration_s,
            "part": "whole" if settings.whole_noise else "first half",
        },
        "adapted_from": {key: value for key, value in inherited.items() if key != "speech"},
    }


def _checkpoint_name(job: list[Any], network: torch.nn.Module) -> str:
    """It follows from the data and the first weights, so no other run is ever resumed."""
    digest = hashlib.sha256(json.dumps(job).encode())
    for weights in network.parameters():
        digest.update(weights.detach().numpy().tobytes())
    return f"run-{digest.hexdigest()[:16]}.pt"
