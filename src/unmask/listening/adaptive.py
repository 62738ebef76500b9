"""Adaptive tracks, by Brand and Kollmeier's (2002) rule for the SNR of 50 % words correct."""

from collections.abc import Iterable, Mapping

from unmask.listening.answers import Listener
from unmask.listening.stimulus_set import Stimulus, StimulusSet
from unmask.listening.words import words_correct

SLOPE_PER_DB = 0.15
_FIRST_SPEED, _SLOWING, _LOWEST_SPEED = 1.5, 1.41, 0.1


def track_snr_db(
    scores: Iterable[float], start_db: float, lowest_db: float, highest_db: float
) -> float:
    """Where a track stands after sentences with these shares of their words correct.

    Each step is -f (score - 0.5) / slope, with f = 1.5 / 1.41^reversals and at least 0.1.
    """
    snr_db, reversals, last_step_db = start_db, 0, 0.0
    for score in scores:
        speed = max(_FIRST_SPEED / _SLOWING**reversals, _LOWEST_SPEED)
        step_db = -speed * (score - 0.5) / SLOPE_PER_DB
        snr_db = min(max(snr_db + step_db, lowest_db), highest_db)
        reversals += step_db * last_step_db < 0
        last_step_db = step_db or last_step_db
    return snr_db


def stimulus_for(
    stimuli: StimulusSet, listener: Listener, trial: int, key: Mapping[str, str]
) -> Stimulus:
    """What a listener has heard in a trial, or is to hear in the next.

    A track is worked out from the stored answers, so it has no state that a restart could lose.
    """
    plan, practice = stimuli.plan, len(stimuli.practice)
    if playing := listener.played.get(trial):
        return stimuli.by_file[playing.file]
    listed = stimuli.trials(listener.list_number)
    if plan.start_snr_db is None or trial < practice:
        return listed[trial]
    counts = (
        words_correct(key[listed[earlier].sentence], answer.text)
        for earlier, answer in sorted(listener.answers.items())
        if practice <= earlier < trial
        and listed[earlier].condition == listed[trial].condition
        and not answer.interrupted
    )
    scores = (correct / total for correct, total in counts)
    snr_db = track_snr_db(scores, plan.start_snr_db, plan.snrs_db[0], plan.snrs_db[-1])
    return stimuli.at_snr(listed[trial], snr_db)
