"""Compare ways to apply a mask within 8 ms, by giving each the ideal ratio mask."""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

import unmask
from unmask.audio.reading import find_audio, read_mono
from unmask.corpus.noise import load_noise
from unmask.filterbanks.stft import Stft

RATE_HZ = 16000
LOW_DELAY = Stft(delay_ms=8)


def by_stft(stft):
    def apply(mixture):
        mask = unmask.ideal_ratio_mask(mixture.speech, mixture.noise, RATE_HZ, stft)
        return unmask.apply_mask(mixture.noisy, RATE_HZ, mask, stft, floor=0.01)

    return apply


def by_minimum_phase(mixture):
    """The same masks and cross-fades as the low-delay transform, but through causal filters."""
    mask = unmask.ideal_ratio_mask(mixture.speech, mixture.noise, RATE_HZ, LOW_DELAY).values
    analysis, synthesis, hop = LOW_DELAY.windows(RATE_HZ)
    size, length = len(analysis), len(synthesis)
    cepstra = np.fft.irfft(np.log(np.maximum(mask.T, 0.01)))
    cepstra *= np.concatenate([[1], np.full(size // 2 - 1, 2), [1], np.zeros(size // 2 - 1)])
    filters = np.fft.irfft(np.exp(np.fft.rfft(cepstra)))
    x = np.pad(mixture.noisy, (size + length - 1 - hop, size))
    y = np.zeros(len(x))
    for frame, taps in enumerate(filters):
        filtered = fftconvolve(x[frame * hop :][: size + length - 1], taps, "valid")
        y[frame * hop :][:length] += filtered * synthesis * analysis[-length:]
    return y[length - hop :][: len(mixture.noisy)]


def by_aligned_gammatone(mixture):
    """Each band is delayed to a peak of its impulse response, at 4 ms or as near as it can be."""
    units, delay = unmask.GammatoneSynthesis(window_ms=4), 64
    mask = unmask.ideal_ratio_mask(mixture.speech, mixture.noise, RATE_HZ, units)
    responses = unmask.gammatone(np.eye(1, delay + 1)[0], RATE_HZ)
    times_s = np.arange(len(mixture.noisy)) / RATE_HZ
    y = np.zeros(len(times_s) + delay)
    for band, gains, response in zip(
        unmask.gammatone(mixture.noisy, RATE_HZ), mask.values, responses, strict=True
    ):
        peak = np.abs(response).argmax()
        weighted = band * np.interp(times_s, mask.times_s, np.maximum(gains, 0.01))
        y[delay - peak :][: len(band)] += np.sign(response[peak]) * weighted
    return y[delay:]


CANDIDATES = {
    "32 ms analysis, 8 ms synthesis": by_stft(LOW_DELAY),
    "8 ms analysis and synthesis": by_stft(Stft(window_ms=8)),
    "minimum-phase filter": by_minimum_phase,
    "delay-aligned gammatone bands": by_aligned_gammatone,
    "32 ms analysis and synthesis": by_stft(Stft()),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.resynthesis", description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    options = parser.parse_args()
    noise, paths = load_noise(options.noise, RATE_HZ), find_audio(options.speech)
    mixtures = [
        unmask.mix(read_mono(path, RATE_HZ)[: 4 * RATE_HZ], noise, RATE_HZ, 0, seed=seed)
        for seed, path in enumerate(paths[:: max(1, len(paths) // 12)])
    ]
    for name, apply in CANDIDATES.items():
        pairs = [(mixture.speech, apply(mixture)) for mixture in mixtures]
        estoi, si_sdr = np.mean([(unmask.estoi(*p, RATE_HZ), unmask.si_sdr(*p)) for p in pairs], 0)
        print(f"{name:32} ESTOI {estoi:.3f}  SI-SDR {si_sdr:.1f} dB")


if __name__ == "__main__":
    main()
