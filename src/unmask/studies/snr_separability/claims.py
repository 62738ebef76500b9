"""The paper's claims, the questions that its own leads to, and the answer that they give."""

from collections.abc import Iterator

import numpy as np

from unmask.core.types import Array
from unmask.masks.local_snr import FIXED_THRESHOLDS_DB
from unmask.reports.methods import listed
from unmask.reports.study import Claim, Verdict
from unmask.studies.snr_separability.controls import PARTS
from unmask.studies.snr_separability.design import CLASSIFIERS, TASKS
from unmask.studies.snr_separability.findings import FEATURES, LAYOUT, TRAINING, Changes, Findings
from unmask.studies.verdicts import Comparison, judge

USEFUL_POINTS = 1
UNEQUAL_PERCENT, DISTINCT_DB = 60, 5
_USEFUL = f"It must gain over {USEFUL_POINTS} point of balanced accuracy, for two equal classes."
_CAUSES = {
    TRAINING: "the network's training",
    LAYOUT: "the network's layout",
    FEATURES: "the features",
}
Comparisons = Iterator[Comparison]


def claims(findings: Findings) -> list[Claim]:
    """What the paper says it found."""
    configurations = findings.changes[TRAINING] | findings.changes[LAYOUT]
    return [
        judge(
            "Equal classes need a threshold for each band; -8 and -16 dB do not give them",
            _thresholds(findings),
            f"The bands' medians must span over {DISTINCT_DB} dB, and the fixed pair must put over "
            f"{UNEQUAL_PERCENT} % of some band in one class. The training set picks the bands.",
        ),
        judge(
            "AMS features carry information about the local SNR",
            _information(findings),
            "The DBN must beat the same DBN trained on shuffled labels, in both tasks.",
        ),
        judge(
            "One frame of AMS separates local SNRs well, and at a fine grain",
            _fine_grain(findings),
            "Some classifier, in either layout, must make half the errors of guessing, in both "
            "tasks.",
        ),
        judge(
            "The DBN's training or configuration can improve the result, with the same features",
            [_best_gain(configurations, findings.baseline)],
            _USEFUL,
        ),
        judge(
            "There is more to gain there than from the features",
            _configuration_leads(configurations, findings.changes[FEATURES]),
            "The best change of training or layout must beat every change of features.",
        ),
    ]


def questions(findings: Findings) -> list[Claim]:
    """Whether each kind of change helps, and then each part of the inputs."""
    asked = {
        TRAINING: "On one unit's 15 features, does other training or another classifier help?",
        LAYOUT: "Does the paper's other layout, with all bands of a frame as the input, help?",
        FEATURES: "Do other features help a network that sees one band?",
    }
    return [
        *(judge(text, [_kind(findings, kind)], _USEFUL) for kind, text in asked.items()),
        *(
            judge(
                f"Does the network gain from {text}?",
                [_part(findings, part)],
                f"{_USEFUL} The gain is the mean over the four combinations of the other two.",
            )
            for part, text in PARTS.items()
        ),
    ]


def answer(findings: Findings) -> str:
    """To the paper's question: are the features or the network at fault?"""
    kinds = {cause: _kind(findings, kind) for kind, cause in _CAUSES.items()}
    frames = {
        Verdict.REPRODUCED: "The classification is limited by {}.",
        Verdict.CONTRADICTED: "Nothing useful was gained by changing {}.",
        Verdict.INCONCLUSIVE: "These data cannot say whether there is much to gain from {}.",
    }
    verdicts = [
        frame.format(listed(causes))
        for verdict, frame in frames.items()
        if (causes := [cause for cause, one in kinds.items() if one.verdict() == verdict])
    ]
    gains = (f"{one.text} from {cause}" for cause, one in kinds.items())
    parts = (f"{_part(findings, part).text} for {text}" for part, text in PARTS.items())
    return (
        f"{' '.join(verdicts)} On one unit of linear AMS, the DBN's balanced accuracy for two "
        f"equal classes is {findings.baseline.mean():.1f} %, where guessing gives 50. The best "
        f"changes gain {listed(gains)}, in points. Beside a unit's level, the inputs are worth "
        f"{listed(parts)}."
    )


def _best(changes: Changes) -> tuple[str, Array]:
    return max(changes.items(), key=lambda item: item[1].mean())


def _best_gain(changes: Changes, baseline: Array) -> Comparison:
    name, accuracy = _best(changes)
    label = f"{name} (the best of {len(changes)})"
    return Comparison(label, accuracy - baseline, USEFUL_POINTS, False, "+.1f", len(changes))


def _kind(findings: Findings, kind: str) -> Comparison:
    return _best_gain(findings.changes[kind], findings.baseline)


def _part(findings: Findings, part: str) -> Comparison:
    gains = findings.contributions(part).mean(axis=0)
    return Comparison("Points gained", gains, USEFUL_POINTS, form="+.1f")


def _thresholds(findings: Findings) -> Comparisons:
    data = findings.data
    test_db = data.by_sentence(findings.classified["linear"].arrays["test_db"])
    medians_db = data.thresholds_db[TASKS[0]][:, 0]
    high, low = medians_db.argmax(), medians_db.argmin()
    span_db = np.median(test_db[high], axis=(0, 2)) - np.median(test_db[low], axis=(0, 2))
    label = f"Median SNR of band {high + 1} minus band {low + 1}, in dB"
    yield Comparison(label, span_db, DISTINCT_DB, form=".1f")
    above = np.mean(findings.distribution.bands_db > FIXED_THRESHOLDS_DB, axis=1)
    band = abs(above - 0.5).argmax()
    in_larger = (test_db[band] > FIXED_THRESHOLDS_DB[band]) == (above[band] > 0.5)
    label = f"Percentage of band {band + 1} in its larger class"
    yield Comparison(label, 100 * in_larger.mean(axis=(0, 2)), UNEQUAL_PERCENT, form=".0f")


def _information(findings: Findings) -> Comparisons:
    for task in TASKS[:2]:
        real, shuffled = (findings.accuracy("linear", one, task) for one in ("dbn", "shuffled"))
        yield Comparison(f"{task[0]} classes, points gained", real - shuffled, form="+.1f")


def _fine_grain(findings: Findings) -> Comparisons:
    for task in TASKS[:2]:
        name, best = _best({one: findings.accuracy("linear", one, task) for one in CLASSIFIERS})
        needed = 100 - 50 * (1 - 1 / task[0])
        label = f"{task[0]} classes, {name}, where {needed:g} % is needed"
        yield Comparison(label, best, needed, form=".1f", picked_from=len(CLASSIFIERS))


def _configuration_leads(configurations: Changes, features: Changes) -> Comparisons:
    name, best = _best(configurations)
    for rival, accuracy in features.items():
        label = f"“{name}” minus “{rival}”"
        yield Comparison(label, best - accuracy, form="+.1f", picked_from=len(configurations))
