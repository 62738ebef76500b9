import json
import re
from dataclasses import dataclass
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

import unmask
from unmask.audio.writing import write
from unmask.training.recipes import options_of


@pytest.fixture
def data(tmp_path):
    for folder in "speech", "noise":
        write(tmp_path / folder / "a.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 16000)
    return "--speech", tmp_path / "speech", "--noise", tmp_path / "noise"


@pytest.mark.parametrize("recipe", ["may2015", "multiscale", "dbn", "local-snr", "general", "live"])
def test_the_command_has_the_librarys_options_and_names_a_foreign_one(cli, data, tmp_path, recipe):
    if recipe in ("general", "live") and not (find_spec("torch") and find_spec("onnx")):
        pytest.skip("needs the train extra")
    shown = cli("train", "--recipe", recipe, "--help").stdout
    listed = re.findall(r"^  (--[\w-]+)", shown.partition("\n  --overwrite")[2], re.MULTILINE)
    renamed = {"snrs_db": "snr", "start_from": "from"}
    assert listed == [f"--{renamed.get(one, one)}".replace("_", "-") for one in options_of(recipe)]
    mixed = "--gmm-only", "--whole-noise"
    refused = cli("train", "--recipe", recipe, *data, *mixed, "-o", tmp_path / "model").stderr
    assert re.search("has no option --(gmm-only|whole-noise)", refused)
    assert refused.partition("it has ")[2].strip().split(", ") == listed


@dataclass(frozen=True)
class Settings:
    needed: int
    strength: Annotated[float, "How hard."] = 0.5
    snrs_db: tuple[float, ...] = (1, 2)
    smooth: bool = True
    loud: bool = False
    shape: Literal["round", "flat"] = "round"
    table: Path | None = None


@unmask.register_recipe("test-options")
def recipe(speech, noise, settings: Settings):
    assert settings.table in (None, Path("private"))
    return unmask.load_model("logmmse")


def test_a_users_settings_become_flags_with_the_same_effect(cli, data, tmp_path):
    def recorded(*flags):
        output = "-o", tmp_path / "model", "--overwrite"
        assert cli("train", *data, *output, "--recipe=test-options", *flags).returncode == 0
        return unmask.load_model(tmp_path / "model").training["settings"]

    defaults = {"strength": 0.5, "snrs_db": [1, 2], "smooth": True, "loud": False, "shape": "round"}
    assert recorded("--needed", 1) == {"needed": 1} | defaults
    flags = "--needed 2 --strength 1 --snr -5 --snr-db 0 --no-smooth --loud --shape FLAT --table"
    options = {"strength": 1, "snrs_db": np.array([-5, 0]), "smooth": False, "shape": "Flat"}
    model = unmask.train("test-options", *data[1::2], needed=np.int64(2), loud=True, **options)
    assert recorded(*flags.split(), "private") == json.loads(json.dumps(model.training["settings"]))
    shown = cli("train", "--recipe", "test-options", "-h").stdout
    assert re.search(r"--strength .* How hard\. +\[default: 0\.5\]", shown)
    with pytest.raises(unmask.UnmaskError, match="shape='bent' must be round or flat"):
        unmask.train("test-options", *data[1::2], needed=1, shape="bent")


def test_what_could_not_be_saved_is_refused_before_training(data, speech_folder, tmp_path):
    @unmask.register_recipe("test-never-starts")
    def never_starts(speech, noise, settings: Settings):
        pytest.fail("training began")

    with pytest.raises(unmask.UnmaskError, match="cannot be saved"):
        unmask.train("test-never-starts", *data[1::2], needed=1, strength=Fraction(1, 2))
    with pytest.raises(unmask.UnmaskError, match="too much for a model file"):
        unmask.train("dbn", *data[1::2], hidden=[1024] * 4)
    numbers = {"seed": np.int64(1), "snrs_db": np.arange(-5, 5, 5), "sentences": np.int32(2)}
    model = unmask.train("may2015", speech_folder, data[3], components=1, **numbers)
    unmask.save_model(model, tmp_path / "m")
    record = unmask.load_model(tmp_path / "m").training
    assert (record["seed"], record["settings"]["snrs_db"]) == (1, [-5, 0])


def test_another_runs_progress_is_kept(cli, data, tmp_path):
    (checkpoint := tmp_path / ".model.unmask-training/run-1.pt").parent.mkdir()
    checkpoint.write_text("hours of work")
    done = cli("train", *data, "-o", tmp_path / "model", "--recipe=test-options", "--needed=1")
    assert done.returncode == 0 and "unfinished run" in done.stderr
    assert checkpoint.exists()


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
