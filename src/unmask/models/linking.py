"""Which channels share a mask, and what that mask is.

Ears and microphone pairs share one, which keeps their differences in time and level. Tracks that
hold different talkers do not, or each talker would let the others' noise through.
"""

from itertools import pairwise

import numpy as np

from unmask.core.defaults import Link
from unmask.core.types import Array
from unmask.stages import join

ALIKE = 0.55  # Two talkers' cleaned spectra have a cosine of about 0.3, and two ears' of 0.9.
FARTHEST_DB = 15  # A head's shadow is less than this, and what bleeds between tracks is more.
MEMORY_S = 30
DOUBT = 0.003  # While less than this share of the sound is kept, nothing has been heard.


class Linker:
    """Levels and masks, (channels, bands, frames), to the masks to apply.

    It decides once for every `segment` frames, by what it has heard up to their end.
    """

    def __init__(self, link: Link, channels: int, hop_s: float, segment: int) -> None:
        self._link, self._segment = link, segment
        self._forgetting = segment * hop_s / MEMORY_S
        self._evidence = np.zeros((channels, channels + 1))
        self._waiting: list[Array] = []
        self._speech = np.zeros(2)  # Its energy where channels were apart, and where shared.
        self.is_shared = link != Link.OFF

    @property
    def shared_part(self) -> float:
        """The part of the speech so far for which all channels with sound shared a mask."""
        total = self._speech.sum()
        return float(self._speech[1] / total if total else self.is_shared)

    def process(self, levels: Array, masks: Array, last: bool = False) -> Array:
        if self._link != Link.AUTO:
            return masks if self._link == Link.OFF else _shared(levels, masks)
        if self._waiting:
            levels, masks = (
                map(join, self._waiting, (levels, masks)) if masks.size else self._waiting
            )
        frames = masks.shape[2]
        whole = frames - frames % self._segment
        ends = [*range(0, whole, 1024 * self._segment), whole, *[frames] * last]
        rest = (levels, masks) if ends[-1] < frames else ()
        self._waiting = [x[..., ends[-1] :].copy() for x in rest]
        parts = [
            self._linked(levels[..., a:b], masks[..., a:b]) for a, b in pairwise(ends) if a < b
        ]
        return parts[0] if len(parts) == 1 else join(masks[..., :0], *parts)

    def _linked(self, levels: Array, masks: Array) -> Array:
        size = min(self._segment, masks.shape[2])
        links = self._decide(levels, masks.real, size)
        if links.all():
            return _shared(levels, masks)
        weights = _weights(levels, masks)
        result = masks.copy()
        for channel, own in enumerate(links.repeat(size, 0).transpose(1, 2, 0)):
            if len(frames := np.flatnonzero(own.sum(0) > 1)):
                chosen = weights[..., frames] * own[:, None, frames]
                result[channel][:, frames] = (chosen * masks[..., frames]).sum(0) / chosen.sum(0)
        return result

    def _decide(self, levels: Array, gains: Array, size: int) -> Array:
        """For each segment, which pairs of channels hear the same speech."""
        heard = np.ascontiguousarray(levels.transpose(2, 0, 1))
        kept = heard * gains.transpose(2, 0, 1)
        new = np.concatenate([kept @ kept.mT, np.vecdot(heard, heard)[..., None]], 2, dtype=float)
        new = new.reshape(-1, size, *new.shape[1:]).sum(1)
        growth = np.exp(min(self._forgetting, 0.5) * np.arange(1, len(new) + 1))[:, None, None]
        evidence = (self._evidence + (new * growth).cumsum(0)) / growth
        self._evidence, sound = evidence[-1], evidence[..., -1:]
        doubt = DOUBT * np.minimum(sound, sound.mT)
        own = np.diagonal(evidence, axis1=1, axis2=2)[..., None] + doubt
        links = evidence[..., :-1] + doubt >= ALIKE * np.sqrt(own * own.mT)
        links &= np.minimum(own, own.mT) >= 10 ** (-FARTHEST_DB / 10) * np.maximum(own, own.mT)
        is_shared = (links | (doubt == 0)).all((1, 2))
        self._speech += np.bincount(is_shared, np.trace(new, axis1=1, axis2=2), 2)
        self.is_shared = bool(is_shared[-1])
        return links


def _weights(levels: Array, masks: Array) -> Array:
    """Squared local SNRs: the channel that hears a unit best decides it, and so loses nothing.

    Digital silence has no say, whatever gains an estimator gives it.
    """
    weights = masks.real.clip(0, 1)
    weights /= 1.01 - weights
    weights *= weights
    weights += 1e-20
    weights *= levels.any(1, keepdims=True)
    weights += 1e-30
    return weights


def _shared(levels: Array, masks: Array) -> Array:
    weights = _weights(levels, masks)
    # Taken from the first mask, so that equal masks stay exactly as they are.
    change = sum(weights[other] * (masks[other] - masks[0]) for other in range(1, len(masks)))
    return np.broadcast_to(masks[0] + change / weights.sum(0), masks.shape)
