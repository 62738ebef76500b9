"""The part of a network that judges the sound above 8 kHz by its own content.

All bands share their weights, so what is learned up to 16 kHz also serves above it.
"""

import torch
from torch import Tensor, nn

from unmask.filterbanks.stft import TREBLE_BANDS
from unmask.training.neural.bands import BANDS, starting_at_zero

WIDTH = 16
TOP_BANDS = 12  # Of the main network's, from 6 to 8 kHz.
COMMON_BANDS = 8  # Most recordings that have treble have these.


class Treble(nn.Module):
    """Tensors are (frames, examples, ...). Untrained, it follows the gain below 8 kHz."""

    def __init__(self, looks_ahead: bool) -> None:
        super().__init__()
        self.own = nn.Linear(2, WIDTH)
        self.context = nn.Linear(2 * BANDS + COMMON_BANDS, WIDTH, bias=False)
        self.lstm = nn.LSTM(WIDTH, WIDTH, bidirectional=looks_ahead)
        self.refine = nn.Linear((2 + looks_ahead) * WIDTH, WIDTH)
        self.head = starting_at_zero(WIDTH, 1, bias=True)

    @staticmethod
    def top_gain(gains: Tensor) -> Tensor:
        return gains[..., -TOP_BANDS:].mean(-1, keepdim=True)

    @staticmethod
    def quietness(top_gain: Tensor) -> Tensor:
        """Each frame's weight in the mean that stands for the noise."""
        return (1.05 - top_gain).square()

    def forward(
        self,
        loudness: Tensor,
        noise: Tensor,
        level: Tensor,
        below: list[Tensor],
        top_gain: Tensor,
        memory: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """`below` has the main network's input shape and its gains, and `level` its level."""
        least = 0.01 * level
        shape = torch.log(loudness + least)
        contrast = 3 * (shape - torch.log(noise + least))
        own = torch.stack([shape - level.log(), contrast], -1)
        context = self.context(torch.cat([*below, contrast[..., :COMMON_BANDS]], -1))
        bands = (self.own(own) + context[:, :, None]).relu().flatten(1, 2)
        recalled, memory = self.lstm(bands, memory)
        change = self.head(self.refine(torch.cat([bands, recalled], -1)).relu())
        odds = (top_gain + 0.01) / (1.01 - top_gain)
        return (
            odds.log() + 4 * change.reshape(change.shape[0], -1, TREBLE_BANDS)
        ).sigmoid(), memory
