"""The options and the printing that every study shares."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from unmask.reports.study import Report

Quick = Annotated[bool, Option("--quick", help="Use little data, for a first look in a minute.")]
Workers = Annotated[
    int, Option("--workers", "--jobs", "-j", min=1, help="Conditions to run at once.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the conditions on this Dask cluster.")
]


def print_verdicts(report: "Report", folder: Path) -> None:
    from unmask.reports.study import REPORT_FILE

    for claim in report.claims:
        print(f"{claim.verdict:>14}  {claim.statement}")
    print(f"Wrote {folder / REPORT_FILE}, with the results and figures beside it")
