"""A short complex filter over the resolved bins, which also mends the phase.

Each bin is compared with four neighbours in time and frequency. Those ratios tell a steady
harmonic from noise, so they are inputs. Weighted and summed, they also correct the mask.
"""

import torch
from torch import Tensor
from torch.nn import functional

from unmask.training.neural.bands import PATCH_BANDS, RESOLVED_BINS
from unmask.training.neural.precision import quick_type

NEIGHBOURS = 4
RESOLVED_PATCHES = RESOLVED_BINS // PATCH_BANDS
SIZE = 2 * NEIGHBOURS * PATCH_BANDS
"""The ratios, or their weights, in one patch: real parts, then imaginary."""


def ratios(spectra: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
    """From spectra, (_, _, 2, bins), to ratios of at most 1, (_, _, resolved patches, SIZE)."""
    own, higher = spectra[..., :RESOLVED_BINS], spectra[..., 1 : RESOLVED_BINS + 1]
    lower = functional.pad(own, (1, -1))
    a, b = own[:, :, :, None].split([1, 1], 2)
    c, d = torch.stack([earlier, later, lower, higher], 3).split([1, 1], 2)
    scale = 2 / (a * a + b * b + 1e-30 + c * c + d * d)
    parts = torch.cat([(x * scale).to(quick_type(x)) for x in (c * a + d * b, d * a - c * b)], 2)
    by_patch = parts.reshape(*parts.shape[:2], -1, RESOLVED_PATCHES, PATCH_BANDS).transpose(2, 3)
    return by_patch.reshape(*parts.shape[:2], RESOLVED_PATCHES, SIZE)


def corrected(gains: Tensor, ratios: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The real and imaginary parts of the mask, from the gains of all bins.

    The correction vanishes where a gain is 0 or 1, so it leaves pauses and clean speech alone.
    """
    resolved, upper = gains.split([RESOLVED_BINS, int(gains.shape[2]) - RESOLVED_BINS], 2)
    (a, b), (c, d) = (
        x.reshape(*x.shape[:3], 2 * NEIGHBOURS, PATCH_BANDS).split([NEIGHBOURS] * 2, 3)
        for x in (ratios, weights)
    )
    doubt = resolved - resolved * resolved
    real, imaginary = (x.sum(3).flatten(2) * doubt for x in (c * a - d * b, c * b + d * a))
    return torch.cat([(resolved + real).clamp(0, 1), upper], 2), imaginary
