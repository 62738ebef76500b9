"""A speed ratio means something only if the baseline does the job, and does it right."""

import inspect
import shutil
from functools import partial

import numpy as np
import pytest
import soundfile
import typer

import unmask
from benchmarks import plain, quality, timing
from benchmarks.sweep import commands, functions
from benchmarks.sweep.__main__ import cells, function_seconds
from benchmarks.sweep.inputs import Inputs
from unmask.cli import app
from unmask.training.recipes import RECIPES


def test_the_plain_front_end_matches_two_ears(shared):
    x, _ = soundfile.read(shared / "reference/noisy_16k.wav")
    expected = np.load(shared / "reference/twoears_ams.npz")["ams_rms_32ms"]
    np.testing.assert_allclose(plain.ams(x).transpose(2, 0, 1), expected, rtol=1e-4)


@pytest.mark.parametrize(("mask", "gain"), [(1, 1), (0, 0.1)])
def test_the_plain_synthesis_applies_a_flat_mask(mask, gain):
    t = np.arange(8000) / plain.RATE_HZ
    x = np.hanning(len(t)) * sum(np.sin(2 * np.pi * hz * t) for hz in (130, 1000, 6500))
    np.testing.assert_allclose(plain.synthesise(x, np.full((31, 59), mask)), gain * x, atol=0.01)


def test_timing_leaves_out_compilation_and_divides_by_the_calls(monkeypatch):
    spent = []
    monkeypatch.setattr(timing, "process_time", lambda: sum(spent))

    def ours():
        spent.append(0.01 if spent else 5)

    case = timing.Case("job", 3, ours, "peer", lambda: spent.append(0.3), target=10)
    assert timing.cpu_seconds(case) == pytest.approx((0.01, 0.3))


def test_the_sweep_has_every_public_function():
    public = {*unmask.__all__, *(f"plot.{name}" for name in unmask.plot.__all__)} - {"plot"}
    timed = {name.split()[0] for name in functions.JOBS}
    others = {*functions.WITHOUT_AUDIO, *functions.UNTIMED}
    assert timed | others == public
    for name in others - {"UnmaskError"}:
        taken = inspect.signature(getattr(unmask, name)).parameters
        assert not taken.keys() & {"x", "clean", "speech", "noise", "inputs"}, name
    recipes = {name.split()[1] for name in functions.JOBS if name.startswith("train ")}
    assert recipes == set(RECIPES._built_in) - {"live"}


def test_the_sweep_has_every_command_with_options_that_it_takes(tmp_path):
    def leaves(command, *words):
        if not hasattr(command, "commands"):
            return {words: command}
        each = (leaves(one, *words, name) for name, one in command.commands.items())
        return {name: leaf for found in each for name, leaf in found.items()}

    known, jobs = leaves(typer.main.get_command(app)), commands.JOBS | commands.WITHOUT_AUDIO
    assert {tuple(commands.words_of(name)) for name in jobs} == known.keys()
    inputs = Inputs(1, 16000, tmp_path)
    for name, job in jobs.items():
        known[*commands.words_of(name)].make_context(name, [*map(str, job(inputs))])


def test_the_sweep_times_a_job_or_says_that_it_was_refused(tmp_path):
    sizes = [Inputs(seconds, 48000, tmp_path) for seconds in (1, 2)]
    timed = partial(function_seconds, functions.JOBS["modulation_spectrum"])
    short, enough = cells("modulation_spectrum", timed, sizes)
    assert short == "refused"
    assert float(enough) >= 0


def test_quality_is_measured_on_a_few_files_of_ones_own(tmp_path, speech_folder, noise_file):
    for folder, file in (("speech/anna", min(speech_folder.iterdir())), ("noise", noise_file)):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(file, tmp_path / folder)
    (tmp_path / "noise/notes.txt").write_text("Recorded in the kitchen.")
    mixtures = list(quality.mixed(tmp_path / "speech", tmp_path / "noise", [], [0, 10]))
    assert [snr_db for _, snr_db, *_ in mixtures] == [0] * 4 + [10] * 4
    with pytest.raises(unmask.UnmaskError, match=r"1 talker\(s\), not of 3"):
        next(quality.mixed(tmp_path / "speech", None, [2], [0]))
