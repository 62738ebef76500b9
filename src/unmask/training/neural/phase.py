"""A short complex filter over the resolved bins, which also mends the phase.

Each bin is compared with four neighbours in time and frequency. Those ratios tell a steady
harmonic from noise, so they are inputs. Weighted and summed, they also correct the mask.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.training.neural.bands import PATCH_BANDS, RESOLVED_BINS
from unmask.training.neural.precision import quick_type

NEIGHBOURS = 4
RESOLVED_PATCHES = RESOLVED_BINS // PATCH_BANDS
SIZE = 2 * NEIGHBOURS * PATCH_BANDS
"""The ratios, or their weights, in one patch: real parts, then imaginary."""


class PhaseFilter(nn.Module):
    """Complex products are written with fixed matrices, which takes the fewest operations."""

    to_rotation: Tensor
    to_factors: Tensor
    to_sums: Tensor

    def __init__(self) -> None:
        super().__init__()
        # From (a, b) to the two rows that multiply a complex number by a - ib, or by a + ib.
        conjugate = torch.tensor([[1.0, 0], [0, 1], [0, -1], [1, 0]])
        plain = torch.tensor([[1.0, 0, 0, 1], [0, -1, 1, 0]])
        sums = torch.kron(torch.eye(2), torch.eye(PATCH_BANDS).repeat(2 * NEIGHBOURS, 1))
        self.register_buffer("to_rotation", 2 * conjugate, persistent=False)
        self.register_buffer("to_factors", plain.kron(torch.eye(SIZE // 2)), persistent=False)
        self.register_buffer("to_sums", sums, persistent=False)

    def ratios(self, spectra: Tensor, own: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
        """From spectra, (_, _, 2, bins), to ratios of at most 1, (_, _, resolved patches, SIZE).

        `own` is their resolved part, and `earlier` and `later` are that part of other frames.
        """
        lower, higher = functional.pad(own, (1, -1)), spectra[..., 1 : RESOLVED_BINS + 1]
        leading = own.shape[:2]
        others = torch.cat([earlier, later, lower, higher], -1)
        power = others.square().sum(2).reshape(*leading, NEIGHBOURS, RESOLVED_BINS)
        power = power + (own.square().sum(2, keepdim=True) + 1e-30)
        rotation = (self.to_rotation @ own).reshape(*leading, 2, 2, 1, RESOLVED_BINS)
        turned = (rotation * others.reshape(*leading, 1, 2, NEIGHBOURS, RESOLVED_BINS)).sum(3)
        parts = (turned / power[:, :, None]).to(quick_type(own))
        by_patch = parts.reshape(*leading, -1, RESOLVED_PATCHES, PATCH_BANDS).transpose(2, 3)
        return by_patch.reshape(*leading, RESOLVED_PATCHES, SIZE)

    def correction(self, head: nn.Linear, patches: Tensor, ratios: Tensor) -> list[Tensor]:
        """The real and imaginary sums of the ratios, with the weights that `head` gives them."""
        weights = functional.linear(patches[:, :, :RESOLVED_PATCHES], head.weight.repeat(2, 1))
        sums = (weights * (ratios @ self.to_factors)) @ self.to_sums
        return [part.flatten(2).float() for part in sums.split([PATCH_BANDS] * 2, -1)]
