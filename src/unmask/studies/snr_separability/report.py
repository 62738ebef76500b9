"""The study's report. Every verdict and number in it is computed from the results."""

import numpy as np

from unmask.core.types import Array
from unmask.masks.local_snr import FIXED_THRESHOLDS_DB
from unmask.metrics.summary import Interval, mean_interval
from unmask.reports.study import Claim, Plate, Report, Table, interval_text
from unmask.studies.snr_separability import figures
from unmask.studies.snr_separability.design import (
    CHECK_BANDS,
    CLASSIFIERS,
    FEATURES,
    TASKS,
    Settings,
)
from unmask.studies.snr_separability.distribution import PAPER_THRESHOLDS_DB
from unmask.studies.snr_separability.findings import Findings
from unmask.studies.snr_separability.fine import ESTIMATORS, LIMITS_DB

_CHECKED = f"bands {', '.join(str(band + 1) for band in CHECK_BANDS)}"


def plate_names(settings: Settings) -> list[str]:
    others = settings.map_bands[1:]
    return ["figure-2", "figure-3", *(f"figure-3-band-{n}" for n in others), "accuracy", "errors"]


def build_report(findings: Findings) -> Report:
    data = findings.data
    counts = [len(one.sentences) for one in (data.training, data.validation, data.test)]
    notes = [
        f"{counts[0]} sentences train, {counts[1]} validate and {counts[2]} test, each set with "
        f"its own stretch of the noise ({data.test.noise.name}). Every test sentence is heard at "
        "every SNR. Brackets are 95 % intervals over test sentences, and differences are paired."
    ]
    return Report(
        "Can AMS features tell the local SNR?",
        _answer(findings),
        [claim(findings) for claim in (_thresholds, _information, _fine_grain, _network)],
        _plates(findings),
        [table(findings) for table in (_accuracies, _changes, _errors, _table_1)],
        notes,
    )


def _percent(accuracy: Array) -> Interval:
    return mean_interval(100 * accuracy.mean(axis=0))


def _best(changes: dict[str, Array]) -> tuple[str, Array]:
    return max(changes.items(), key=lambda item: item[1].mean())


def _advantage(findings: Findings) -> Interval:
    """How much more the best change of features gains than the best change of classifier."""
    return _percent(_best(findings.feature_changes)[1] - _best(findings.classifier_changes)[1])


def _answer(findings: Findings) -> str:
    advantage = _advantage(findings)
    verdict = "These data cannot say whether the features or the network are at fault."
    if advantage.low > 0:
        verdict = "The features limit the classification, not the network."
    elif advantage.high < 0:
        verdict = "The network limits the classification, not the features."
    classifier, features = (
        _percent(_best(changes)[1] - findings.baseline).mean
        for changes in (findings.classifier_changes, findings.feature_changes)
    )
    return (
        f"{verdict} On one frame of linear AMS, the DBN puts "
        f"{_percent(findings.accuracy('linear')).mean:.1f} % of units into the right one of two "
        f"equal classes. The best change of classifier adds {classifier:+.1f} points, and the "
        f"best change of features {features:+.1f}."
    )


def _thresholds(findings: Findings) -> Claim:
    medians_db = findings.data.thresholds_db[TASKS[0]]
    above = 100 * np.mean(findings.distribution.bands_db > FIXED_THRESHOLDS_DB, axis=1)
    return Claim(
        "Equal classes need a threshold for each band; -8 and -16 dB do not give them.",
        bool(np.ptp(medians_db) > 5 and np.any(abs(above - 50) > 10)),
        [
            f"The bands' medians run from {medians_db.min():.0f} to {medians_db.max():.0f} dB.",
            f"The fixed pair puts {above.min():.0f} to {above.max():.0f} % in the high class.",
        ],
        "Holds if the medians span over 5 dB and the fixed pair splits a band worse than 60:40.",
    )


def _information(findings: Findings) -> Claim:
    gains = {
        task[0]: _percent(
            findings.accuracy("linear", "dbn", task) - findings.accuracy("linear", "shuffled", task)
        )
        for task in TASKS[:2]
    }
    return Claim(
        "AMS features carry information about the local SNR.",
        all(gain.low > 0 for gain in gains.values()),
        [f"{n} classes: {interval_text(gain, '+.1f')} points" for n, gain in gains.items()],
        "Holds if the DBN beats the same DBN trained on shuffled labels, in both tasks.",
    )


def _fine_grain(findings: Findings) -> Claim:
    evidence, holds = [], True
    for task in TASKS[:2]:
        name, best = _best({one: findings.accuracy("linear", one, task) for one in CLASSIFIERS})
        needed = 100 - 50 * (1 - 1 / task[0])
        holds &= _percent(best).mean >= needed
        text = interval_text(_percent(best), ".1f")
        evidence.append(f"{task[0]} classes: at best {text} % ({name}); {needed:g} % is needed")
    return Claim(
        "One frame of AMS separates local SNRs well, and at a fine grain.",
        bool(holds),
        evidence,
        "Holds if some classifier makes half the errors of guessing, in both tasks.",
    )


def _network(findings: Findings) -> Claim:
    evidence = [
        f"{name}: {interval_text(_percent(accuracy - findings.baseline), '+.1f')} points"
        for name, accuracy in map(_best, (findings.classifier_changes, findings.feature_changes))
    ]
    return Claim(
        "Better results will come from the DBN's training and configuration, not the features.",
        bool(_advantage(findings).high < 0),
        evidence,
        f"Holds if the best change of classifier gains more than the best change of features "
        f"(two equal classes; {_CHECKED}).",
    )


def _plates(findings: Findings) -> list[Plate]:
    drawn = [
        (
            figures.distributions(findings),
            "Fig. 2. How the local SNRs of the first three bands and of whole frames are "
            "distributed, and the thresholds that halve them.",
        ),
        *(
            (
                figures.band_maps(results),
                f"Fig. 3. t-SNE maps of {results[0].rows[0]['samples']:,} samples of band {band}, "
                "coloured by two classes, four classes and SNR. The numbers are those of nearest "
                "neighbours among the features themselves, on held-out sentences.",
            )
            for band, results in findings.maps.items()
        ),
        (figures.accuracies(findings), "Each classifier's accuracy on the test set, by band."),
        (
            figures.errors(findings),
            "Left: a curve that is flat means the DBN cannot tell those SNRs apart. Right: errors "
            f"with truth and estimate clipped to ±{LIMITS_DB[0]} dB.",
        ),
    ]
    names = plate_names(findings.settings)
    return [Plate(name, *plate) for name, plate in zip(names, drawn, strict=True)]


def _accuracies(findings: Findings) -> Table:
    rows = [
        [
            f"{figures.FEATURE_NAMES[features]}: {task[0]} classes, {task[1]}",
            *(f"{100 * findings.accuracy(features, one, task).mean():.1f}" for one in CLASSIFIERS),
        ]
        for task in TASKS
        for features in FEATURES
    ]
    caption = (
        "Accuracy (%), averaged over the 25 bands. mlp is the DBN without pre-training, and "
        "shuffled the DBN trained on shuffled labels. Fixed thresholds give unequal classes, "
        "so guessing scores above 50 % there."
    )
    return Table(caption, ["Features and task", *CLASSIFIERS], rows)


def _changes(findings: Findings) -> Table:
    changes = findings.classifier_changes | findings.feature_changes
    changes["Both: the fine-grained estimator, thresholded"] = findings.fine.arrays["accuracy"][
        CHECK_BANDS
    ]
    rows = [["The DBN on linear AMS", f"{_percent(findings.baseline).mean:.1f}", ""]] + [
        [
            name,
            f"{_percent(one).mean:.1f}",
            interval_text(_percent(one - findings.baseline), "+.1f"),
        ]
        for name, one in changes.items()
    ]
    caption = f"One change at a time, for two equal classes in {_CHECKED}."
    return Table(caption, ["Change", "Accuracy (%)", "Gain (points)"], rows)


def _errors(findings: Findings) -> Table:
    rows = []
    for name, text in ESTIMATORS.items():
        own = [row for row in findings.fine.rows if row["estimator"] == name]
        means = (Interval(row["mae_db"], row["low"], row["high"]) for row in own)
        cells = (interval_text(mean, ".2f") for mean in means)
        rows.append([text, *cells, f"{own[0]['interval_mae_db']:.2f}"])
    header = [f"Clipped to ±{limit_db} dB" for limit_db in LIMITS_DB]
    header.append(f"±{LIMITS_DB[0]} dB, each 5 dB interval weighed equally")
    return Table("Mean absolute error of the local SNR (dB).", ["Estimator", *header], rows)


def _table_1(findings: Findings) -> Table:
    snrs_db = findings.settings.snrs_db
    table, bands = findings.distribution.table(snrs_db), len(PAPER_THRESHOLDS_DB)
    rows = []
    for band, paper_db in enumerate(PAPER_THRESHOLDS_DB):
        own = table[band::bands]
        cells = (f"{r['threshold_db']:.0f} ({r['min_db']:.0f} to {r['max_db']:.0f})" for r in own)
        rows.append([str(own[0]["band"]), *cells, str(paper_db)])
    header = ["Band", *(f"Mixed at {snr_db:g} dB" for snr_db in snrs_db), "Together", "Paper"]
    caption = (
        "Table 1. The local SNR that halves each band's training samples, and their range (dB)."
    )
    return Table(caption, header, rows)
