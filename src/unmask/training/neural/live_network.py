"""The network of the `live` model: causal, and small enough to run every 4 ms."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.filterbanks.stft import TREBLE_BANDS, Stft
from unmask.training.neural import phase, treble
from unmask.training.neural.bands import (
    BANDS,
    BINS,
    PATCH_BANDS,
    PATCHES,
    RESOLVED_BINS,
    Bands,
    level_free,
    odds,
    starting_at_zero,
    without_treble,
)
from unmask.training.neural.precision import quick_products
from unmask.training.neural.treble import Treble, top_gain_of

WIDTH = 24
REFINED = 48
MEMORY = 128
PATCH_MEMORY = 32
FORGETTING = 0.002  # A frame's share in a running mean: its time constant is 2 s.
STATE: dict[str, tuple[int, ...]] = {
    "sums": (1, BANDS + TREBLE_BANDS + 1),
    "spectrum": (1, 2, RESOLVED_BINS),
    **dict.fromkeys(("hidden", "cell", "deep_hidden", "deep_cell"), (1, MEMORY)),
    **dict.fromkeys(("patch_hidden", "patch_cell"), (PATCHES, PATCH_MEMORY)),
    **dict.fromkeys(("treble_hidden", "treble_cell"), (TREBLE_BANDS, treble.WIDTH)),
}


class LiveNetwork(nn.Module):
    """A layer shared by all patches, two LSTMs over the whole spectrum, then one along each patch.

    Each operation costs about as long to start as to run, so the graph is written to have few.
    Tensors are (frames, examples, ...).
    """

    # Examples take turns at these delays.
    stfts = tuple(Stft(delay_ms=delay_ms, hop_ms=4, treble=True) for delay_ms in (8, 8, 8, 5))
    state_shapes = STATE
    # Intelligibility counts for more than in `general`, as it does in a hearing aid.
    loss_weights: ClassVar = {"disturbance": 0.12, "snr": 0.05}
    seen: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bands, self.filter = Bands(), phase.PhaseFilter()
        # A patch sees its own bands and half of each neighbour's.
        halves = (2 * torch.arange(PATCHES)[:, None] + torch.arange(-1, 3)).clamp(
            0, 2 * PATCHES - 1
        )
        seen = torch.cat([halves, halves + 2 * PATCHES], 1).flatten()
        self.register_buffer("seen", seen, persistent=False)
        self.stem = nn.Linear(4 * PATCH_BANDS, WIDTH, bias=False)
        self.phase_stem = starting_at_zero(phase.SIZE, WIDTH + REFINED)
        self.places = nn.Parameter(torch.zeros(PATCHES, WIDTH))
        self.gather = nn.Linear(PATCHES * WIDTH, MEMORY, bias=False)
        self.before, self.after = nn.LayerNorm(MEMORY), nn.LayerNorm(MEMORY)
        self.lstm, self.deep_lstm = nn.LSTM(MEMORY, MEMORY), nn.LSTM(MEMORY, MEMORY)
        self.depth = nn.Parameter(torch.zeros(MEMORY))
        self.spread = nn.Linear(MEMORY, PATCHES * WIDTH, bias=False)
        self.refine = nn.Linear(WIDTH, REFINED)
        self.threshold = nn.Linear(REFINED, PATCH_BANDS, bias=False)
        self.slope = nn.Linear(REFINED, PATCH_BANDS, bias=False)
        self.patch_lstm = nn.LSTM(REFINED, PATCH_MEMORY)
        self.patch_head = starting_at_zero(PATCH_MEMORY, 2 * PATCH_BANDS)
        self.phase_head = starting_at_zero(REFINED + PATCH_MEMORY, phase.SIZE)
        self.treble = Treble(looks_ahead=False)

    def mask(self, spectra: Tensor) -> Tensor:
        """Both are (examples, frames, rows, 2), from rest. The rows above 8 kHz may be left out."""
        examples, rows = len(spectra), spectra.shape[2]
        shapes = STATE | {"sums": (1, rows - BINS + BANDS + 1)}
        state = [spectra.new_zeros(1, examples * each, *rest) for each, *rest in shapes.values()]
        return self(spectra.transpose(0, 1), *state)[0].transpose(0, 1)

    def forward(self, spectra: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
        """Spectra, (frames, examples, rows, 2), and a state to their mask and the next state."""
        state = dict(zip(STATE, parts, strict=True))
        spectra = spectra.transpose(2, 3).contiguous()
        loudness = self.bands.loudness(spectra)
        typical, state["sums"] = _running_mean(loudness, state["sums"])
        inputs = level_free(loudness, typical)[:2]
        (shape, treble), (contrast, treble_contrast) = map(without_treble, inputs)

        # With no later frame to compare, a bin's fourth neighbour is itself.
        own = spectra[..., :RESOLVED_BINS]
        earlier, state["spectrum"] = torch.cat([state["spectrum"], own]).split([own.shape[0], 1])
        ratios = self.filter.ratios(spectra, own, earlier, own)
        with quick_products(spectra):
            gains, correction = self._decide(shape, contrast, ratios, state)
        if int(treble.shape[2]):
            memory = state["treble_hidden"], state["treble_cell"]
            treble, (state["treble_hidden"], state["treble_cell"]) = self.treble(
                treble, 3 * treble_contrast, [shape, gains], top_gain_of(gains), memory
            )
        return self.bands.mask(gains, correction, treble), *state.values()

    def _decide(
        self, shape: Tensor, contrast: Tensor, ratios: Tensor, state: dict[str, Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """Each band's gain, and the complex filter's correction."""

        def run(lstm: nn.LSTM, name: str, x: Tensor) -> Tensor:
            hidden, cell = name + "hidden", name + "cell"
            output, (state[hidden], state[cell]) = lstm(x, (state[hidden], state[cell]))
            return output

        kind, by_patch = ratios.dtype, (*shape.shape[:2], PATCHES, -1)
        halves = torch.cat([shape, contrast], -1).to(kind).unflatten(2, (4 * PATCHES, -1))
        phases = functional.pad(
            self.phase_stem(ratios), (0, 0, 0, PATCHES - phase.RESOLVED_PATCHES)
        )
        early, late = phases.split([WIDTH, REFINED], -1)
        patches = self.stem(halves.index_select(2, self.seen).reshape(by_patch))
        patches = (patches + self.places.to(kind) + early).relu().flatten(2)

        whole = self.before(self.gather(patches))
        whole = self.after(whole + run(self.lstm, "", whole))
        whole = whole + self.depth.to(kind) * run(self.deep_lstm, "deep_", whole)
        refined = self.refine((patches + self.spread(whole)).reshape(-1, WIDTH))
        refined = (refined.reshape(by_patch) + late).relu().flatten(1, 2)
        both = torch.cat([refined, run(self.patch_lstm, "patch_", refined)], -1).reshape(by_patch)

        head = torch.cat([self.threshold.weight, self.slope.weight])
        verdicts = functional.linear(both, torch.cat([head, self.patch_head.weight], 1))
        gains = odds(verdicts, contrast).sigmoid()
        return gains, self.filter.correction(self.phase_head, both, ratios)


def _running_mean(x: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
    """An exponential mean over frames as a cumulative sum, and the sums to go on from."""
    growth = torch.exp(FORGETTING * torch.arange(x.shape[0], device=x.device))[:, None, None]
    sums = (sums + (functional.pad(x, (0, 1), value=1.0) * growth).cumsum(0)) / growth
    total, count = sums.split([int(x.shape[2]), 1], -1)
    return total / count, sums[x.shape[0] - 1 :] * math.exp(-FORGETTING)
