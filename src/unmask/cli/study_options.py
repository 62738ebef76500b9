"""The options and the printing that every study shares."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unmask.cli.common import print_notes

if TYPE_CHECKING:
    from unmask.reports.study import Report

Quick = Annotated[bool, Option("--quick", help="Use little data, for a first look.")]
Workers = Annotated[
    int, Option("--workers", "--jobs", "-j", min=1, help="Conditions to run at once.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the conditions on this Dask cluster.")
]


def print_verdicts(report: "Report", folder: Path) -> None:
    from unmask.reports.study import REPORT_FILE

    for heading, outcomes in {
        "The paper's claims": [(one.outcome, one.statement) for one in report.claims],
        "Questions beyond the paper": [(one.answer, one.statement) for one in report.questions],
        "Checks of the material": [(one.answer, one.statement) for one in report.checks],
    }.items():
        if outcomes:
            print(heading, *(f"{word:>14}  {text}" for word, text in outcomes), "", sep="\n")
    print(fill(report.lead, 100), end="\n\n")
    print_notes(report.notes)
    print(f"Wrote {folder / REPORT_FILE}, with the results and figures beside it")
