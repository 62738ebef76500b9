"""The study's report. Every verdict and number in it is computed from the results."""

from collections.abc import Sequence

from unmask.core.types import Array
from unmask.metrics.summary import Interval, mean_interval
from unmask.reports.study import Plate, Report, Table, interval_text
from unmask.studies.snr_separability import figures
from unmask.studies.snr_separability.claims import answer, claims, questions
from unmask.studies.snr_separability.controls import COMBINATIONS, PARTS
from unmask.studies.snr_separability.design import CLASSIFIERS, FEATURES, TASKS, Settings
from unmask.studies.snr_separability.distribution import PAPER_THRESHOLDS_DB
from unmask.studies.snr_separability.findings import Findings
from unmask.studies.snr_separability.fine import ESTIMATORS, LIMITS_DB
from unmask.studies.verdicts import sentences


def plate_names(settings: Settings) -> list[str]:
    more_maps = (f"figure-3-band-{band}" for band in settings.map_bands[1:])
    return ["controls", "accuracy", "figure-2", "figure-3", *more_maps, "errors"]


def build_report(findings: Findings, notes: Sequence[str], methods: str) -> Report:
    reading = (
        "Accuracy is balanced, so guessing scores 50 % for two classes however unequal they are. "
        "Brackets and bars are 95 % intervals over test sentences, and differences are paired. The "
        "methods, below, give the rule behind every verdict."
    )
    return Report(
        "Can AMS features tell the local SNR?",
        answer(findings),
        claims(findings),
        questions(findings),
        plates=_plates(findings),
        tables=[table(findings) for table in (_changes, _parts, _accuracies, _errors, _table_1)],
        notes=[reading, *sentences(notes)],
        methods=methods,
    )


def _plates(findings: Findings) -> list[Plate]:
    drawn = [
        (
            figures.controls(findings),
            "Left: each change, against the paper's DBN on one unit of linear AMS. Right: what "
            "each part of the inputs adds, with and without the others. Both are for two equal "
            "classes, over all 25 bands.",
        ),
        (
            figures.accuracies(findings),
            "Each classifier's balanced accuracy by band, with intervals for the two layouts of "
            "the DBN. mlp is the DBN without pre-training.",
        ),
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
            *(f"{findings.accuracy(features, one, task).mean():.1f}" for one in CLASSIFIERS),
        ]
        for task in TASKS
        for features in FEATURES
    ]
    caption = (
        "Balanced accuracy (%), averaged over the 25 bands. mlp is the DBN without pre-training, "
        "and shuffled the DBN trained on shuffled labels."
    )
    return Table(caption, ["Features and task", *CLASSIFIERS], rows)


def _against_baseline(findings: Findings, accuracy: Array) -> list[str]:
    gain = accuracy - findings.baseline
    return [
        interval_text(mean_interval(accuracy), ".1f"),
        interval_text(mean_interval(gain), "+.1f") if gain.any() else "the paper's",
    ]


def _changes(findings: Findings) -> Table:
    rows = [["The DBN on linear AMS", "", *_against_baseline(findings, findings.baseline)]] + [
        [name, kind, *_against_baseline(findings, accuracy)]
        for kind, changes in findings.changes.items()
        for name, accuracy in changes.items()
    ]
    header = ["Change", "Kind", "Balanced accuracy (%)", "Gain (points)"]
    return Table("Changes to the paper's system, for two equal classes.", header, rows)


def _parts(findings: Findings) -> Table:
    rows = [
        [
            ", ".join(["The unit's level", *(PARTS[part] for part in parts)]),
            *_against_baseline(findings, findings.with_parts(parts)),
        ]
        for parts in COMBINATIONS
    ]
    header = ["Inputs", "Balanced accuracy (%)", "Gain (points)"]
    return Table("Each band's DBN on every combination of inputs.", header, rows)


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
