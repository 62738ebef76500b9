"""A floor that keeps what is left in a pause steady."""

import numpy as np

from unmask.core.types import Array

UNDER_SPEECH_DB = 55
FALLS_DB = (25, 45)
STRETCH_S = 0.25
SPEECH_MEMORY = 40  # Stretches with speech in them.
SETTINGS = {"under_speech_db": UNDER_SPEECH_DB, "falls_db": FALLS_DB, "stretch_s": STRETCH_S}
_HIGHEST, _LOWEST = (10 ** (-fall_db / 20) for fall_db in FALLS_DB)


class PauseFloor:
    """Far below the speech, a network's gains wander, since nothing in training depends on them.

    So no frame is turned down further than to 55 dB under the speech that has been heard so far,
    within 25 to 45 dB. Loud noise, and noise beside speech, still fall by the most.
    """

    def __init__(self, hop_s: float) -> None:
        self._stretch = self._missing = round(STRETCH_S / hop_s)
        self._features: list[Array] = []
        self._masks: list[Array] = []
        self._speech, self._stretches = 0.0, 0

    def apply(self, features: Array, mask: Array) -> None:
        """Raise the mask in place. Both are (bands, frames)."""
        while mask.shape[1] > self._missing:
            frames = self._missing
            self.apply(features[:, :frames], mask[:, :frames])
            features, mask = features[:, frames:], mask[:, frames:]
        room = self._speech * 10 ** (-UNDER_SPEECH_DB / 10)
        if mask.shape[1] == 1:  # As in a stream, where each microsecond counts.
            energy = float(np.vdot(features, features).real)
            floor: float | Array = min(max((room / (energy + 1e-30)) ** 0.5, _LOWEST), _HIGHEST)
        else:
            frames_first = np.ascontiguousarray(features.T)  # Sums round by the layout.
            energies = np.vecdot(frames_first, frames_first).real
            floor = np.sqrt(room / (energies.astype(float) + 1e-30)).clip(_LOWEST, _HIGHEST)
        np.maximum(mask.real, floor, out=mask.real)
        self._features.append(features)
        self._masks.append(mask)
        self._missing -= mask.shape[1]
        if not self._missing:
            self._end_stretch()

    def _end_stretch(self) -> None:
        features, mask = (
            np.ascontiguousarray(np.concatenate(parts, 1).T)
            for parts in (self._features, self._masks)
        )
        self._features, self._masks, self._missing = [], [], self._stretch
        heard, kept = (
            float(np.vdot(x, x).real) / self._stretch for x in (features, features * mask.real)
        )
        # Much quieter sound counts only if it is clearly speech, so a pause leaves the level alone.
        least_share = 0.05 if kept > 0.003 * self._speech else 0.5
        if kept > least_share * heard:
            self._stretches = min(self._stretches + 1, SPEECH_MEMORY)
            self._speech += (kept - self._speech) / self._stretches
