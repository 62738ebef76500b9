"""The network of the `live` model: causal, and small enough to run every 4 ms."""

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
    as_pairs,
    level_free,
    starting_at_zero,
)
from unmask.training.neural.precision import quick_products
from unmask.training.neural.treble import Treble

WIDTH = 24
REFINED = 48
MEMORY = 128
PATCH_MEMORY = 32
FORGETTING = 0.002  # A frame's share in a running mean: its time constant is 2 s.
STATE = {
    "sums": BANDS + 1,
    "spectrum": 2 * RESOLVED_BINS,
    **dict.fromkeys(("hidden", "cell", "deep_hidden", "deep_cell"), MEMORY),
    **dict.fromkeys(("patch_hidden", "patch_cell"), PATCHES * PATCH_MEMORY),
    "treble_sums": TREBLE_BANDS + 1,
    **dict.fromkeys(("treble_hidden", "treble_cell"), TREBLE_BANDS * treble.WIDTH),
}
State = dict[str, Tensor]


class LiveNetwork(nn.Module):
    """A layer shared by all patches, two LSTMs over the whole spectrum, then one along each patch.

    Each operation costs about as long to start as to run, so the graph is written to have few.
    Tensors are (frames, examples, ...).
    """

    stfts = tuple(Stft(delay_ms=delay_ms, hop_ms=4, treble=True) for delay_ms in (8, 5))
    state_sizes = tuple(STATE.values())
    seen: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bands = Bands()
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
        state = spectra.new_zeros(1, len(spectra), sum(self.state_sizes))
        return self(spectra.transpose(0, 1), state)[0].transpose(0, 1)

    def forward(self, spectra: Tensor, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Spectra, (frames, examples, rows, 2), and a state to their mask and the next state."""
        state = dict(zip(STATE, packed.split(list(self.state_sizes), -1), strict=True))
        spectra = spectra.transpose(2, 3).contiguous()
        magnitudes = spectra.square().sum(2).sqrt()
        loudness, sounding = self.bands.loudness(magnitudes[..., :BINS])
        growth = torch.exp(FORGETTING * sounding.cumsum(0))
        typical, state["sums"] = _running_mean(loudness, sounding, growth, state["sums"])
        shape, contrast, level = level_free(loudness, typical)

        # With no later frame to compare, a bin's fourth neighbour is itself.
        own = spectra[..., :RESOLVED_BINS]
        history = torch.cat([state["spectrum"].unflatten(2, (2, RESOLVED_BINS)), own])
        ratios, state["spectrum"] = (
            phase.ratios(spectra, history[:-1], own),
            history[-1:].flatten(2),
        )
        with quick_products(spectra):
            gains, weights = self._decide(shape, contrast, ratios, state)
        real, imaginary = phase.corrected(self.bands.for_bins(gains), ratios, weights)

        if int(spectra.shape[3]) > BINS:
            above, top_gain = magnitudes[..., BINS:].sqrt(), Treble.top_gain(gains)
            quietness = Treble.quietness(top_gain)
            noise, state["treble_sums"] = _running_mean(
                above, quietness, growth, state["treble_sums"]
            )
            memory = _recall(state, "treble_", treble.WIDTH)
            above, memory = self.treble(above, noise, level, [shape, gains], top_gain, memory)
            real = torch.cat([real, above], -1)
            _remember(state, "treble_", memory)
        return as_pairs(real, imaginary), torch.cat([x.float() for x in state.values()], -1)

    def _decide(
        self, shape: Tensor, contrast: Tensor, ratios: Tensor, state: State
    ) -> tuple[Tensor, Tensor]:
        """Each band's gain, and the weights of the complex filter."""

        def run(lstm: nn.LSTM, name: str, x: Tensor) -> Tensor:
            output, memory = lstm(x, _recall(state, name, lstm.hidden_size))
            _remember(state, name, memory)
            return output

        kind = ratios.dtype
        halves = torch.cat([shape, contrast], -1).to(kind).unflatten(2, (4 * PATCHES, -1))
        phases = functional.pad(
            self.phase_stem(ratios), (0, 0, 0, PATCHES - phase.RESOLVED_PATCHES)
        )
        early, late = phases.split([WIDTH, REFINED], -1)
        patches = self.stem(
            halves.index_select(2, self.seen).flatten(2).unflatten(2, (PATCHES, -1))
        )
        patches = (patches + self.places.to(kind) + early).relu()

        whole = self.before(self.gather(patches.flatten(2)))
        whole = self.after(whole + run(self.lstm, "", whole))
        whole = whole + self.depth.to(kind) * run(self.deep_lstm, "deep_", whole)
        patches = patches + self.spread(whole).unflatten(2, (PATCHES, WIDTH))
        refined = (self.refine(patches) + late).relu()
        tracked = run(self.patch_lstm, "patch_", refined.flatten(1, 2))
        both = torch.cat([refined, tracked.reshape(*refined.shape[:3], PATCH_MEMORY)], -1)

        # One product serves all heads. A band's contrast counts with a threshold and a slope.
        head = torch.cat([self.threshold.weight, self.slope.weight])
        head = torch.cat([head, self.patch_head.weight], 1)
        threshold, slope = functional.linear(both, head).float().split([PATCH_BANDS] * 2, -1)
        gains = (threshold.flatten(2) + slope.flatten(2) * contrast).sigmoid()
        return gains, self.phase_head(both[:, :, : phase.RESOLVED_PATCHES])


def _running_mean(x: Tensor, weight: Tensor, growth: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
    """An exponential mean as a cumulative sum, and its last sums."""
    sums = (sums + (functional.pad(x, (0, 1), value=1.0) * (weight * growth)).cumsum(0)) / growth
    total, count = sums.split([int(x.shape[2]), 1], -1)
    return total / (count + 1e-12), sums[-1:]


def _recall(state: State, name: str, width: int) -> tuple[Tensor, Tensor]:
    hidden, cell = (state[name + part].reshape(1, -1, width) for part in ("hidden", "cell"))
    return hidden.contiguous(), cell.contiguous()


def _remember(state: State, name: str, memory: tuple[Tensor, Tensor]) -> None:
    for part, value in zip(("hidden", "cell"), memory, strict=True):
        state[name + part] = value.reshape(1, -1, STATE[name + part])
