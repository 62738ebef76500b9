"""Score a model on fixed mixtures, and on clean, telephone and reverberant speech."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from pesq import pesq
from scipy.signal import fftconvolve

import unmask
from unmask.audio.reading import find_audio, read_mono
from unmask.audio.resampling import resample

RATE_HZ = 16000


def scores(clean, x):
    intelligibility = unmask.stoi(clean, x, RATE_HZ), unmask.estoi(clean, x, RATE_HZ)
    return [*intelligibility, pesq(RATE_HZ, clean, x, "wb"), unmask.si_sdr(clean, x)]


def in_a_room(x, seed):
    """A reverberation time of 0.6 s, with as much reverberant energy as direct."""
    time_s = np.arange(round(0.6 * RATE_HZ)) / RATE_HZ
    tail = np.random.default_rng(seed).standard_normal(len(time_s)) * 10 ** (-3 * time_s / 0.6)
    return x + fftconvolve(x, tail * (time_s > 0.005) / np.linalg.norm(tail))[: len(x)]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument(
        "mixtures", type=Path, help="holds clean/ and noisy/, named NOISE_SNR_N.wav"
    )
    parser.add_argument("--model", default="general")
    options = parser.parse_args()

    def enhance(x, rate_hz=RATE_HZ):
        return unmask.enhance(x, rate_hz, options.model)

    def before_and_after(clean, x, rate_hz=RATE_HZ):
        return [unmask.stoi(clean, y, rate_hz) for y in (x, enhance(x, rate_hz))]

    results, stois = [], defaultdict(list)
    for index, path in enumerate(find_audio(options.mixtures / "noisy")):
        noisy, clean = (
            read_mono(p, RATE_HZ) for p in (path, options.mixtures / "clean" / path.name)
        )
        results.append(scores(clean, enhance(noisy)))
        noise = path.stem.rsplit("_", 2)[0]
        stois[noise].append([unmask.stoi(clean, noisy, RATE_HZ), results[-1][0]])
        if index % 5:
            continue
        narrow, wet = resample(np.array([clean, noisy]), RATE_HZ, 8000), in_a_room(clean, index)
        for level_db in (-70, 0):
            scaled = clean / np.abs(clean).max() * 10 ** (level_db / 20)
            stois[f"~ clean, peak {level_db} dBFS"].append(before_and_after(scaled, scaled))
        stois["~ 8 kHz, clean"].append(before_and_after(narrow[0], narrow[0], 8000))
        stois["~ 8 kHz, noisy"].append(before_and_after(*narrow, 8000))
        stois["~ room, clean, against itself"].append(before_and_after(wet, wet))
        stois["~ room, clean, against dry"].append(before_and_after(clean, wet))
        stois["~ room, noisy, against dry"].append(before_and_after(clean, wet + noisy - clean))

    print("STOI {:.3f}  ESTOI {:.3f}  PESQ {:.2f}  SI-SDR {:.2f} dB".format(*np.mean(results, 0)))
    print(f"{'STOI':32} before   after  lowest")
    for name, pairs in sorted(stois.items()):
        (before, after), lowest = np.mean(pairs, 0), np.min(pairs, 0)[1]
        print(f"{name.removeprefix('~ '):32} {before:6.3f}  {after:6.3f}  {lowest:6.3f}")


if __name__ == "__main__":
    main()
