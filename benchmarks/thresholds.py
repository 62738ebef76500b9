"""How closely a set's design recovers the known thresholds of simulated listeners."""

import argparse

import numpy as np

from unmask.listening.scoring.analysis import NoiseAnalysis
from unmask.listening.scoring.trials import score_trials
from unmask.listening.simulation import LISTENER_SPREAD_DB, simulate_listeners
from unmask.listening.stimulus_set import StimulusSet


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.thresholds", description=__doc__)
    parser.add_argument("set", help="a set from `unmask stimuli`")
    parser.add_argument("--listeners", type=int, default=20)
    parser.add_argument("--experiments", type=int, default=150)
    options = parser.parse_args()
    stimuli, rng = StimulusSet(options.set), np.random.default_rng(0)
    plan, errors_db, covered = stimuli.plan, [], []
    for seed in range(options.experiments):
        middle = np.interp([0.25, 0.75], [0, 1], [min(plan.snrs_db), max(plan.snrs_db)])
        group_db = {name: rng.uniform(*middle) for name in plan.treatments}
        # An interval is about the population, whose mean a random group misses by this much.
        sampling_db = rng.normal(0, LISTENER_SPREAD_DB / np.sqrt(options.listeners))
        listeners = simulate_listeners(stimuli, options.listeners, 0, group_db, seed=seed)
        trials = score_trials(stimuli, listeners)
        for noise in plan.noises:
            for row in NoiseAnalysis(stimuli, noise.name, trials, "listener").threshold_rows():
                true_db = group_db[row["treatment"]]
                errors_db.append(row["srt_db"] - true_db)
                covered.append(row["srt_low_db"] <= true_db - sampling_db <= row["srt_high_db"])
    print(
        f"{len(errors_db)} simulated thresholds: bias {np.nanmean(errors_db):+.2f} dB, "
        f"RMS error {np.sqrt(np.nanmean(np.square(errors_db))):.2f} dB, "
        f"{np.mean(np.abs(errors_db) <= 0.5):.0%} within 0.5 dB; "
        f"{np.mean(covered):.0%} of the intervals hold the population's threshold"
    )


if __name__ == "__main__":
    main()
