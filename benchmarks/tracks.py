"""How closely one adaptive track of 20 five-word sentences finds a simulated threshold."""

import argparse
from tempfile import TemporaryDirectory

import numpy as np

import unmask
from unmask.listening.design import Design
from unmask.listening.simulation import simulate_listeners

RATE_HZ = 8000


def five_word_set(folder):
    """The default adaptive design. Simulated listeners hear nothing, so hiss stands for speech."""
    hiss = np.random.default_rng(0).normal(0, 0.1, (21, RATE_HZ // 2))
    *speech, noise = ((x, RATE_HZ) for x in hiss)
    texts = [f"here ends sentence number {number}" for number in range(20)]
    design = Design(treatments=["unprocessed"], adaptive=True, practice=0)
    return unmask.make_stimuli(speech, noise, folder, transcripts=texts, design=design)


def track_errors_db(stimuli, srt_db, tracks):
    """A group of one has exactly the given threshold. Each threshold gets its own seeds."""
    first = round(1000 * (srt_db + 100)) * tracks
    alone = (simulate_listeners(stimuli, 1, srt_db, seed=first + n) for n in range(tracks))
    listeners = [listener for (listener,) in alone]
    for number, listener in enumerate(listeners):
        listener.code = f"s{number}"
    rows = unmask.listening_results(stimuli, listeners).listeners
    return np.array([row["srt_db"] for row in rows]) - srt_db


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracks", description=__doc__)
    parser.add_argument("--tracks", type=int, default=500, help="for each threshold")
    tracks = parser.parse_args().tracks
    with TemporaryDirectory() as folder:
        stimuli = five_word_set(folder)
        for srt_db in -15, -10.5, -5, 0, 5.3, 12:
            errors_db = track_errors_db(stimuli, srt_db, tracks)
            print(
                f"simulated threshold {srt_db:+5.1f} dB: bias {np.nanmean(errors_db):+.2f} dB, "
                f"SD {np.nanstd(errors_db):.2f} dB, {np.isnan(errors_db).sum()} without a number"
            )


if __name__ == "__main__":
    main()
