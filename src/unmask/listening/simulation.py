"""Simulated listeners with known thresholds, for checking an analysis or planning a test."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from unmask.core.errors import UnmaskError
from unmask.listening.adaptive import stimulus_for
from unmask.listening.answers import Answer, Listener, Playing
from unmask.listening.design import SIMULATED_SRT_DB
from unmask.listening.stimulus_set import StimulusSet
from unmask.listening.words import words

MAX_LISTENERS = 1000
SLOPE_PER_DB = 0.15
LISTENER_SPREAD_DB = 1.0
TRIAL_SPREAD_DB = 1.5


def simulate_listeners(
    stimuli: StimulusSet,
    count: int,
    srt_db: float = SIMULATED_SRT_DB,
    by_treatment: Mapping[str, float] | None = None,
    *,
    seed: int = 0,
) -> list[Listener]:
    """`count` listeners who type each word with a probability set by the SNR. They hear nothing.

    Their mean threshold is exactly `srt_db`, or a treatment's entry in `by_treatment`, in dB SNR.
    Listeners and trials scatter around it, so the words of one sentence tend to be caught or missed
    together. Give the result to `unmask.listening_results`, which has an example.
    """
    thresholds_db = dict.fromkeys(stimuli.plan.treatments, srt_db) | dict(by_treatment or {})
    if unknown := thresholds_db.keys() - set(stimuli.plan.treatments):
        names = ", ".join(stimuli.plan.treatments)
        raise UnmaskError(f"the set has no treatment {min(unknown)!r}; it has {names}")
    if not np.isfinite(list(thresholds_db.values())).all():
        raise UnmaskError("a simulated threshold must be a finite number of dB")
    if not 1 <= count <= MAX_LISTENERS:
        raise UnmaskError(f"cannot simulate {count} listeners; ask for 1 to {MAX_LISTENERS}")
    rng = np.random.default_rng(seed)
    key = stimuli.answer_key()
    spoken = {name: np.array(words(text)) for name, text in key.items()}
    offsets_db = rng.normal(0, LISTENER_SPREAD_DB, count)
    listeners = []
    for number, offset_db in enumerate(offsets_db - offsets_db.mean()):
        list_number = number % len(stimuli.lists) + 1
        listener = Listener(f"simulated-{number + 1:02d}", list_number, simulated=True)
        for trial in range(len(stimuli.practice), len(stimuli.trials(list_number))):
            stimulus = stimulus_for(stimuli, listener, trial, key)
            _, snr_db, treatment = stimulus.condition
            above_db = snr_db - rng.normal(thresholds_db[treatment] + offset_db, TRIAL_SPREAD_DB)
            own = spoken[stimulus.sentence]
            caught = rng.random(len(own)) < expit(4 * SLOPE_PER_DB * above_db)
            listener.played[trial] = Playing(stimulus.file)
            listener.answers[trial] = Answer(" ".join(own[caught]))
        listeners.append(listener)
    return listeners
