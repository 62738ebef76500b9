"""A study's report: claims with their evidence, then figures and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

from unmask.core.files import atomic_path
from unmask.metrics.summary import Interval
from unmask.reports.pages import write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT_FILE = "report.html"
FIGURE_FORMATS = ("png", "pdf")


@dataclass(frozen=True)
class Claim:
    """`holds` is None where the data cannot test it. `rule` says how the verdict is reached."""

    statement: str
    holds: bool | None
    evidence: Sequence[str]
    rule: str = ""

    @property
    def verdict(self) -> str:
        return {True: "reproduced", False: "not reproduced", None: "not tested"}[self.holds]


@dataclass(frozen=True, eq=False)
class Plate:
    """A figure, saved as NAME.png and NAME.pdf."""

    name: str
    figure: "Figure"
    caption: str


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class Report:
    title: str
    lead: str
    claims: Sequence[Claim] = ()
    plates: Sequence[Plate] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


def interval_text(interval: Interval, form: str = "+.3f") -> str:
    """`mean [low, high]`, each in the format `form`."""
    mean, low, high = interval
    if isnan(mean):
        return "missing"
    return f"{mean:{form}}" + ("" if isnan(low) else f" [{low:{form}}, {high:{form}}]")


def write_report(
    folder: Path, report: Report, settings: Mapping[str, object], versions: Mapping[str, str]
) -> None:
    """Write the figures, and a page that holds copies of them."""
    for plate in report.plates:
        for suffix in FIGURE_FORMATS:
            with atomic_path(folder / f"{plate.name}.{suffix}") as partial:
                plate.figure.savefig(partial)
    pictures = {plate.name: (folder / f"{plate.name}.png").read_bytes() for plate in report.plates}
    values = {"report": report, "pictures": pictures, "settings": settings, "versions": versions}
    write_page(folder / REPORT_FILE, "study.html", **values)
