"""The results of a listening test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.output_folder import output_folder
from unmask.core.tables import to_pandas, write_csv
from unmask.core.types import Row
from unmask.listening.answers import AnswerStore, Listener
from unmask.listening.plan import Plan
from unmask.listening.scoring.analysis import NoiseAnalysis
from unmask.listening.scoring.listeners import NO_WORDS, listener_notes, listener_rows
from unmask.listening.scoring.psychometric import Curve
from unmask.listening.scoring.thresholds import rounded
from unmask.listening.scoring.tracks import TrackAnalysis
from unmask.listening.scoring.trials import grouped, score_trials, scored
from unmask.listening.stimulus_set import StimulusSet

TABLES = "trials", "conditions", "thresholds", "listeners", "scores"
REPORT_FILE = "report.html"


@dataclass(frozen=True, repr=False)
class Results:
    """Five tidy tables, and the fitted curve of each (noise, treatment) that has one.

    `unit` is what the confidence intervals range over: "listener", or "sentence" if there is one.
    """

    trials: list[Row]
    conditions: list[Row]
    thresholds: list[Row]
    listeners: list[Row]
    scores: list[Row]
    curves: dict[tuple[str, str], Curve]
    unit: str
    simulated: bool
    notes: list[str]
    plan: Plan

    @property
    def heading(self) -> str:
        counted = [row for row in self.trials if not row["excluded"]]
        count = len({row["listener"] for row in counted})
        who = f"{count} {'simulated ' * self.simulated}listener{'s' * (count > 1)}"
        return f"{len(counted):,} answers from {who}"

    def __repr__(self) -> str:
        return f"<Results: {self.heading}>"

    def to_pandas(self, table: str = "thresholds") -> Any:
        """One of the tables as a `pandas.DataFrame`."""
        if table not in TABLES:
            raise UnmaskError(f"there is no table {table!r}; choose from {', '.join(TABLES)}")
        return to_pandas(self._labelled(table))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write each table as CSV, and report.html. `overwrite` replaces unchanged earlier ones."""
        from unmask.listening.scoring.report import write_report

        names = [*(f"{table}.csv" for table in TABLES), REPORT_FILE]
        with output_folder(folder, "results", names, overwrite=overwrite) as output:
            for table in TABLES:
                write_csv(output.stage / f"{table}.csv", self._labelled(table))
            write_report(self, output.stage / REPORT_FILE)

    def _labelled(self, table: str) -> Iterable[Row]:
        return (row | {"simulated": self.simulated} for row in getattr(self, table))


def listening_results(
    stimuli: StimulusSet | PathLike,
    listeners: Sequence[Listener] | None = None,
    *,
    exclude: Iterable[str] = (),
) -> Results:
    """Score the answers stored with `stimuli`, a set or its folder, or else those of `listeners`.

    The listeners whose codes are in `exclude`, and any who typed no words at all, keep their own
    rows but are left out of the group's. The tables are lists of rows; `thresholds` has the speech
    reception thresholds in dB SNR.

    >>> from unmask.listening.design import Design
    >>> from unmask.listening.simulation import simulate_listeners
    >>> *speech, hiss = [(x, 8000) for x in np.random.default_rng(0).normal(0, 0.1, (21, 8000))]
    >>> texts = [f"so ends sentence number {number}" for number in range(20)]
    >>> design = Design([-12, -8, -4, 0], ["unprocessed"], adaptive=True, practice=0)
    >>> test = unmask.make_stimuli(speech, hiss, "tracks", transcripts=texts, design=design)
    >>> results = listening_results(test, simulate_listeners(test, 12, srt_db=-7))
    >>> round(results.thresholds[0]["srt_db"])
    -7
    """
    if not isinstance(stimuli, StimulusSet):
        stimuli = StimulusSet(stimuli)
    plan, listeners = stimuli.plan, AnswerStore(stimuli).all() if listeners is None else listeners
    if len({listener.simulated for listener in listeners}) > 1:
        raise UnmaskError("some listeners are simulated and some are not; score them apart")
    trials = score_trials(stimuli, listeners)
    if not scored(trials):
        raise UnmaskError(
            f"{stimuli.folder} has no answers to test sentences yet; run `unmask listen`, "
            "or try the analysis with --simulate"
        )
    scores = listener_rows(stimuli, listeners, trials)
    excluded = _excluded(scores, exclude)
    for row in *trials, *scores:
        row["excluded"] = row["listener"] in excluded
    counted = [row for row in trials if not row["excluded"]]
    unit = "listener" if len(grouped(scored(counted), "listener")) > 1 else "sentence"
    analyse = TrackAnalysis if plan.adaptive else NoiseAnalysis
    analyses = [analyse(stimuli, noise.name, counted, unit) for noise in plan.noises]
    apart = (analyse(stimuli, noise.name, trials, "listener") for noise in plan.noises)
    by_listener = grouped(trials, "listener")
    return Results(
        trials=trials,
        conditions=[row for analysis in analyses for row in analysis.condition_rows()],
        thresholds=[
            row | _pressures(plan, row, counted)
            for analysis in analyses
            for row in analysis.threshold_rows()
        ],
        listeners=[
            row | _pressures(plan, row, by_listener[row["listener"]])
            for analysis in apart
            for row in analysis.listener_rows()
        ],
        scores=scores,
        curves={
            (analysis.noise, treatment): found.curve
            for analysis in analyses
            for treatment, found in analysis.thresholds.items()
            if found.curve
        },
        unit=unit,
        simulated=listeners[0].simulated,
        notes=[
            *listener_notes(listeners, scores),
            *(note for analysis in analyses for note in analysis.notes()),
            *plan.notes,
        ],
        plan=plan,
    )


def _excluded(scores: Sequence[Row], asked: Iterable[str]) -> set[str]:
    codes = {code.strip().lower() for code in ([asked] if isinstance(asked, str) else asked)}
    if unknown := codes - {row["listener"] for row in scores}:
        raise UnmaskError(f"there is no listener {min(unknown)!r} to exclude; check the code")
    left = [row for row in scores if row["listener"] not in codes and not isnan(row["percent"])]
    if not left:
        raise UnmaskError("no listener with answers is left; exclude fewer")
    silent = {row["listener"] for row in left if row["flag"] == NO_WORDS}
    # If nobody typed anything, that is the result.
    return codes | silent if len(silent) < len(left) else codes


def _pressures(plan: Plan, threshold: Row, trials: Sequence[Row]) -> Row:
    """The speech's and the noise's level at a threshold, if all its trials had one calibration."""
    fixed, *others = {row["level_db_spl"] for row in trials}
    fixed = nan if others or fixed is None or isnan(threshold["srt_db"]) else fixed
    speech_db, noise_db = plan.levels_db(threshold["srt_db"])
    noise_db = nan if plan.is_quiet(threshold["treatment"]) else noise_db
    return rounded(2, speech_db_spl=fixed + speech_db, noise_db_spl=fixed + noise_db)
