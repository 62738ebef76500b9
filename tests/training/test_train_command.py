import re
from importlib.util import find_spec

import numpy as np
import pytest

from unmask.audio.writing import write


@pytest.fixture
def data(tmp_path):
    for folder in "speech", "noise":
        write(tmp_path / folder / "a.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 16000)
    return "--speech", tmp_path / "speech", "--noise", tmp_path / "noise"


@pytest.mark.parametrize("recipe", ["may2015", "multiscale", "dbn", "local-snr", "general", "live"])
def test_help_lists_the_options_that_a_recipe_takes(cli, data, tmp_path, recipe):
    if recipe in ("general", "live") and not (find_spec("torch") and find_spec("onnx")):
        pytest.skip("needs the train extra")
    listed = re.search(rf"^ +{recipe}  .*\n(.*)", cli("train", "--help").stdout, re.MULTILINE)[1]
    mixed = "--gmm-only", "--whole-noise"
    refused = cli("train", "--recipe", recipe, *data, *mixed, "-o", tmp_path / "model").stderr
    assert re.search("has no option --(gmm-only|whole-noise)", refused)
    assert set(refused.partition("it has ")[2].strip().split(", ")) == set(listed.split())


def test_only_a_network_is_adapted(cli, data, tmp_path):
    refused = cli("train", "--from", "logmmse", *data, "-o", tmp_path / "model").stderr
    assert "logmmse cannot be adapted" in refused


def test_a_recording_in_an_input_folder_is_never_replaced(cli, data, tmp_path):
    speech, noise = (tmp_path / folder / "a.wav" for folder in ("speech", "noise"))
    for output in speech, noise:
        assert "is an input" in cli("train", *data, "-o", output, "--overwrite").stderr
    assert "is an input" in cli("ideal", speech, noise.parent, "-o", noise, "--overwrite").stderr


def test_choices_may_be_in_any_letter_case(cli, data, tmp_path):
    choices = "--recipe", "DBN", "--features", "Linear", "--thresholds", "Fixed"
    assert "too little noise" in cli("train", *choices, *data, "-o", tmp_path / "model").stderr
