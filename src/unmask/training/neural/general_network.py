"""The network of the `general` model. It sees a whole window of frames, before and after."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.filterbanks.stft import Stft
from unmask.training.neural import phase
from unmask.training.neural.bands import (
    BANDS,
    BINS,
    PATCH_BANDS,
    PATCHES,
    RESOLVED_BINS,
    Bands,
    as_pairs,
    level_free,
    starting_at_zero,
)
from unmask.training.neural.precision import quick_products
from unmask.training.neural.treble import Treble

WIDTH = 48
MEMORY = 128
FINE = 64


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
        pairs = _width_last(patches).flatten(2).unflatten(1, (-1, 2))
        whole = self.gather(pairs.sum(2)).transpose(0, 1)
        for index, lstm in enumerate(self.lstms):
            whole = whole + lstm(self.norms[index](whole))[0]
        pairs = pairs + self.spread(self.norms[-1](whole).transpose(0, 1))[:, :, None]
        return _as_patches(pairs.flatten(1, 2))


class Gated(nn.Module):
    """As `Local`, with a gate between the two steps."""

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.in_time = nn.Conv2d(FINE, 2 * FINE, (3, 1), padding=(reach, 0), dilation=(reach, 1))
        self.in_frequency = nn.Conv2d(FINE, FINE, (1, 3), padding=(0, 1))

    def forward(self, patches: Tensor) -> Tensor:
        gated = functional.glu(_width_last(self.in_time(patches)), -1)
        return patches + self.in_frequency(_width_first(gated))


class BothWays(nn.Module):
    """An LSTM across each frame's patches, then one along each patch, at half the frame rate."""

    def __init__(self) -> None:
        super().__init__()
        self.across, self.along = (nn.LSTM(FINE, FINE // 2, bidirectional=True) for _ in range(2))
        self.from_across, self.from_along = (nn.Linear(FINE, FINE) for _ in range(2))

    def forward(self, patches: Tensor) -> Tensor:
        examples = patches.shape[0]
        pairs = _width_last(patches).reshape(examples, -1, 2, PATCHES, FINE)
        halved = pairs.sum(2)
        across = self.across(halved.reshape(-1, PATCHES, FINE).transpose(0, 1))[0]
        change = self.from_across(across).transpose(0, 1).reshape(examples, -1, PATCHES, FINE)
        along = self.along((halved + change).transpose(0, 1).flatten(1, 2))[0]
        change = change + self.from_along(along).reshape(-1, examples, PATCHES, FINE).transpose(
            0, 1
        )
        return _width_first((pairs + change[:, :, None]).flatten(1, 2))


class GeneralNetwork(nn.Module):
    """A coarse stage judges magnitudes. A fine one sees its verdict and the phase, and amends it.

    Patches are (examples, width, frames, patches), with the width innermost in memory.
    """

    stfts = (Stft(treble=True),)
    state_sizes = ()

    def __init__(self) -> None:
        super().__init__()
        self.bands = Bands()
        self.stem = nn.Conv2d(2 * PATCH_BANDS, WIDTH, 3, padding=1, bias=False)
        self.places = nn.Parameter(torch.zeros(1, 1, PATCHES * WIDTH))
        self.body = nn.Sequential(Local(1), Whole(2), Local(2), Local(1))
        self.head = nn.Linear(WIDTH, 2 * PATCH_BANDS)
        self.offsets = nn.Parameter(torch.zeros(BANDS))

        self.fine_stem = nn.Linear(WIDTH + 3 * PATCH_BANDS, FINE, bias=False)
        self.phase_stem = nn.Linear(phase.SIZE, FINE, bias=False)
        self.fine_places = nn.Parameter(torch.zeros(PATCHES, FINE))
        self.fine_body = nn.Sequential(Gated(1), BothWays(), Gated(2), BothWays(), Gated(1))
        self.fine_head = starting_at_zero(FINE, 2 * PATCH_BANDS, bias=True)
        self.phase_head = starting_at_zero(FINE, phase.SIZE)
        self.treble = Treble(looks_ahead=True)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def mask(self, spectra: Tensor) -> Tensor:
        """Both are (examples, frames, rows, 2). The rows above 8 kHz may be left out."""
        frames, rows = spectra.shape[1], int(spectra.shape[2])
        spectra = functional.pad(spectra.transpose(2, 3), (0, 0, 0, 0, 0, frames % 2)).contiguous()
        magnitudes = spectra.square().sum(2).sqrt()
        loudness, sounding = self.bands.loudness(magnitudes[..., :BINS])
        shape, contrast, level = level_free(loudness, _mean(loudness, sounding))
        own = functional.pad(spectra[..., :RESOLVED_BINS], (0, 0, 0, 0, 1, 1))
        ratios = phase.ratios(spectra, own[:, :-2], own[:, 2:])
        with quick_products(spectra):
            gains, weights = self._decide(shape, contrast, ratios)
        real, imaginary = phase.corrected(self.bands.for_bins(gains), ratios, weights)
        if rows > BINS:
            treble, top_gain = magnitudes[..., BINS:].sqrt(), Treble.top_gain(gains)
            noise = _mean(treble, Treble.quietness(top_gain) * sounding)
            inputs = [x.transpose(0, 1) for x in (treble, noise, level, shape, gains, top_gain)]
            above = self.treble(*inputs[:3], inputs[3:5], inputs[5])[0].transpose(0, 1)
            real = torch.cat([real, above], -1)
        return as_pairs(real, imaginary)[:, :frames]

    def _decide(self, shape: Tensor, contrast: Tensor, ratios: Tensor) -> tuple[Tensor, Tensor]:
        """Each band's gain, and the weights of the complex filter."""

        def odds(head: nn.Linear, patches: Tensor) -> Tensor:
            """A band's contrast counts with an estimated threshold and slope."""
            threshold, slope = head(patches).float().split(PATCH_BANDS, -1)
            return threshold.flatten(2) + slope.flatten(2) * contrast

        inputs = torch.stack([shape, contrast], -1).flatten(2)
        patches = self.stem(_as_patches(inputs))
        kind = patches.dtype
        patches = _width_last(self.body((patches + _as_patches(self.places).to(kind)).relu_()))
        coarse = odds(self.head, patches.relu()) + self.offsets

        seen = (shape, contrast, 2 * coarse.detach().sigmoid() - 1)
        inputs = torch.cat([patches, *(_by_patch(x).to(kind) for x in seen)], -1)
        phases = functional.pad(
            self.phase_stem(ratios), (0, 0, 0, PATCHES - phase.RESOLVED_PATCHES)
        )
        patches = self.fine_stem(inputs) + phases + self.fine_places.to(kind)
        patches = _width_last(self.fine_body(_width_first(patches)))
        weights = self.phase_head(patches[:, :, : phase.RESOLVED_PATCHES])
        return (coarse + odds(self.fine_head, patches)).sigmoid(), weights

    def forward(self, spectra: Tensor) -> Tensor:
        """(frames, examples, rows, 2), as the ONNX graph has them."""
        return self.mask(spectra.transpose(0, 1)).transpose(0, 1)


def _mean(x: Tensor, weights: Tensor) -> Tensor:
    return (x * weights).sum(1, keepdim=True) / (weights.sum(1, keepdim=True) + 1e-12)


def _by_patch(x: Tensor) -> Tensor:
    return x.unflatten(2, (PATCHES, -1))


def _as_patches(x: Tensor) -> Tensor:
    """From (examples, frames, patches x width)."""
    return _width_first(_by_patch(x))


def _width_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _width_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)
