"""The network of the `live` model: causal, and small enough to run every 7 ms."""

import torch
from torch import Tensor, nn

from unmask.filterbanks.stft import Stft
from unmask.training.neural.bands import BANDS, PATCH_BANDS, PATCHES, Bands, level_free
from unmask.training.neural.precision import quick_products

WIDTH = 24
REFINED = 48
MEMORY = 128
FORGETTING = 0.0035  # A frame's share in the running mean: its time constant is 2 s.


class LiveNetwork(nn.Module):
    """A layer shared by all patches, an LSTM over the whole spectrum, then shared layers again.

    Each operation costs about as long to start as to run, so the graph is written to have few.
    """

    stft = Stft(delay_ms=8)
    state_sizes = (BANDS + 1, MEMORY, MEMORY)
    seen: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bands = Bands()
        # A patch sees its own bands and half of each neighbour's.
        halves = (2 * torch.arange(PATCHES)[:, None] + torch.arange(-1, 3)).clamp(
            0, 2 * PATCHES - 1
        )
        self.register_buffer("seen", torch.cat([halves, halves + 2 * PATCHES], 1), persistent=False)
        self.stem = nn.Linear(4 * PATCH_BANDS, WIDTH, bias=False)
        self.places = nn.Parameter(torch.zeros(PATCHES, WIDTH))
        self.gather = nn.Linear(PATCHES * WIDTH, MEMORY, bias=False)
        self.before, self.after = nn.LayerNorm(MEMORY), nn.LayerNorm(MEMORY)
        self.lstm = nn.LSTM(MEMORY, MEMORY)
        self.spread = nn.Linear(MEMORY, PATCHES * WIDTH, bias=False)
        self.refine = nn.Linear(WIDTH, REFINED)
        self.threshold = nn.Linear(REFINED, PATCH_BANDS, bias=False)
        self.slope = nn.Linear(REFINED, PATCH_BANDS, bias=False)

    def mask(self, spectra: Tensor) -> Tensor:
        """(examples, frames, bins), from rest."""
        magnitudes = (spectra.real.square() + spectra.imag.square()).sqrt()
        state = magnitudes.new_zeros(1, len(magnitudes), sum(self.state_sizes))
        return self(magnitudes.transpose(0, 1), state)[0].transpose(0, 1)

    def forward(self, magnitudes: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Magnitudes, (frames, examples, bins), and a state to their mask and the next state."""
        sums, hidden, cell = state.split(list(self.state_sizes), -1)
        loudness, sounding = self.bands.loudness(magnitudes)

        # An exponential mean as a cumulative sum. It stands still in digital silence.
        growth = torch.exp(FORGETTING * sounding.cumsum(0))
        sums = (sums + (growth * torch.cat([loudness, sounding], -1)).cumsum(0)) / growth
        total, count = sums.split([BANDS, 1], -1)
        shape, contrast = level_free(loudness, total / (count + 1e-12))

        inputs = (
            torch.cat([shape, contrast], -1)
            .unflatten(2, (4 * PATCHES, PATCH_BANDS // 2))[:, :, self.seen]
            .flatten(3)
        )
        with quick_products(inputs):
            patches = (self.stem(inputs) + self.places).relu()
            whole = self.before(self.gather(patches.flatten(2)))
            recalled, memory = self.lstm(whole, (hidden.contiguous(), cell.contiguous()))
            context = self.spread(self.after(whole + recalled))
            patches = patches + context.unflatten(2, (PATCHES, WIDTH))
            refined = self.refine(patches).relu()
            threshold, slope = self.threshold(refined).flatten(2), self.slope(refined).flatten(2)
        return self.bands.mask(threshold.float(), slope.float(), contrast), torch.cat(
            [sums[-1:], *memory], -1
        )
