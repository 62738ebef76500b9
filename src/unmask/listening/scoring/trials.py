"""From listeners' records to a row for each answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from unmask.core.types import Row
from unmask.listening.adaptive import stimulus_for
from unmask.listening.answers import Level, Listener
from unmask.listening.plan import Plan
from unmask.listening.stimulus_set import Stimulus, StimulusSet
from unmask.listening.words import words_correct


def score_trials(stimuli: StimulusSet, listeners: Sequence[Listener]) -> list[Row]:
    """Every answer to a test sentence. One that was interrupted has no score."""
    key, practice = stimuli.answer_key(), len(stimuli.practice)
    rows = []
    for listener in listeners:
        for trial, answer in sorted(listener.answers.items()):
            if trial < practice:
                continue
            stimulus = stimulus_for(stimuli, listener, trial, key)
            level = listener.played[trial].level if trial in listener.played else listener.level
            correct, total = words_correct(key[stimulus.sentence], answer.text)
            rows.append(
                {
                    "listener": listener.code,
                    "simulated": listener.simulated,
                    "list": listener.list_number,
                    "trial": trial - practice + 1,
                    "level_db": level.level_db,
                    "file": stimulus.file,
                    "sentence": stimulus.sentence,
                    **stimulus.condition._asdict(),
                    "stoi": stimulus.stoi,
                    "transcript": key[stimulus.sentence],
                    "answer": answer.text,
                    "interrupted": answer.interrupted,
                    "words": total,
                    "words_correct": None if answer.interrupted else correct,
                    **_pressures(stimuli.plan, stimulus, level),
                }
            )
    return rows


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Rows by their value in a column, or by their values in several. Others have none."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups[key if len(key) > 1 else key[0]].append(row)
    return groups


def scored(trials: Iterable[Row]) -> list[Row]:
    return [row for row in trials if not row["interrupted"]]


def _pressures(plan: Plan, stimulus: Stimulus, level: Level) -> Row:
    _, snr_db, treatment = stimulus.condition
    speech_db, noise_db = plan.levels_db(snr_db)
    above = {
        "level_db_spl": 0.0,
        "speech_db_spl": speech_db,
        "noise_db_spl": None if plan.is_quiet(treatment) else noise_db,
        "stimulus_db_spl": stimulus.level_db,
    }
    fixed = level.level_db_spl
    return {
        k: None if fixed is None or v is None else round(fixed + v, 2) for k, v in above.items()
    }
