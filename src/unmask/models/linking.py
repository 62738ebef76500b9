"""Which channels share a mask, and what that mask is.

Ears and microphone pairs share one, which keeps their differences in time and level. Tracks that
hold different talkers do not, or each talker would let the others' noise through.
"""

from itertools import accumulate, pairwise

import numpy as np

from unmask.core.defaults import Link
from unmask.core.types import Array
from unmask.stages import join

ALIKE = 0.55  # Two talkers' cleaned spectra have a cosine of about 0.3, and two ears' of 0.9.
FARTHEST_DB = 15  # A head's shadow is less than this, and what bleeds between tracks is more.
MEMORY_S = 30
DOUBT = 0.003  # While less than this share of the sound is kept, nothing has been heard.
SNR_MEMORY_S = 1


class Linker:
    """Levels and masks, (channels, bands, frames), to the masks to apply.

    It decides once for every `segment` frames, by what it has heard up to their end.
    """

    def __init__(self, link: Link, channels: int, hop_s: float, segment: int) -> None:
        self._link, self._segment = link, segment if link == Link.AUTO else 1
        self._forgetting = segment * hop_s / MEMORY_S
        self._evidence = np.zeros((channels, channels + 1))
        self._recent, self._retained = np.zeros((2, channels)), 1 / (1 + hop_s / SNR_MEMORY_S)
        self._waiting: list[Array] = []
        self._speech = np.zeros(2)  # Its energy where channels were apart, and where shared.
        self.is_shared = link != Link.OFF

    @property
    def shared_part(self) -> float:
        """The part of the speech so far for which all channels with sound shared a mask."""
        total = self._speech.sum()
        return float(self._speech[1] / total if total else self.is_shared)

    def process(self, levels: Array, masks: Array, last: bool = False) -> Array:
        if self._link == Link.OFF:
            return masks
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
        heard = np.ascontiguousarray(levels.transpose(2, 0, 1))  # Sums round by the layout.
        kept = np.multiply(heard, masks.real.transpose(2, 0, 1), order="C")
        weights = self._weights(heard, kept)
        if self._link == Link.ON or (links := self._decide(heard, kept, size)).all():
            return np.broadcast_to(_shared(weights, masks), masks.shape)
        result = masks.copy()
        for channel, own in enumerate(links.repeat(size, 0).transpose(1, 2, 0)):
            if len(frames := np.flatnonzero(own.sum(0) > 1)):
                chosen = weights[..., frames] * own[:, None, frames]
                result[channel][:, frames] = _shared(chosen, masks[..., frames])
        return result

    def _weights(self, heard: Array, kept: Array) -> Array:
        """Each channel's recent SNR, squared, so that the better ear decides and loses little.

        Digital silence has no say, whatever gains an estimator gives it.
        """
        parts = np.array([kept, heard - kept])
        energies = np.vecdot(parts, parts).swapaxes(0, 1)
        sums = [*accumulate(energies, lambda a, b: a * self._retained + b, initial=self._recent)]
        self._recent = sums[-1]
        speech, noise = np.array(sums[1:]).swapaxes(0, 1)
        snrs = speech / (noise + 1e-4 * speech + 1e-300)
        weights = (snrs * snrs + 1e-20) * heard.any(2)
        return weights.T[:, None].astype(np.float32)

    def _decide(self, heard: Array, kept: Array, size: int) -> Array:
        """For each segment, which pairs of channels hear the same speech."""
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


def _shared(weights: Array, masks: Array) -> Array:
    """The weighted mean, except that speech of which any channel is sure always stays."""
    shares = (weights / (weights.sum(0) + 1e-30))[1:]
    # Taken from the first mask, so that equal masks stay exactly as they are.
    shared = masks[0] + sum(shares * (masks[1:] - masks[0]))
    surest = (masks.real * (weights > 0)).max(0).clip(max=1)
    np.maximum(shared.real, surest * surest * surest, out=shared.real)
    return shared
