import csv

import numpy as np

from unmask.core.tables import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    rows = [
        {"name": "=1+1", "snr": -5, "score": np.float32(-0.1)},
        {"name": 'é, "b"\nc', "snr": None, "score": np.nan, "@late": "\t-x"},
    ]
    write_csv(tmp_path / "a.csv", iter(rows))
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["name", "snr", "score", "'@late"],
            ["'=1+1", "-5", "-0.1", ""],
            ['é, "b"\nc', "", "", "'\t-x"],
        ]
