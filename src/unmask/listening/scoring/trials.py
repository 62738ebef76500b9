"""From listeners' records to a row for each answer."""

from collections.abc import Sequence

from unmask.core.types import Row
from unmask.listening.answers import Listener
from unmask.listening.stimulus_set import StimulusSet
from unmask.listening.words import words_correct


def score_trials(stimuli: StimulusSet, listeners: Sequence[Listener]) -> list[Row]:
    """Every answer to a test sentence. One that was interrupted has no score."""
    key, practice = stimuli.answer_key(), len(stimuli.practice)
    rows = []
    for listener in listeners:
        for number, stimulus in enumerate(stimuli.lists[listener.list_number]):
            if (answer := listener.answers.get(practice + number)) is None:
                continue
            correct, total = words_correct(key[stimulus.sentence], answer.text)
            rows.append(
                {
                    "listener": listener.code,
                    "simulated": listener.simulated,
                    "list": listener.list_number,
                    "trial": number + 1,
                    "level_db": listener.level_db,
                    "file": stimulus.file,
                    "sentence": stimulus.sentence,
                    **stimulus.condition._asdict(),
                    "stoi": stimulus.stoi,
                    "transcript": key[stimulus.sentence],
                    "answer": answer.text,
                    "interrupted": answer.interrupted,
                    "words": total,
                    "words_correct": None if answer.interrupted else correct,
                }
            )
    return rows


def scoring_notes(
    stimuli: StimulusSet, listeners: Sequence[Listener], trials: Sequence[Row]
) -> list[str]:
    notes = []
    for listener in listeners:
        answered = sum(trial >= len(stimuli.practice) for trial in listener.answers)
        if answered < (wanted := len(stimuli.plan.sentences)):
            notes.append(f"{listener.code} has answered {answered} of {wanted} sentences")
        if listener.damaged_lines:
            notes.append(f"{listener.code}: skipped {listener.damaged_lines} half-written line(s)")
    if interrupted := sum(row["interrupted"] for row in trials):
        notes.append(f"{interrupted} sentence(s) were interrupted while playing, and are unscored")
    return notes
