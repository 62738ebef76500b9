"""The part of a network that judges the sound above 8 kHz by its own content.

The bands share their weights, so what is learned up to 16 kHz also serves above it.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.filterbanks.stft import TREBLE_BANDS
from unmask.training.neural.bands import BANDS, starting_at_zero

WIDTH = 16
TOP_BANDS = 12  # Of the main network's, from 6 to 8 kHz.
TRAINED_BANDS = 12  # Up to 16 kHz. Each band above counts as the last of them.
Memory = tuple[Tensor, Tensor]


class Treble(nn.Module):
    """Tensors are (frames, examples, ...). Untrained, it follows the gain below 8 kHz."""

    def __init__(self, looks_ahead: bool) -> None:
        super().__init__()
        self.own = nn.Linear(4, WIDTH, bias=False)
        self.context = nn.Sequential(
            nn.Linear(2 * BANDS + 2 * TRAINED_BANDS, 2 * WIDTH),
            nn.ReLU(),
            nn.Linear(2 * WIDTH, WIDTH, bias=False),
        )
        self.places = nn.Parameter(torch.zeros(TRAINED_BANDS, WIDTH))
        self.lstm = nn.LSTM(WIDTH, WIDTH, bidirectional=looks_ahead)
        self.refine = nn.Linear((2 + looks_ahead) * WIDTH, 2 * WIDTH)
        self.head = starting_at_zero(2 * WIDTH, 1, bias=True)

    def forward(
        self,
        shape: Tensor,
        contrast: Tensor,
        below: list[Tensor],
        top_gain: Tensor,
        memory: Memory | None = None,
    ) -> tuple[Tensor, Memory]:
        """The first two are the treble's own. `below` has the main network's shape and gains."""
        frames, examples = shape.shape[:2]
        sides = [functional.pad(contrast, (step, -step)) for step in (1, -1)]
        own = torch.cat([shape, contrast, *sides], -1).reshape(-1, 4, TREBLE_BANDS).transpose(1, 2)
        seen = torch.cat([*below, shape[..., :TRAINED_BANDS], contrast[..., :TRAINED_BANDS]], -1)
        places = self.places[torch.arange(TREBLE_BANDS).clamp(max=TRAINED_BANDS - 1)]
        bands = self.own(own) + places + self.context(seen.flatten(0, 1))[:, None]
        bands = bands.relu().reshape(frames, -1, WIDTH)
        recalled, memory = self._recall(bands, memory)
        change = self.head(self.refine(torch.cat([bands, recalled], -1).flatten(0, 1)).relu())
        odds = (top_gain + 0.01) / (1.01 - top_gain)
        return (odds.log() + 4 * change.reshape(frames, examples, -1)).sigmoid(), memory

    def _recall(self, bands: Tensor, memory: Memory | None) -> tuple[Tensor, Memory]:
        """Looking ahead, the LSTM takes frames in pairs, which is quicker and loses nothing."""
        if not self.lstm.bidirectional:
            return self.lstm(bands, memory)
        recalled, last = self.lstm((bands[::2] + bands[1::2]) / 2)
        return torch.stack([recalled, recalled], 1).flatten(0, 1), last


def top_gain_of(gains: Tensor) -> Tensor:
    return gains[..., -TOP_BANDS:].mean(-1, keepdim=True)
