"""The examples of docs/treatments.md, and the adaptive one of docs/listening.md, run."""

import shlex
import shutil
from functools import partial

from examples.test_scores_pages import blocks

from unmask.listening import design
from unmask.listening.stimulus_set import StimulusSet


def run_lines(cli, lines):
    for line in lines:
        if line.startswith("# Process"):
            shutil.copytree("mixtures", "processed")
        else:
            shorter = " --sentences 2 --practice 0" * line.startswith("unmask stimuli")
            assert (result := cli(*shlex.split(line + shorter)[1:])).returncode == 0, result.stderr


def test_the_treatments_page(among_stand_ins, cli, monkeypatch):
    run_lines(cli, blocks("treatments.md", "sh")[0].splitlines())
    assert StimulusSet("test").plan.treatments == ["unprocessed", "mine"]
    monkeypatch.setattr(design, "Design", partial(design.Design, sentences=1, practice=0))
    for code in blocks("treatments.md", "python"):
        exec(code, {})
    assert len(StimulusSet("mine").stimuli) == 10


def test_the_adaptive_example(among_stand_ins, cli):
    run_lines(
        cli, next(one for one in blocks("listening.md", "sh") if "--adaptive" in one).splitlines()
    )
    assert len(StimulusSet("tracks").stimuli) == 2 * 2 * 21
