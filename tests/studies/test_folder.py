import json
import os
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from unmask import UnmaskError
from unmask.reports.study import Claim, Plate, Report, Table
from unmask.studies.conditions import Condition, Result
from unmask.studies.folder import StudyFolder
from unmask.studies.keys import ContentKeys

REPORT = Report("Title", "Lead")


@dataclass(frozen=True)
class Settings:
    scale: float = 1.0


def scaled(data, settings):
    row = {"sum": data.sum() * settings.scale, "run": os.urandom(8).hex()}
    return Result([row], {"rows": data * settings.scale})


def study(folder, data=(1, 2), scale=1.0, **options):
    conditions = [Condition(scaled, (np.full(3, x, np.float32), Settings(scale))) for x in data]
    return StudyFolder(folder, "test", {"scale": scale}, conditions, **options)


def runs(results):
    return [result.rows[0]["run"] for result in results]


def test_results_keep_their_order_and_arrays(tmp_path):
    results = study(tmp_path, (2, 1, 2)).run()
    assert [result.rows[0]["sum"] for result in results] == [6, 3, 6]
    assert results[0].arrays["rows"].tolist() == [2, 2, 2]


def test_only_equal_conditions_are_reused(tmp_path):
    first = runs(study(tmp_path).run())
    assert runs(study(tmp_path).run()) == first
    other_data = runs(study(tmp_path, (1, 3)).run())
    assert other_data[0] == first[0] and other_data[1] != first[1]
    assert not set(runs(study(tmp_path, scale=2.0).run())) & set(first)


def test_a_damaged_result_is_computed_again(tmp_path):
    first = runs(study(tmp_path).run())
    for size, file in zip((0, 100), (tmp_path / "conditions").iterdir(), strict=True):
        file.write_bytes(file.read_bytes()[:size])
    assert not set(runs(study(tmp_path).run())) & set(first)


def test_other_output_is_replaced_only_on_request(tmp_path):
    study(tmp_path).write([{"a": 1}], REPORT)
    study(tmp_path)
    with pytest.raises(UnmaskError, match="other settings"):
        study(tmp_path, scale=2.0)
    study(tmp_path, scale=2.0, overwrite=True)
    with pytest.raises(UnmaskError, match="is an input"):
        study(tmp_path, overwrite=True, inputs=[tmp_path / "results.csv"])
    (tmp_path / "settings.json").unlink()
    with pytest.raises(UnmaskError, match="already exists"):
        study(tmp_path)
    with pytest.raises(UnmaskError, match="is a file"):
        study(tmp_path / "results.csv")


def test_the_report_holds_its_figures_and_escapes_text(tmp_path):
    claims = [Claim("<b>one</b>", np.False_, ["+1"]), Claim("two", None, [])]
    plates = [Plate("figure-1", Figure((1, 1)), "caption")]
    report = Report("Title", "Lead", claims, plates, [Table("t", ["a", "b"], [["1", "2"]])])
    study(tmp_path, figures=["figure-1"]).write([{"a": 1}], report)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;one" in page and "Not reproduced" in page and "Not tested" in page
    assert "data:image/png;base64" in page and np.__version__ in page
    assert (tmp_path / "figure-1.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads((tmp_path / "settings.json").read_text())["settings"] == {"scale": 1.0}


VALUES = st.recursive(st.none() | st.integers() | st.text("a,[]'"), st.lists, max_leaves=4)


@given(VALUES, VALUES)
def test_keys_are_equal_only_for_equal_values(one, other):
    assert (ContentKeys()(one) == ContentKeys()(other)) == (one == other)


def test_a_path_is_no_key(tmp_path):
    with pytest.raises(TypeError):
        ContentKeys()(tmp_path)
