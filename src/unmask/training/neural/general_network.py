"""The network of the `general` model. It sees a whole window of frames, before and after."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.filterbanks.stft import Stft
from unmask.training.neural.bands import BANDS, PATCH_BANDS, PATCHES, Bands, level_free
from unmask.training.neural.precision import quick_products

WIDTH = 48
MEMORY = 128


class Local(nn.Module):
    """Mixes neighbouring frames, then neighbouring patches, with the same weights everywhere."""

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.in_time = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(reach, 0), dilation=(reach, 1))
        self.in_frequency = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, 1))

    def forward(self, patches: Tensor) -> Tensor:
        return patches + self.in_frequency(self.in_time(patches).relu_())


class Whole(nn.Module):
    """LSTMs over the whole spectrum, both ways in time, at half the frame rate."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.gather = nn.Linear(PATCHES * WIDTH, 2 * MEMORY)
        self.norms = nn.ModuleList(nn.LayerNorm(2 * MEMORY) for _ in range(layers + 1))
        self.lstms = nn.ModuleList(
            nn.LSTM(2 * MEMORY, MEMORY, bidirectional=True) for _ in range(layers)
        )
        self.spread = nn.Linear(2 * MEMORY, PATCHES * WIDTH)

    def forward(self, patches: Tensor) -> Tensor:
        pairs = patches.permute(0, 2, 3, 1).flatten(2).unflatten(1, (-1, 2))
        whole = self.gather(pairs.sum(2)).transpose(0, 1)
        for index, lstm in enumerate(self.lstms):
            whole = whole + lstm(self.norms[index](whole))[0]
        pairs = pairs + self.spread(self.norms[-1](whole).transpose(0, 1))[:, :, None]
        return _as_patches(pairs.flatten(1, 2))


class GeneralNetwork(nn.Module):
    """Patches are (examples, width, frames, patches), with the width innermost in memory."""

    stft = Stft()
    state_sizes = ()

    def __init__(self) -> None:
        super().__init__()
        self.bands = Bands()
        self.stem = nn.Conv2d(2 * PATCH_BANDS, WIDTH, 3, padding=1, bias=False)
        self.places = nn.Parameter(torch.zeros(1, 1, PATCHES * WIDTH))
        self.body = nn.Sequential(Local(1), Whole(2), Local(2), Local(1))
        self.head = nn.Linear(WIDTH, 2 * PATCH_BANDS)
        self.offsets = nn.Parameter(torch.zeros(BANDS))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def mask(self, spectra: Tensor) -> Tensor:
        return self.gains((spectra.real.square() + spectra.imag.square()).sqrt())

    def gains(self, magnitudes: Tensor) -> Tensor:
        """(examples, frames, bins)."""
        frames = magnitudes.shape[1]
        loudness, sounding = self.bands.loudness(functional.pad(magnitudes, (0, 0, 0, frames % 2)))
        typical = loudness.sum(1, keepdim=True) / (sounding.sum(1, keepdim=True) + 1e-12)
        shape, contrast = level_free(loudness, typical)
        inputs = _as_patches(torch.stack([shape, contrast], -1).flatten(2))
        with quick_products(inputs):
            patches = self.stem(inputs)
            patches = self.body((patches + _as_patches(self.places).to(patches.dtype)).relu_())
            decisions = self.head(patches.relu().permute(0, 2, 3, 1))
        threshold, slope = decisions.float().split(PATCH_BANDS, -1)
        mask = self.bands.mask(threshold.flatten(2) + self.offsets, slope.flatten(2), contrast)
        return mask[:, :frames]

    def forward(self, magnitudes: Tensor) -> Tensor:
        """(frames, examples, bins), as the ONNX graph has them."""
        return self.gains(magnitudes.transpose(0, 1)).transpose(0, 1)


def _as_patches(x: Tensor) -> Tensor:
    """From (examples, frames, patches x width)."""
    return x.unflatten(2, (PATCHES, -1)).permute(0, 3, 1, 2)
