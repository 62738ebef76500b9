import csv
import sys

import numpy as np
import pytest

from unmask import UnmaskError
from unmask.core.tables import to_pandas, write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    rows = [
        {"name": "=1+1", "snr": -5, "score": np.float32(-0.1)},
        {"name": 'é, "b"\nc', "snr": None, "score": np.nan, "@late": "\t-x"},
    ]
    write_csv(tmp_path / "a.csv", iter(rows))
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["name", "snr", "score", "'@late"],
            ["'=1+1", "-5", "-0.1", ""],
            ['é, "b"\nc', "", "", "'\t-x"],
        ]


@pytest.mark.parametrize(("word", "start"), [("cafe", b"word"), ("café", b"\xef\xbb\xbfword")])
def test_excel_is_told_the_encoding_where_it_matters(tmp_path, word, start):
    write_csv(tmp_path / "a.csv", [{"word": word}])
    assert (tmp_path / "a.csv").read_bytes().startswith(start)


def test_a_table_without_pandas_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UnmaskError, match="pip install pandas"):
        to_pandas([{"a": 1}])
