"""Training the treble part at 32 kHz, while the rest of a network stays as it is."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.training.neural.bands import BINS, ROWS
from unmask.training.neural.objective import TorchStft, compress

RATE_HZ = 32000


class TrebleEnhancer(nn.Module):
    """As `Enhancer`, but its loss counts only the sound above 8 kHz."""

    members: Tensor

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.stft = network, TorchStft(*network.stfts, rate_hz=RATE_HZ)
        network.requires_grad_(False).treble.requires_grad_(True)
        widths = np.diff(network.stfts[0].treble_edges(RATE_HZ))
        members = np.eye(ROWS - BINS, dtype=np.float32)[: len(widths)].repeat(widths, 0)
        self.register_buffer("members", torch.tensor(members), persistent=False)  # (bins, bands)

    def _mask(self, spectra: Tensor) -> Tensor:
        treble = spectra[..., BINS:].abs() @ (self.members / self.members.sum(0).clamp(1))
        rows = [torch.view_as_real(spectra[..., :BINS]), functional.pad(treble[..., None], (0, 1))]
        return self.network.mask(torch.cat(rows, 2))

    def forward(self, noisy: Tensor) -> Tensor:
        mask = torch.view_as_complex(self._mask(spectra := self.stft(noisy)).contiguous())
        gains = torch.cat([mask[..., :BINS], mask[..., BINS:].real @ self.members.T], 2)
        return self.stft.inverse(spectra * gains, noisy.shape[1])

    def loss(self, noisy: Tensor, clean: Tensor) -> Tensor:
        spectra, wanted = self.stft(noisy), self.stft(clean)[..., BINS:]
        gains, heard = self._mask(spectra)[:, :, BINS:, 0], spectra[..., BINS:]
        level = clean.square().mean(1) + 0.02 * noisy.square().mean(1) + 1e-6
        own, target, cross = (
            (a * b.conj()).real @ self.members / (512 * level[:, None, None])
            for a, b in ((heard, heard), (wanted, wanted), (heard, wanted))
        )
        output = gains.square() * own
        error = (output - 2 * gains * cross + target).clamp(0).mean((1, 2))
        scale = (target + 0.02 * own).mean((1, 2)) + 1e-6
        spectral = (compress(output / 20) - compress(target / 20)).square().mean((1, 2))
        return (0.3 * torch.log10(error / scale + 3e-4) + (spectral + 1e-5).sqrt()).mean()
