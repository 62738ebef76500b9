"""Each listener's progress and overall score, and who needs a second look."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan, nan

import numpy as np

from unmask.core.types import Row
from unmask.listening.answers import Listener
from unmask.listening.scoring.trials import grouped, scored
from unmask.listening.stimulus_set import StimulusSet
from unmask.listening.words import words

NO_WORDS, FEW_RIGHT, FAR_BELOW = "typed no words", "almost no word right", "far below the others"
_ENOUGH_ANSWERS = 3
_FEW_PERCENT = 5
_FAR_POINTS = 25


def listener_rows(
    stimuli: StimulusSet, listeners: Sequence[Listener], trials: Sequence[Row]
) -> list[Row]:
    by_listener, rows = grouped(scored(trials), "listener"), []
    for listener in listeners:
        own = by_listener[listener.code]
        answers = [one for n, one in listener.answers.items() if n >= len(stimuli.practice)]
        total = sum(row["words"] for row in own)
        percent = 100 * sum(row["words_correct"] for row in own) / total if total else nan
        blank = sum(not words(row["answer"]) for row in own)
        flag = NO_WORDS if blank == len(own) else FEW_RIGHT if percent < _FEW_PERCENT else ""
        rows.append(
            {
                "listener": listener.code,
                "list": listener.list_number,
                "answered": len(answers),
                "sentences": len(stimuli.plan.sentences),
                "percent": round(percent, 2),
                "blank": blank,
                "interrupted": sum(one.interrupted for one in answers),
                **listener.level._asdict(),
                "flag": flag if len(own) >= _ENOUGH_ANSWERS else "",
            }
        )
    _flag_outliers([row for row in rows if not (row["flag"] or isnan(row["percent"]))])
    return rows


def listener_notes(listeners: Sequence[Listener], rows: Sequence[Row]) -> Iterator[str]:
    alike = defaultdict(list)
    for listener, row in zip(listeners, rows, strict=True):
        code = listener.code
        if row["answered"] < row["sentences"]:
            yield f"{code} has answered {row['answered']} of {row['sentences']} sentences"
        if listener.damaged_lines:
            yield f"{code}: skipped {listener.damaged_lines} half-written line(s)"
        if row["excluded"]:
            yield f"{code} {row['flag'] or 'was excluded'}, and is not in the group's results"
        elif row["flag"]:
            yield (
                f"{code} has {row['percent']:.0f} % of the words right ({row['flag']}), which "
                f"moves the group's results; --exclude {code} leaves this listener out"
            )
        alike[re.sub(r"(?<!\d)0+|[-_]", "", code)].append(code)
    for codes in alike.values():
        if len(codes) > 1:
            yield f"the codes {' and '.join(codes)} look alike; check that they are two people"
    if interrupted := sum(row["interrupted"] for row in rows):
        yield f"{interrupted} sentence(s) were interrupted while playing, and are unscored"


def _flag_outliers(rows: Sequence[Row]) -> None:
    """Only those who have answered half count, since the first sentences may all be hard."""
    compared = [row for row in rows if 2 * row["answered"] >= row["sentences"]]
    if len(compared) > 2:
        percents = np.array([row["percent"] for row in compared])
        below = np.median(percents) - percents
        limit = max(_FAR_POINTS, 3 * 1.4826 * float(np.median(np.abs(below))))
        for row, points in zip(compared, below, strict=True):
            row["flag"] = FAR_BELOW if points > limit else ""
