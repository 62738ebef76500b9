"""Print how many times as fast unmask is as plain SciPy versions and peers, on one thread."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.groups import GROUPS
from benchmarks.table import HEADER, print_group

THREAD_LIMITS = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS"


def add_audio_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speech", default="", help="a folder of speech to time, not the demo's")
    parser.add_argument("--noise", default="", help="a recording or folder of noise to mix it with")


def set_up(options: argparse.Namespace) -> None:
    """Name the audio and ask for one thread, here and in every process started from here."""
    for name, path in ("BENCHMARK_SPEECH", options.speech), ("BENCHMARK_NOISE", options.noise):
        os.environ[name] = path and str(Path(path).resolve())
    os.environ.update(dict.fromkeys(THREAD_LIMITS.split(), "1"), ORT_DISABLE_TELEMETRY="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="groups to run")
    parser.add_argument(
        "--full", action="store_true", help="add the large cases, which take minutes"
    )
    add_audio_options(parser)
    set_up(options := parser.parse_args())
    print(HEADER, flush=True)
    # Each group gets a fresh process, since some peers change global state when imported.
    for name in options.only:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(print_group, name, options.full).result()


if __name__ == "__main__":
    main()
