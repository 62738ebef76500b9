"""The stages, and the parts of stages, that a model file may name."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from unmask.core.errors import UnmaskError
from unmask.core.registry import Registry

Stage = TypeVar("Stage", bound=type)

# Names and their settings are part of the format: a change needs a new version and a migration.
_BUILT_IN = {
    "model": "unmask.models.model:Model",
    "gammatone-bank": "unmask.filterbanks.gammatone:GammatoneBank",
    "gammatone-synthesis": "unmask.filterbanks.gammatone_synthesis:GammatoneSynthesis",
    "log-ams": "unmask.features.log_ams:LogAms",
    "stft": "unmask.filterbanks.stft:Stft",
    "tone-remover": "unmask.filterbanks.tones:ToneRemover",
    "spectrum": "unmask.features.spectrum:Spectrum",
    "recurrent-network": "unmask.estimators.recurrent_network:RecurrentNetwork",
    "windowed-network": "unmask.estimators.windowed_network:WindowedNetwork",
    "mel-bank": "unmask.filterbanks.mel:MelBank",
    "mel-synthesis": "unmask.filterbanks.mel_synthesis:MelSynthesis",
    "linear-ams": "unmask.features.linear_ams:LinearAms",
    "layers": "unmask.learning.layers:Layers",
    "standardiser": "unmask.learning.layers:Standardiser",
    "dbn": "unmask.estimators.dbn:Dbn",
    "snr-network": "unmask.estimators.snr_network:SnrNetwork",
    "gmm": "unmask.estimators.gmm:Gmm",
    "gmm-svm": "unmask.estimators.svm:GmmSvm",
    "multiscale-ams": "unmask.features.multiscale_ams:MultiscaleAms",
    "multiscale": "unmask.estimators.multiscale:Multiscale",
    "combiner": "unmask.estimators.multiscale:Combiner",
    "log-mmse": "unmask.estimators.logmmse:LogMmse",
}
STAGES: Registry[type] = Registry("stage", _BUILT_IN)


def register_stage(name: str) -> Callable[[Stage], Stage]:
    """A class decorator that lets models with this stage be saved and opened, under `name`.

    The stage is a dataclass. Its fields may be numbers, text, tuples, arrays and other registered
    stages. A package can instead name it in the entry-point group `unmask.stages`, which the
    `unmask` command sees too.

    >>> from unmask.stages import Each
    >>> @register_stage("gate")
    ... @dataclasses.dataclass(frozen=True)
    ... class Gate:
    ...     level: float
    ...
    ...     def start(self):
    ...         return Each(lambda ams: ams[:, 0] > self.level)
    """
    add = STAGES.register(name)

    def register(stage: Stage) -> Stage:
        if not dataclasses.is_dataclass(stage):
            raise UnmaskError(
                f"the stage {name!r} must be a dataclass, so that its settings can be saved; "
                "put @register_stage above @dataclass"
            )
        return add(stage)

    return register
