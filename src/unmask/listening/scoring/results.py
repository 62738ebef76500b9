"""The results of a listening test."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, check_output
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.listening.answers import AnswerStore, Listener
from unmask.listening.scoring.analysis import NoiseAnalysis
from unmask.listening.scoring.psychometric import Curve
from unmask.listening.scoring.trials import score_trials, scoring_notes
from unmask.listening.stimulus_set import StimulusSet

TABLES = "trials", "conditions", "thresholds", "listeners"
REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Results:
    """Four tidy tables, and the fitted curve of each (noise, treatment) that has one.

    `unit` is what the confidence intervals range over: "listener", or "sentence" if there is one.
    """

    trials: list[Row]
    conditions: list[Row]
    thresholds: list[Row]
    listeners: list[Row]
    curves: dict[tuple[str, str], Curve]
    unit: str
    simulated: bool
    notes: list[str]

    @property
    def heading(self) -> str:
        count = len({row["listener"] for row in self.trials})
        who = f"{count} {'simulated ' * self.simulated}listener{'s' * (count > 1)}"
        return f"{len(self.trials):,} answers from {who}"

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write each table as CSV, and report.html."""
        from unmask.listening.scoring.report import write_report

        check_results_folder(folder, overwrite=overwrite)
        for name in TABLES:
            rows = (row | {"simulated": self.simulated} for row in getattr(self, name))
            write_csv(Path(folder, f"{name}.csv"), rows)
        write_report(self, Path(folder, REPORT_FILE))


def check_results_folder(folder: PathLike, *, overwrite: bool) -> None:
    for name in REPORT_FILE, *(f"{table}.csv" for table in TABLES):
        check_output(Path(folder, name), overwrite=overwrite)


def listening_results(
    stimuli: StimulusSet | PathLike, listeners: Sequence[Listener] | None = None
) -> Results:
    """Score the answers stored with a set, or else those of `listeners`."""
    if not isinstance(stimuli, StimulusSet):
        stimuli = StimulusSet(stimuli)
    listeners = AnswerStore(stimuli).all() if listeners is None else listeners
    if len({listener.simulated for listener in listeners}) > 1:
        raise UnmaskError("some listeners are simulated and some are not; score them apart")
    trials = score_trials(stimuli, listeners)
    scored = {row["listener"] for row in trials if not row["interrupted"]}
    if not scored:
        raise UnmaskError(
            f"{stimuli.folder} has no answers to test sentences yet; run `unmask listen`, "
            "or try the analysis with --simulate"
        )
    unit = "listener" if len(scored) > 1 else "sentence"
    noises = [noise.name for noise in stimuli.plan.noises]
    analyses = [NoiseAnalysis(stimuli, noise, trials, unit) for noise in noises]
    by_listener = [NoiseAnalysis(stimuli, noise, trials, "listener") for noise in noises]
    return Results(
        trials=trials,
        conditions=[row for analysis in analyses for row in analysis.condition_rows()],
        thresholds=[row for analysis in analyses for row in analysis.threshold_rows()],
        listeners=[row for analysis in by_listener for row in analysis.listener_rows()],
        curves={
            (analysis.noise, treatment): found.curve
            for analysis in analyses
            for treatment, found in analysis.thresholds.items()
            if found.curve
        },
        unit=unit,
        simulated=listeners[0].simulated,
        notes=scoring_notes(stimuli, listeners, trials) + stimuli.plan.notes,
    )
