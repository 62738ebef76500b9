"""A small job for every command, among the stand-in files, and the commands' parameters."""

import shlex
from pathlib import Path
from typing import NamedTuple, get_args, get_type_hints

import typer

from unmask.cli import app
from unmask.training.recipes import options_of

DATA = "--speech ../speech/train --noise ../fan.wav"
JOBS = {
    "demo": "-o out",
    "enhance": "../speech/test/talker4 -o out --model logmmse --jobs 1",
    "stream": "--rate 16000",
    "export": "live -o out",
    "train --recipe may2015": f"{DATA} -o out/model --sentences 2 --components 1",
    "train --recipe live": f"{DATA} -o out/model --steps 3",
    "train --recipe multiscale": f"{DATA} -o out/model --sentences 1 --components 1 --steps 2",
    "train --recipe dbn": f"{DATA} -o out/model --sentences 10 --hidden 4 --epochs 1",
    "train --recipe local-snr": f"{DATA} -o out/model --sentences 10 --mixtures 1",
    "ideal": "../sentence.wav ../fan.wav -o out/ideal.wav",
    "noise": "babble --speech ../speech/test --talkers 2 --duration 3 -o out/babble.wav",
    "mix": f"{DATA} --sentences 3 -o out",
    "score": "../sentence.wav ../noisy.wav",
    "evaluate": f"--model logmmse {DATA} --sentences 2 --snr 0 -o out",
    "snr": "../noisy.wav --model logmmse -o out/snr.npz",
    "features": "../noisy.wav -o out/features.csv",
    "stimuli": f"{DATA} --transcripts ../sentences.csv --sentences 4 --practice 1 --snr -5 "
    "--snr 0 --treatment unprocessed -o out",
    "listen": "../set --port 0",
    "results": "../set --simulate 2 -o out",
    "study window-duration": "--speech ../speech --noise ../fan.wav --workers 1 -o out",
    "study separability": "--speech ../speech --noise ../fan.wav --quick --rate-hz 8000 --snr 0 "
    "--band 1 --workers 1 -o out",
}


class Parameter(NamedTuple):
    """`place` is an option's flag, or an argument's position."""

    place: str | int
    kind: type


def words_of(job):
    return shlex.split(f"{job} {JOBS[job]}")


def commands(group=None, prefix=""):
    """Every command of the app by its name, with its parameters."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name} ")
            continue
        hints = get_type_hints(command.callback)
        found[prefix + name] = [
            Parameter(one.opts[0] if one.opts[0][0] == "-" else place, _kind(hints[one.name]))
            for place, one in enumerate(command.params)
        ]
    return found


def command_of(job):
    return job.partition(" --")[0]


def parameters_of(job):
    parameters = commands()[command_of(job)]
    if recipe := job.partition("--recipe ")[2]:
        renamed = {"snrs_db": "snr", "start_from": "from"}
        for name, option in options_of(recipe).items():
            flag = "--" + renamed.get(name, name).replace("_", "-")
            parameters.append(Parameter(flag, Path if option.is_path else option.kind))
    return parameters


def _kind(hint):
    return _kind(get_args(hint)[0]) if get_args(hint) else hint
