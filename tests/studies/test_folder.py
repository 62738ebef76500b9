import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from unmask import UnmaskError
from unmask.reports.study import Claim, Plate, Report, Table, Verdict
from unmask.studies import keys
from unmask.studies.conditions import Condition, Result, run_conditions
from unmask.studies.folder import study_folder
from unmask.studies.keys import ContentKeys

REPORT = Report("Title", "Lead")


@dataclass(frozen=True)
class Settings:
    scale: float = 1.0


def scaled(data, settings):
    row = {"sum": data.sum() * settings.scale, "run": os.urandom(8).hex()}
    return Result([row], {"rows": data * settings.scale})


def study(folder, data=(1, 2), scale=1.0, report=REPORT, **options):
    conditions = [Condition(scaled, (np.full(3, x, np.float32), Settings(scale))) for x in data]
    with study_folder(folder, "test", {"scale": scale}, conditions, **options) as opened:
        results = opened.run()
        opened.write(report, {"results.csv": [result.rows[0] for result in results]})
    return results


def runs(results):
    return [result.rows[0]["run"] for result in results]


def test_results_keep_their_order_and_arrays(tmp_path):
    results = study(tmp_path, (2, 1, 2))
    assert [result.rows[0]["sum"] for result in results] == [6, 3, 6]
    assert results[0].arrays["rows"].tolist() == [2, 2, 2]


def test_only_equal_conditions_are_reused_or_kept(tmp_path):
    first = runs(study(tmp_path))
    assert runs(study(tmp_path)) == first
    other_data = runs(study(tmp_path, (1, 3), overwrite=True))
    assert other_data[0] == first[0] and other_data[1] != first[1]
    (tmp_path / "conditions/mine.npz").touch()
    assert not set(runs(study(tmp_path, scale=2.0, overwrite=True))) & set(first)
    assert len(list((tmp_path / "conditions").iterdir())) == 3


def test_edited_code_gives_new_numbers(tmp_path):
    shutil.copytree(
        keys.PACKAGE,
        copy := tmp_path / "unmask",
        ignore=shutil.ignore_patterns("*.unmask", "*.opus", "*.nb?"),
    )
    script = """
from unmask.masks.local_snr import SILENCE_DB
from unmask.reports.study import Report
from unmask.studies.conditions import Condition, Result
from unmask.studies.folder import study_folder

conditions = [Condition(lambda: Result([{"db": SILENCE_DB}]), ())]
with study_folder("out", "", {}, conditions, overwrite=True) as study:
    study.write(Report("", ""), {"results.csv": study.run()[0].rows})
"""
    edited = copy / "masks/local_snr.py"
    for value in 100, 90:
        edited.write_text(edited.read_text().replace("SILENCE_DB = 100", f"SILENCE_DB = {value}"))
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
        assert (tmp_path / "out/results.csv").read_text().split() == ["db", str(value)]


def test_results_of_code_that_was_edited_after_its_import_are_not_reused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(keys, "IMPORTED_CODE", "as it was before the edit")
        first = runs(study(tmp_path))
    assert not set(runs(study(tmp_path, overwrite=True))) & set(first)


def test_a_worker_with_other_code_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "code_key", lambda: "other")
    conditions = {tmp_path / f"{n}.npz": Condition(Result, ([],)) for n in range(2)}
    with pytest.raises(UnmaskError, match="a worker runs other code"):
        run_conditions(conditions, workers=2)


def test_a_damaged_result_is_computed_again(tmp_path):
    first = runs(study(tmp_path))
    for size, file in zip((0, 100), (tmp_path / "conditions").iterdir(), strict=True):
        file.write_bytes(file.read_bytes()[:size])
    assert not set(runs(study(tmp_path))) & set(first)


def test_only_a_studys_own_unchanged_files_are_replaced(tmp_path):
    study(tmp_path)
    with pytest.raises(UnmaskError, match="already exists"):
        study(tmp_path, scale=2.0)
    with pytest.raises(UnmaskError, match="is an input"):
        study(tmp_path, overwrite=True, inputs=[tmp_path / "results.csv"])
    (tmp_path / "results.csv").write_text("my notes")
    with pytest.raises(UnmaskError, match="has changed"):
        study(tmp_path, overwrite=True)
    assert (tmp_path / "results.csv").read_text() == "my notes"


def test_a_folder_without_a_record_is_replaced_only_if_it_holds_a_study(tmp_path):
    (tmp_path / "results.csv").write_text("another program's")
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(UnmaskError, match="not written by"):
        study(tmp_path, overwrite=True)
    (tmp_path / "settings.json").write_text('{"study": "separability", "key": "of 0.1.0"}')
    study(tmp_path, overwrite=True)
    assert (tmp_path / "results.csv").read_text().startswith("sum,run")


def test_the_report_holds_its_figures_and_escapes_text(tmp_path):
    claims = [Claim("<b>one</b>", Verdict.CONTRADICTED, ["+1"]), Claim("two", None, [])]
    report = Report(
        "Title",
        "Lead",
        claims,
        [Claim("three?", Verdict.REPRODUCED, [])],
        plates=[Plate("figure-1", Figure((1, 1)), "caption")],
        tables=[Table("t", ["a", "b"], [["1", "2"]])],
        methods="We did this.",
    )
    study(tmp_path, report=report, figures=["figure-1"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;one" in page and "Contradicted" in page and "Not tested" in page
    assert ">Yes<" in page and "Reproduced" not in page and "We did this." in page
    assert "data:image/png;base64" in page and np.__version__ in page
    assert (tmp_path / "figure-1.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "methods.txt").read_text() == "We did this.\n"
    assert json.loads((tmp_path / "settings.json").read_text())["settings"] == {"scale": 1.0}


VALUES = st.recursive(st.none() | st.integers() | st.text("a,[]'"), st.lists, max_leaves=4)


@given(VALUES, VALUES)
def test_keys_are_equal_only_for_equal_values(one, other):
    assert (ContentKeys()(one) == ContentKeys()(other)) == (one == other)


def test_a_path_is_no_key(tmp_path):
    with pytest.raises(TypeError):
        ContentKeys()(tmp_path)
