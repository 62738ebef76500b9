"""Scoring any number of models, masks or signals on one mixture."""

from math import nan

import numpy as np

from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.masks.ideal import ideal_binary_mask
from unmask.metrics.classification import HitFa, hit_fa
from unmask.metrics.distortion import is_silent, si_sdr
from unmask.metrics.intelligibility import StoiReference
from unmask.models.arrays import apply_mask, estimate_mask
from unmask.models.model import Model
from unmask.stages import Synthesis, TimeFrequency


def label_scores(ideal: TimeFrequency | Array, mask: TimeFrequency | Array) -> dict[str, float]:
    """`hit`, `fa` and `hit_fa`, which are NaN where the ideal mask has only one class."""
    is_defined = np.any(ideal) and not np.all(ideal)
    return (hit_fa(ideal, mask) if is_defined else HitFa(nan, nan, nan))._asdict()


class Trial:
    """A mixture whose clean speech and unprocessed scores are worked out once.

    Waveform scores leave out the margins; HIT and FA count them. An undefined score is NaN.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self._noisy = mixture.noisy
        self._clean = mixture.speech[mixture.extent]
        self._reference = StoiReference(self._clean, mixture.rate_hz)
        self._unprocessed = self._measure(self._noisy)

    def score_model(self, model: Model) -> dict[str, float]:
        """What `score_mask` gives for the model's mask, with `hit`, `fa` and `hit_fa`."""
        mixture = self.mixture
        mask = estimate_mask(self._noisy, mixture.rate_hz, model)
        ideal = ideal_binary_mask(
            mixture.speech, mixture.noise, mixture.rate_hz, model.synthesis, model.criterion_db
        )
        return self.score_mask(mask, model.synthesis, model.floor) | label_scores(ideal, mask)

    def score_mask(
        self, mask: TimeFrequency | Array, synthesis: Synthesis, floor: float
    ) -> dict[str, float]:
        """What `score_audio` gives for the mixture weighted by a mask, such as an ideal one."""
        rate_hz = self.mixture.rate_hz
        return self.score_audio(apply_mask(self._noisy, rate_hz, mask, synthesis, floor))

    def score_audio(self, processed: Array) -> dict[str, float]:
        """STOI, ESTOI and SI-SDR before and after, and their gains. `processed` has the margins."""
        scores = {}
        names = ("stoi", ""), ("estoi", ""), ("si_sdr", "_db")
        for (name, unit), before, after in zip(
            names, self._unprocessed, self._measure(processed), strict=True
        ):
            scores[f"{name}_noisy{unit}"] = before
            scores[f"{name}_enhanced{unit}"] = after
            scores[f"{name}_gain{unit}"] = after - before
        return scores

    def _measure(self, signal: Array) -> tuple[float, float, float]:
        inner = signal[self.mixture.extent]
        return *self._reference.both(inner), nan if is_silent(inner) else si_sdr(self._clean, inner)
