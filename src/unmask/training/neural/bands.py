"""What both networks share: their frequency scale, their inputs and the form of their mask."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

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

    def loudness(self, magnitudes: Tensor) -> tuple[Tensor, Tensor]:
        """Compressed band magnitudes, and 1 for each frame that is not digital silence."""
        resolved, upper = magnitudes.split([RESOLVED_BINS, BINS - RESOLVED_BINS], -1)
        loudness = torch.cat([resolved, upper @ self.to_bands], -1).sqrt()
        return loudness, loudness.sum(-1, keepdim=True).sign()

    def for_bins(self, gains: Tensor) -> Tensor:
        resolved, upper = gains.split([RESOLVED_BINS, BANDS - RESOLVED_BINS], -1)
        return torch.cat([resolved, upper @ self.to_bins], -1)


def level_free(loudness: Tensor, typical: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs that do not depend on the level, from loudness and its mean over time in each band.

    They are the spectrum's shape, and each band's contrast with its own mean. Their floor lies
    60 dB below the level, the mean of all bands, which is given too.
    """
    level = typical.mean(-1, keepdim=True) + 1e-12
    shape = torch.log(loudness / level + 0.03)
    return shape, shape - torch.log(typical / level + 0.03), level


def as_pairs(real: Tensor, imaginary: Tensor) -> Tensor:
    """A mask as (..., rows, 2). Its imaginary part covers only the first rows."""
    missing = int(real.shape[-1]) - int(imaginary.shape[-1])
    return torch.stack([real, functional.pad(imaginary, (0, missing))], -1)


def starting_at_zero(inputs: int, outputs: int, bias: bool = False) -> nn.Linear:
    """A layer through which a new part joins a trained network without disturbing it."""
    layer = nn.Linear(inputs, outputs, bias)
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
