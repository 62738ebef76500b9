"""A model: the stages of one path from noisy to cleaned audio."""

from dataclasses import dataclass, field
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.stages import Estimator, Features, Synthesis


@dataclass(frozen=True, eq=False)
class Model:
    """The stages, with the settings that the driver and the evaluation apply around them.

    `floor` is the lowest gain unless the caller sets another. `criterion_db` is the local SNR that
    a mask value of 0.5 stands for, in all bands or in each. `training` records how and from what
    the model was made.
    """

    features: Features
    estimator: Estimator
    synthesis: Synthesis
    floor: float = 0.1
    criterion_db: float | tuple[float, ...] = -5.0
    training: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        check_floor(self.floor)


def check_floor(floor: float) -> float:
    if not 0 <= floor <= 1:
        raise UnmaskError(f"floor={floor:g} must be a gain from 0 to 1; 0.1 removes at most 20 dB")
    return floor
