"""Results as the cells of tables for people to read."""

from collections.abc import Sequence
from math import isnan

from unmask.core.types import Row

MISSING = "-"


def threshold_cells(rows: Sequence[Row]) -> list[list[str]]:
    """A header row, then a row for each noise and treatment."""
    header = ["Noise", "Treatment", "SRT (dB)", "Slope (%/dB)", "Benefit (dB)", "STOI predicts"]
    cells = [
        [
            row["noise"],
            row["treatment"],
            _cell(row, ".1f", "srt_db", "srt_low_db", "srt_high_db")
            if row["status"] == "measured"
            else row["status"],
            _cell(row, ".0f", "slope_percent_per_db"),
            _cell(row, "+.1f", "benefit_db", "benefit_low_db", "benefit_high_db"),
            _cell(row, "+.1f", "predicted_benefit_db"),
            _cell(row, ".1f", "speech_db_spl"),
            _cell(row, ".1f", "noise_db_spl"),
        ]
        for row in rows
    ]
    return _filled([*header, "Speech (dB SPL)", "Noise (dB SPL)"], cells)


def listener_cells(rows: Sequence[Row]) -> list[list[str]]:
    header = ["Listener", "Flag", "Words correct (%)", "Answered", "Empty", "Interrupted", "Level"]
    cells = [
        [
            row["listener"],
            ", ".join(filter(None, [row["flag"], "left out" * row.get("excluded", 0)])) or MISSING,
            _cell(row, ".0f", "percent"),
            f"{row['answered']} of {row['sentences']}",
            str(row["blank"]),
            str(row["interrupted"]),
            f"{row['level_db_spl']:g} dB SPL"
            if row["level_db_spl"]
            else MISSING
            if row["level_db"] is None
            else f"slider at {row['level_db']:g} dB",
            str(row["list"]),
        ]
        for row in rows
    ]
    return _filled([*header, "List"], cells)


def answer_cells(rows: Sequence[Row]) -> list[list[str]]:
    header = ["Correct", "Spoken", "Typed", "Noise", "SNR (dB)", "Treatment", "Level (dB SPL)"]
    cells = [
        [
            "interrupted" if row["interrupted"] else f"{row['words_correct']}/{row['words']}",
            *(row["transcript"], row["answer"], row["noise"], f"{row['snr_db']:g}"),
            *(row["treatment"], _cell(row, ".1f", "stimulus_db_spl")),
        ]
        for row in rows
    ]
    return _filled(header, cells)


def condition_cells(rows: Sequence[Row]) -> list[list[str]]:
    """A header row, then a row for each treatment and SNR."""
    header = ["Treatment", "SNR (dB)", "Trials", "Words correct (%)", "STOI"]
    return [[*header, "Benefit (points)", "STOI predicts"]] + [
        [
            row["treatment"],
            f"{row['snr_db']:g}",
            str(row["trials"]),
            _cell(row, ".0f", "percent", "percent_low", "percent_high"),
            _cell(row, ".2f", "stoi"),
            _cell(row, "+.0f", "benefit", "benefit_low", "benefit_high"),
            _cell(row, "+.0f", "predicted_benefit"),
        ]
        for row in rows
    ]


def _filled(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    """The table without its empty columns."""
    columns = (one for one in zip(header, *rows, strict=True) if {*one[1:]} != {MISSING})
    return [*map(list, zip(*columns, strict=True))]


def _cell(row: Row, form: str, *columns: str) -> str:
    """A value, with the ends of its interval if it should have them."""
    sign, digits = form.split(".")
    known = (row[c] for c in columns if row[c] is not None and not isnan(row[c]))
    value, *interval = [f"{number:{sign}z.{digits}}" for number in known] or [MISSING]
    if value == MISSING or len(columns) == 1:
        return value
    return f"{value} [{', '.join(interval) or 'too few data'}]"
