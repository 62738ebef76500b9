"""Print the CPU seconds of every public function and command, on one thread, at each length.

Where the input is a corpus, the length is its total. Needs Linux or macOS, and 8 GB of memory.
"""

import argparse
import shutil
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from time import process_time

from benchmarks.__main__ import add_audio_options, set_up

DURATIONS_S, RATES_HZ = (1, 60, 600), (16000, 48000)
BRIEF_S, SLOW_S, ROUNDS = 0.1, 5, 3


def function_seconds(job, inputs):
    call, start = job(inputs), process_time()
    call()
    return process_time() - start


def best_seconds(timed, inputs, is_first):
    """Brief calls are repeated. So is a job's first, which may compile or import, unless slow."""
    times = []
    while not times or len(times) < (
        ROUNDS if min(times) < BRIEF_S else 1 + (is_first and times[0] < SLOW_S)
    ):
        shutil.rmtree(inputs.output, ignore_errors=True)
        inputs.output.mkdir()
        times.append(timed(inputs))
    return min(times)


def cells(name, timed, sizes):
    from unmask import UnmaskError

    is_first = True
    for inputs in sizes:
        try:
            yield f"{best_seconds(timed, inputs, is_first):.3g}"
            is_first = False
        except UnmaskError as error:
            print(f"{name}, {inputs.duration_s} s: {error}", file=sys.stderr)
            yield "refused"


def print_row(name, texts):
    print(f"{name:<32}" + "".join(f"{text:>14}" for text in texts), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="jobs whose names start so")
    parser.add_argument("--seconds", nargs="+", type=int, default=DURATIONS_S)
    parser.add_argument("--rates", nargs="+", type=int, default=RATES_HZ)
    add_audio_options(parser)
    set_up(options := parser.parse_args())
    warnings.simplefilter("ignore")
    # NumPy reads its thread limit when it is imported.
    from benchmarks.sweep import commands, functions
    from benchmarks.sweep.inputs import Inputs

    jobs = {
        name: (partial(function_seconds, job), name in functions.JOBS)
        for name, job in (functions.JOBS | functions.WITHOUT_AUDIO).items()
    } | {
        f"unmask {name}": (partial(commands.cpu_seconds, name, job), name in commands.JOBS)
        for name, job in (commands.JOBS | commands.WITHOUT_AUDIO).items()
    }
    with tempfile.TemporaryDirectory() as folder:
        sizes = [Inputs(s, hz, Path(folder)) for hz in options.rates for s in options.seconds]
        print_row("job", (f"{one.duration_s} s, {one.rate_hz / 1000:g} kHz" for one in sizes))
        for name, (timed, takes_audio) in jobs.items():
            if name.startswith(tuple(options.only)):
                print_row(name, cells(name, timed, sizes if takes_audio else sizes[:1]))


if __name__ == "__main__":
    main()
