"""A study's report: claims with their evidence, then figures and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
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


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Claim:
    """`verdict` is None where the study lacks what it would take. `rule` gives the bounds."""

    statement: str
    verdict: Verdict | None
    evidence: Sequence[str]
    rule: str = ""

    @property
    def outcome(self) -> str:
        """The verdict on a paper's claim."""
        return self.verdict or "not tested"

    @property
    def answer(self) -> str:
        """The verdict on a question, which no paper claims to have settled."""
        return {"reproduced": "yes", "contradicted": "no"}.get(self.outcome, self.outcome)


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
    """What a study found.

    Only `claims` are the paper's. `questions` go beyond it, and `checks` ask whether the study's
    material is like the paper's. `lead` sums them up, and `methods` is a paragraph to publish.
    """

    title: str
    lead: str
    claims: Sequence[Claim] = ()
    questions: Sequence[Claim] = ()
    checks: Sequence[Claim] = ()
    plates: Sequence[Plate] = field(default=(), repr=False)
    tables: Sequence[Table] = field(default=(), repr=False)
    notes: Sequence[str] = ()
    methods: str = ""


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
                # Without a date, equal results give equal files.
                plate.figure.savefig(partial, metadata={"CreationDate": None})
    pictures = {plate.name: (folder / f"{plate.name}.png").read_bytes() for plate in report.plates}
    values = {"report": report, "pictures": pictures, "settings": settings, "versions": versions}
    write_page(folder / REPORT_FILE, "study.html", **values)
