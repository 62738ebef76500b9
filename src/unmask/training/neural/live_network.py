"""The network of the `live` model: causal, and small enough to run every 6 ms."""

import torch
from torch import Tensor, nn

from unmask.filterbanks.stft import Stft
from unmask.training.neural.bands import BANDS, PATCH_BANDS, PATCHES, Bands, level_free

OVERLAP = 6  # Bands that a patch sees on each side of its own.
WIDTH = 24
REFINED = 48
MEMORY = 128
LAYERS = 1
FORGETTING = 0.003  # A frame's share in the running mean: its time constant is 2 s.


class LiveNetwork(nn.Module):
    """A layer shared by all patches, LSTMs over the whole spectrum, then shared layers again.

    Each operation costs about as long to start as to run, so the graph is written to have few.
    """

    stft = Stft(delay_ms=8)
    state_sizes = (BANDS + 1, *[MEMORY] * 2 * LAYERS)
    seen: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bands = Bands()
        firsts = PATCH_BANDS * torch.arange(PATCHES)[:, None]
        seen = (firsts + torch.arange(-OVERLAP, PATCH_BANDS + OVERLAP)).clamp(0, BANDS - 1)
        self.register_buffer("seen", torch.cat([seen, seen + BANDS], 1), persistent=False)
        self.stem = nn.Linear(self.seen.shape[1], WIDTH, bias=False)
        self.places = nn.Parameter(torch.zeros(PATCHES, WIDTH))
        self.gather = nn.Linear(PATCHES * WIDTH, MEMORY)
        self.norms = nn.ModuleList(nn.LayerNorm(MEMORY) for _ in range(LAYERS + 1))
        self.lstms = nn.ModuleList(nn.LSTM(MEMORY, MEMORY) for _ in range(LAYERS))
        self.spread = nn.Linear(MEMORY, PATCHES * WIDTH)
        self.refine = nn.Linear(WIDTH, REFINED)
        self.threshold = nn.Linear(REFINED, PATCH_BANDS, bias=False)
        self.slope = nn.Linear(REFINED, PATCH_BANDS, bias=False)

    def mask(self, magnitudes: Tensor) -> Tensor:
        """(examples, frames, bins), from rest."""
        state = magnitudes.new_zeros(1, len(magnitudes), sum(self.state_sizes))
        return self(magnitudes.transpose(0, 1), state)[0].transpose(0, 1)

    def forward(self, magnitudes: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Magnitudes, (frames, examples, bins), and a state to their mask and the next state."""
        sums, *memories = state.split(list(self.state_sizes), -1)
        loudness, sounding = self.bands.loudness(magnitudes)

        # An exponential mean as a cumulative sum. It stands still in digital silence.
        growth = torch.exp(FORGETTING * sounding.cumsum(0))
        sums = (sums + (growth * torch.cat([loudness, sounding], -1)).cumsum(0)) / growth
        total, count = sums.split([BANDS, 1], -1)
        shape, contrast = level_free(loudness, total / (count + 1e-12))

        inputs = torch.cat([shape, contrast], -1)[:, :, self.seen]
        patches = (self.stem(inputs) + self.places).relu()
        whole, following = self.gather(patches.flatten(2)), [sums[-1:]]
        for index, lstm in enumerate(self.lstms):
            memory = memories[2 * index].contiguous(), memories[2 * index + 1].contiguous()
            output, memory = lstm(self.norms[index](whole), memory)
            whole = whole + output
            following += memory
        patches = patches + self.spread(self.norms[-1](whole)).unflatten(2, (PATCHES, WIDTH))
        refined = self.refine(patches).relu()
        threshold, slope = self.threshold(refined).flatten(2), self.slope(refined).flatten(2)
        return self.bands.mask(threshold, slope, contrast), torch.cat(following, -1)
