"""The path from audio to audio in PyTorch, and the loss on its output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unmask.core.types import Array
from unmask.filterbanks.stft import Stft
from unmask.training.neural.pool import RATE_HZ

SEGMENT_FRAMES = 24  # The 384 ms over which STOI correlates envelopes.


class TorchStft(nn.Module):
    """The frames of an `Stft`, with gradients. Spectra are (examples, frames, bins).

    Several may be given that differ only in their delay. The examples then take turns.
    """

    analysis: Tensor
    syntheses: Tensor

    def __init__(self, *stfts: Stft, rate_hz: int = RATE_HZ) -> None:
        super().__init__()
        analysis, longest, self.hop = stfts[0].windows(rate_hz)
        self.overlap = len(longest) - self.hop
        windows = (stft.windows(rate_hz).synthesis for stft in stfts)
        syntheses = np.array([np.pad(one, (len(longest) - len(one), 0)) for one in windows])
        self.register_buffer("analysis", torch.tensor(analysis), persistent=False)
        self.register_buffer("syntheses", torch.tensor(syntheses), persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        size, tail = len(self.analysis), self.overlap + -(audio.shape[1] + self.overlap) % self.hop
        padded = functional.pad(audio, (size - self.hop, tail))
        return torch.fft.rfft(padded.unfold(1, size, self.hop) * self.analysis)

    def inverse(self, spectra: Tensor, samples: int) -> Tensor:
        turns = torch.arange(len(spectra), device=spectra.device) % len(self.syntheses)
        windows = self.syntheses[turns, None]
        frames = torch.fft.irfft(spectra)[..., -windows.shape[2] :] * windows
        heads, tails = frames.split([self.hop, self.overlap], dim=2)
        audio = heads + functional.pad(tails, (0, self.hop - self.overlap, 1, -1))
        return audio.flatten(1)[:, self.overlap : self.overlap + samples]


class Loss(nn.Module):
    """Spectral error and disturbance for quality, correlation for intelligibility, and SNR.

    The two weights are relative to the correlation's, and that of the SNR is for each decibel.
    """

    bands: Tensor
    barks: Tensor

    def __init__(self, disturbance: float, snr: float) -> None:
        super().__init__()
        self.stft, self._disturbance_weight, self._snr_weight = TorchStft(Stft()), disturbance, snr
        self.register_buffer("bands", _members(150 * 2 ** ((np.arange(17) - 0.5) / 3)))
        barks = _members(600 * np.sinh(np.linspace(0.9, 19.7, 45) / 6))
        self.register_buffer("barks", barks, persistent=False)

    def forward(self, clean: Tensor, noisy: Tensor, output: Tensor) -> Tensor:
        energy = clean.square().mean(1)
        level = energy + 0.02 * noisy.square().mean(1) + 1e-6  # Defined for noise alone too.
        snr_db = -10 * torch.log10((output - clean).square().mean(1) / level + 1e-4)
        scale = (256 * level[:, None]).rsqrt()
        target, estimate = self._power(clean * scale), self._power(output * scale)
        error = compress(estimate) - compress(target)
        spectral = (error.square().mean((1, 2)) + 1e-4).sqrt()
        correlation = _envelope_correlation(target @ self.bands, estimate @ self.bands)
        disturbance = _disturbance(target @ self.barks, estimate @ self.barks)
        quality = 2.5 * spectral + self._disturbance_weight * disturbance
        return (quality - correlation - self._snr_weight * snr_db).mean()

    def _power(self, audio: Tensor) -> Tensor:
        spectra = self.stft(audio)
        return spectra.real.square() + spectra.imag.square()


def _members(edges_hz: Array) -> Tensor:
    """1 where a bin lies in a band, (bins, bands)."""
    band_of_bin = np.digitize(Stft().grid(RATE_HZ).centres_hz, edges_hz) - 1
    return torch.tensor(band_of_bin[:, None] == np.arange(len(edges_hz) - 1)).float()


def _disturbance(target: Tensor, estimate: Tensor) -> Tensor:
    """The audible error in loudness, on about the scale of PESQ, whose principles it follows.

    Small errors are masked, added sound disturbs more than missing sound, and a syllable is as
    bad as its worst moments.
    """
    wanted, found = (4.4 * torch.exp(0.23 * torch.log(x + 1e-5)) for x in (target, estimate))
    audible = ((found - wanted).abs() - torch.minimum(found, wanted) / 4).relu()
    added = ((estimate.detach() + 1e-5) / (target + 1e-5) - 2).clamp(0, 12)
    overall = (audible.square().mean(2) + 1e-6).sqrt()
    frames = 1.4 * torch.stack([overall, torch.tanh((audible * added).mean(2) / 2)])
    syllables = ((frames**6).unfold(2, 20, 10).mean(3) + 1e-12) ** (1 / 3)
    return syllables.mean(2).sqrt().sum(0)


def compress(power: Tensor) -> Tensor:
    return torch.exp(0.15 * torch.log(power + 1e-6))


def _envelope_correlation(target: Tensor, estimate: Tensor) -> Tensor:
    """As ESTOI plus half of STOI, from band powers (examples, frames, bands), where speech is."""
    loudness = target.sum(2, keepdim=True)
    active = (loudness > 1e-4 * loudness.amax(1, keepdim=True) + 1e-6).float()
    active, target, estimate = (
        x.unfold(1, SEGMENT_FRAMES, 3)
        for x in (active, (target + 1e-5).sqrt(), (estimate + 1e-5).sqrt())
    )
    frames = active.sum(3, keepdim=True)

    def over_time(x: Tensor) -> Tensor:
        x = (x - (x * active).sum(3, keepdim=True) / (frames + 1e-6)) * active
        return x * (x.square().sum(3, keepdim=True) + 1e-4).rsqrt()

    def over_bands(x: Tensor) -> Tensor:
        x = x - x.mean(2, keepdim=True)
        return x * (x.square().sum(2, keepdim=True) + 1e-4).rsqrt()

    target, estimate = over_time(target), over_time(estimate)
    weights = frames[:, :, 0, 0]
    plain = (target * estimate).sum(3).mean(2) * weights
    extended = (over_bands(target) * over_bands(estimate)).sum((2, 3))
    return (extended + plain / 2).sum(1) / (weights.sum(1) + SEGMENT_FRAMES)


class Enhancer(nn.Module):
    """Noisy audio to cleaned audio, both (examples, samples), through a mask network."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.stft = network, TorchStft(*network.stfts)
        self.objective = Loss(**network.loss_weights)

    def forward(self, noisy: Tensor) -> Tensor:
        spectra = self.stft(noisy)
        mask = torch.view_as_complex(self.network.mask(torch.view_as_real(spectra)).contiguous())
        return self.stft.inverse(spectra * mask, noisy.shape[1])

    def loss(self, noisy: Tensor, clean: Tensor) -> Tensor:
        return self.objective(clean, noisy, self(noisy))
