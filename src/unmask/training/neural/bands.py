"""What both networks share: their frequency scale, their inputs and the form of their mask."""

import numpy as np
import torch
from torch import Tensor, nn

from unmask.filterbanks.stft import TREBLE_BANDS, Stft

BINS = Stft().bins
ROWS = BINS + TREBLE_BANDS
PATCHES = 16
PATCH_BANDS = 8
BANDS = PATCHES * PATCH_BANDS
RESOLVED_BINS = 80  # Up to 2.5 kHz each bin is a band, so noise between harmonics can be removed.


class Bands(nn.Module):
    """Bins to bands and back. Above the resolved bins, bands are evenly spaced in log frequency."""

    to_bands: Tensor
    to_bins: Tensor

    def __init__(self) -> None:
        super().__init__()
        bins = np.arange(RESOLVED_BINS, BINS)
        centres = np.geomspace(bins[0], bins[-1], BANDS - RESOLVED_BINS)
        triangles = np.array([np.interp(bins, centres, row) for row in np.eye(len(centres))])
        to_bins = torch.tensor(triangles).float()
        self.register_buffer("to_bins", to_bins, persistent=False)
        to_bands = (to_bins / to_bins.sum(1, keepdim=True)).T.contiguous()
        self.register_buffer("to_bands", to_bands, persistent=False)

    def loudness(self, spectra: Tensor) -> Tensor:
        """From spectra, (_, _, 2, rows), to compressed band magnitudes, then any of the treble."""
        sizes = [RESOLVED_BINS, BINS - RESOLVED_BINS, int(spectra.shape[3]) - BINS]
        resolved, upper, treble = spectra.square().sum(2).sqrt().split(sizes, -1)
        return torch.cat([resolved, upper @ self.to_bands, treble], -1).sqrt()

    def mask(self, gains: Tensor, correction: list[Tensor], treble: Tensor) -> Tensor:
        """The complex mask, (_, _, rows, 2).

        The correction vanishes where a gain is 0 or 1, so it leaves pauses and clean speech alone.
        """
        resolved, upper = gains.split([RESOLVED_BINS, BANDS - RESOLVED_BINS], -1)
        doubt = resolved - resolved * resolved
        real, imaginary = (part * doubt for part in correction)
        zeros = gains.new_zeros(*gains.shape[:2], BINS - RESOLVED_BINS + int(treble.shape[2]))
        parts = [(resolved + real).clamp(0, 1), upper @ self.to_bins, treble, imaginary, zeros]
        return torch.cat(parts, -1).reshape(*gains.shape[:2], 2, -1).transpose(2, 3)


def without_treble(x: Tensor) -> list[Tensor]:
    """The bands up to 8 kHz, and those above."""
    return x.split([BANDS, int(x.shape[2]) - BANDS], -1)


def level_free(loudness: Tensor, typical: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs that do not depend on the level, from loudness and its mean over time in each band.

    They are the spectrum's shape, and each band's contrast with its own mean. Their floor lies
    60 dB below the level, the mean of the bands up to 8 kHz, which is given too.
    """
    level = typical[..., :BANDS].mean(-1, keepdim=True) + 1e-12
    shape = torch.log(loudness / level + 0.03)
    return shape, shape - torch.log(typical / level + 0.03), level


def odds(verdicts: Tensor, contrast: Tensor) -> Tensor:
    """Log odds of speech. A band's contrast counts with its patch's threshold and slope for it."""
    threshold, slope = verdicts.float().split([PATCH_BANDS] * 2, -1)
    return threshold.flatten(2) + slope.flatten(2) * contrast


def starting_at_zero(inputs: int, outputs: int, bias: bool = False) -> nn.Linear:
    """A layer through which a new part joins a trained network without disturbing it."""
    layer = nn.Linear(inputs, outputs, bias)
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
