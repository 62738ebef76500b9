"""Results as the cells of tables for people to read."""

from collections.abc import Sequence
from math import isnan

from unmask.core.types import Row

MISSING = "-"


def threshold_cells(rows: Sequence[Row]) -> list[list[str]]:
    """A header row, then a row for each noise and treatment."""
    header = ["Noise", "Treatment", "SRT (dB)", "Slope (%/dB)", "Benefit (dB)", "STOI predicts"]
    return [header] + [
        [
            row["noise"],
            row["treatment"],
            _cell(row, ".1f", "srt_db", "srt_low_db", "srt_high_db")
            if row["status"] == "measured"
            else row["status"],
            _cell(row, ".0f", "slope_percent_per_db"),
            _cell(row, "+.1f", "benefit_db", "benefit_low_db", "benefit_high_db"),
            _cell(row, "+.1f", "predicted_benefit_db"),
        ]
        for row in rows
    ]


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


def _cell(row: Row, form: str, *columns: str) -> str:
    """A value, with the ends of its interval if it has them."""
    sign, digits = form.split(".")
    shown = [f"{row[c]:{sign}z.{digits}}" for c in columns if not isnan(row[c])]
    return f"{shown[0]} [{shown[1]}, {shown[2]}]" if len(shown) == 3 else [*shown, MISSING][0]
