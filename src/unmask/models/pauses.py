"""A floor that keeps what is left in a pause steady."""

import numpy as np

from unmask.core.types import Array

UNDER_SPEECH_DB = 55
FALLS_DB = (25, 45)
STRETCH_S = 0.25
SPEECH_MEMORY = 40  # Stretches with speech in them.
SETTINGS = {"under_speech_db": UNDER_SPEECH_DB, "falls_db": FALLS_DB, "stretch_s": STRETCH_S}
_UNDER_SPEECH = 10 ** (-UNDER_SPEECH_DB / 10)
_HIGHEST, _LOWEST = (10 ** (-fall_db / 20) for fall_db in FALLS_DB)


class PauseFloor:
    """Far below the speech, a network's gains wander, since nothing in training depends on them.

    So no frame is turned down further than to 55 dB under the speech that has been heard so far,
    within 25 to 45 dB. Loud noise, and noise beside speech, still fall by the most.
    """

    def __init__(self, hop_s: float) -> None:
        self._stretch = self._missing = round(STRETCH_S / hop_s)
        self._heard: list[float] = []  # The energy of each frame in this stretch.
        self._kept: list[float] = []
        self._speech, self._stretches = 0.0, 0

    def apply(self, features: Array, mask: Array) -> None:
        """Raise the mask in place. Both are (bands, frames)."""
        while mask.shape[1] > self._missing:
            frames = self._missing
            self.apply(features[:, :frames], mask[:, :frames])
            features, mask = features[:, frames:], mask[:, frames:]
        room, gains, heard = self._speech * _UNDER_SPEECH, mask.real, _energies(features)
        floors = [min(max((room / (one + 1e-30)) ** 0.5, _LOWEST), _HIGHEST) for one in heard]
        np.maximum(gains, np.array(floors, gains.dtype), out=gains)
        self._heard += heard
        self._kept += _energies(features * gains)
        self._missing -= mask.shape[1]
        if not self._missing:
            self._end_stretch()

    def _end_stretch(self) -> None:
        heard, kept = sum(self._heard) / self._stretch, sum(self._kept) / self._stretch
        self._heard, self._kept, self._missing = [], [], self._stretch
        # Much quieter sound counts only if it is clearly speech, so a pause leaves the level alone.
        least_share = 0.05 if kept > 0.003 * self._speech else 0.5
        if kept > least_share * heard:
            self._stretches = min(self._stretches + 1, SPEECH_MEMORY)
            self._speech += (kept - self._speech) / self._stretches


def _energies(units: Array) -> list[float]:
    frames_first = np.ascontiguousarray(units.T)  # Sums round by the layout.
    return np.vecdot(frames_first, frames_first).real.tolist()
