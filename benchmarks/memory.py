"""Measure the peak memory of noise, mix, ideal, snr and features on an hour at 48 kHz.

Needs Linux or macOS, and 6 GB in the temporary folder.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.files import apart, measure, write_recordings

RATE_HZ, TARGET_MB = 48000, 600
KINDS = "speech-shaped", "speech-modulated", "modulated-pink", "crackling"


def jobs(speech, noise, duration_s):
    """Each job's name, arguments and output."""
    size = "--duration", duration_s, "--rate", RATE_HZ
    for kind in KINDS:
        yield f"noise {kind}", ["noise", kind, *size], "noise.wav"
    for kind, *more in ["speech-modulated"], ["babble", "--talkers", 1]:
        yield f"noise {kind} --speech", ["noise", kind, *size, "--speech", speech, *more], "n.wav"
    mix = ["mix", "--speech", speech, "--noise", noise]
    yield "mix", mix, "set"
    yield "mix --sentences", [*mix, "--sentences", round(duration_s / 5)], "set"
    yield "ideal", ["ideal", speech, noise, "--snr", 0], "ideal.wav"
    yield "snr .npz", ["snr", speech], "snr.npz"
    yield "snr .png", ["snr", speech], "snr.png"
    yield "features .mat --deltas", ["features", speech, "--deltas"], "features.mat"
    yield "features .npz --kind log", ["features", speech, "--kind", "log"], "features.npz"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--only", default="", help="run the jobs whose names hold this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        speech, noise, out = (Path(name, file) for file in ("speech.wav", "noise.wav", "out"))
        apart(write_recordings, [speech, noise], 60 * options.minutes, RATE_HZ, 1)
        for job, arguments, output in jobs(speech, noise, 60 * options.minutes):
            if options.only in job:
                cost = measure("-m", "unmask", *arguments, "-o", out / output)
                verdict = "met" if cost.peak_mb < TARGET_MB else "MISSED"
                print(f"{job:32} {cost}  under {TARGET_MB} MB: {verdict}", flush=True)
                shutil.rmtree(out)


if __name__ == "__main__":
    main()
