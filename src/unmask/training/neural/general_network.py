"""The network of the `general` model. It sees a whole window of frames, before and after."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.filterbanks.stft import Stft
from unmask.training.neural import phase
from unmask.training.neural.bands import (
    BANDS,
    PATCH_BANDS,
    PATCHES,
    RESOLVED_BINS,
    ROWS,
    Bands,
    level_free,
    odds,
    starting_at_zero,
    without_treble,
)
from unmask.training.neural.precision import quick_products
from unmask.training.neural.treble import Treble, top_gain_of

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
    state_shapes: ClassVar[dict[str, tuple[int, ...]]] = {}
    loss_weights: ClassVar = {"disturbance": 0.22, "snr": 0.3}

    def __init__(self) -> None:
        super().__init__()
        self.bands, self.filter = Bands(), phase.PhaseFilter()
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
        frames = spectra.shape[1]
        spectra = functional.pad(spectra.transpose(2, 3), (0, 0, 0, 0, 0, frames % 2)).contiguous()
        loudness, treble = without_treble(self.bands.loudness(spectra))
        sounding = loudness.sum(-1, keepdim=True).sign()
        shape, contrast, level = level_free(loudness, _mean(loudness, sounding))
        own = spectra[..., :RESOLVED_BINS]
        padded = functional.pad(own, (0, 0, 0, 0, 1, 1))
        ratios = self.filter.ratios(spectra, own, padded[:, :-2], padded[:, 2:])
        with quick_products(spectra):
            gains, correction = self._decide(shape, contrast, ratios)
        if int(treble.shape[2]):
            treble = self._treble_gains(treble / level, shape, gains, sounding)
        return self.bands.mask(gains, correction, treble)[:, :frames]

    def _treble_gains(
        self, loudness: Tensor, shape: Tensor, gains: Tensor, sounding: Tensor
    ) -> Tensor:
        """The treble is compared with its mean over the frames that have little speech."""
        top_gain = top_gain_of(gains)
        noise = _mean(loudness, (1.05 - top_gain).square() * sounding)
        own = torch.log(loudness + 0.01)
        contrast = 3 * (own - torch.log(noise + 0.01))
        inputs = [x.transpose(0, 1) for x in (own, contrast, shape, gains, top_gain)]
        return self.treble(*inputs[:2], inputs[2:4], inputs[4])[0].transpose(0, 1)

    def _decide(
        self, shape: Tensor, contrast: Tensor, ratios: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Each band's gain, and the complex filter's correction."""
        inputs = torch.stack([shape, contrast], -1).flatten(2)
        patches = self.stem(_as_patches(inputs))
        kind = patches.dtype
        patches = _width_last(self.body((patches + _as_patches(self.places).to(kind)).relu_()))
        coarse = odds(self.head(patches.relu()), contrast) + self.offsets

        seen = (shape, contrast, 2 * coarse.detach().sigmoid() - 1)
        inputs = torch.cat([patches, *(_by_patch(x).to(kind) for x in seen)], -1)
        phases = functional.pad(
            self.phase_stem(ratios), (0, 0, 0, PATCHES - phase.RESOLVED_PATCHES)
        )
        patches = self.fine_stem(inputs) + phases + self.fine_places.to(kind)
        patches = _width_last(self.fine_body(_width_first(patches)))
        gains = (coarse + odds(self.fine_head(patches), contrast)).sigmoid()
        return gains, self.filter.correction(self.phase_head, patches, ratios)

    def forward(self, spectra: Tensor) -> Tensor:
        """One example, (frames, 1, rows, 2), as the ONNX graph has it."""
        return self.mask(spectra.reshape(1, -1, ROWS, 2)).reshape(-1, 1, ROWS, 2)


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
