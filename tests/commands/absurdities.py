"""Giving one job absurd values, a parameter at a time."""

import os
import random
import shutil
import signal
from pathlib import Path

from commands.harness import Run, undisturbed
from commands.jobs import command_of, parameters_of, words_of

MEMORY_BYTES = 2 << 30
STILL_WORKING = 128 + signal.SIGTERM
VALUES = {
    int: ["0", "-1", "1", "65536", "2147483648", "9" * 23, "-" + "9" * 23, "9" * 400],
    float: ["0", "-1", "nan", "inf", "-inf", "1e-300", "1e300", "-1e300", "1e9", "1e-4"],
    Path: [
        "",
        "missing/a.wav",
        "../fan.wav/a",
        "../empty",
        "../junk.wav",
        "../junk.csv",
        "x" * 300,
    ],
    str: ["", " ", "nan", "=", "a=b=1e999", "-1-", "../junk.wav", "../empty", "é\udcff", "x" * 300],
}
# Any other value of these would open a connection or take a port.
SAFE_VALUES = {"--scheduler": ["unknown-protocol://"], "--port": ["-1", "65536", "9" * 23]}


def cases(job):
    """Every (parameter's place, value)."""
    return [
        (one.place, value)
        for one in parameters_of(job)
        if one.kind is not bool
        for value in SAFE_VALUES.get(one.place) or VALUES.get(one.kind, VALUES[str])
    ]


def attempt(job, place, value, cpu_s):
    """What is wrong with the outcome, if anything. A job that outlasts `cpu_s` is asked to stop."""
    import resource

    def ask_to_stop(*_):
        # Before a command starts and after it ends, the signal would kill the process itself.
        if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            signal.setitimer(signal.ITIMER_PROF, 0)
            os.kill(os.getpid(), signal.SIGTERM)

    def limit():
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MEMORY_BYTES,) * 2)
        signal.signal(signal.SIGPROF, ask_to_stop)
        signal.setitimer(signal.ITIMER_PROF, cpu_s, cpu_s)

    words = words_of(job)
    if isinstance(place, str):
        words.append(f"{place}={value}")
    else:
        words[len(command_of(job).split()) + place] = value
    Path("empty").mkdir(exist_ok=True)
    for name in "junk.wav", "junk.csv":
        Path(name).write_bytes(random.Random(0).randbytes(999))
    (folder := Path("absurd")).mkdir()
    status, errors = Run(words, folder, before=limit).wait()
    for path in folder, Path("empty"):
        shutil.rmtree(path)
    is_clear = status in (1, 2) and "error: " in errors.lower() and "enough memory" not in errors
    if "Traceback" in errors or not (is_clear or status in (0, STILL_WORKING)):
        return f"{job} {place}={value[:30]!r} gave {status}: {errors[-600:]}"
    return None


def try_absurd_values(job, count=12, cpu_s=0.3):
    if job != "stream":
        undisturbed(job)
    every = cases(job)
    chosen = random.Random(job).sample(every, min(count, len(every)))
    faults = [fault for case in chosen if (fault := attempt(job, *case, cpu_s))]
    assert not faults, "\n".join(faults)
