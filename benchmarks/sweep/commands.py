"""The command's jobs. Each takes `Inputs` and gives the arguments that follow its name.

They do the work of the library's jobs, where the options allow it.
"""

import signal
import subprocess
from contextlib import ExitStack

from benchmarks.files import measure
from unmask import UnmaskError


def _corpus(a):
    return "--speech", a.corpus, "--noise", a.masker


def _noise(kind):
    return lambda a: [
        kind,
        "--duration",
        a.duration_s,
        "--rate",
        a.rate_hz,
        "-o",
        a.output / "n.wav",
    ]


JOBS = {
    "enhance": lambda a: [a.noisy_file, "-o", a.output, "--jobs", 1],
    "stream": lambda a: ["--rate", a.rate_hz],
    "ideal": lambda a: [a.speech_file, a.noise_file, "-o", a.output / "ideal.wav"],
    "noise": _noise("speech-shaped"),
    "mix": lambda a: [*_corpus(a), "-o", a.output],
    "score": lambda a: [a.speech_file, a.noisy_file],
    "snr": lambda a: [a.noisy_file, "-o", a.output / "snr.npz"],
    "features": lambda a: [a.noisy_file, "-o", a.output / "features.npz"],
    "features, CSV": lambda a: [a.noisy_file, "-o", a.output / "features.csv"],
    "features, log, PNG": lambda a: [a.noisy_file, "--kind", "log", "-o", a.output / "log.png"],
    "evaluate": lambda a: [
        *(*_corpus(a), "--model", "general", "--sentences", a.sentences, "--snr", 0),
        *("-o", a.output),
    ],
    "stimuli": lambda a: [
        *(*_corpus(a), "--transcripts", a.transcripts, "--sentences", a.sentences, "--practice", 0),
        *("--snr", 0, "--treatment", "unprocessed", "--treatment", "logmmse", "-o", a.output),
    ],
    "listen": lambda a: [a.stimuli, "--port", 0],
    "results": lambda a: [a.stimuli, "--simulate", 20, "-o", a.output],
    "train": lambda a: [
        *(*_corpus(a), "--sentences", max(a.sentences - 2, 1), "--snr", 0, "--svm-sentences", 1),
        *("--validation-sentences", 1, "-o", a.output / "model.unmask"),
    ],
    "study window-duration": lambda a: [*_corpus(a), "--quick", "--workers", 1, "-o", a.output],
    "study separability": lambda a: [
        *(*_corpus(a), "--quick", "--sentences", a.sentences, "--snr", 0, "--map-samples", 100),
        *("--workers", 1, "-o", a.output),
    ],
}
WITHOUT_AUDIO = {
    "export": lambda a: ["live", "-o", a.output],
    "demo": lambda a: ["-o", a.output],
}


def words_of(name):
    """A job's name is the command's, then any variant after a comma."""
    return name.partition(",")[0].split()


def cpu_seconds(name, job, inputs):
    """Of the whole process, start-up included. The server is stopped once it is ready."""
    with ExitStack() as stack:
        options = {"stdout": subprocess.DEVNULL}
        if name == "stream":
            options["stdin"] = stack.enter_context(inputs.raw_file.open("rb"))
        if name == "listen":
            options = {"stdout": subprocess.PIPE, "meanwhile": _stop_when_ready}
        cost = measure("-m", "unmask", *words_of(name), *job(inputs), check=False, **options)
    if cost.status:
        _, is_refusal, why = cost.errors.rpartition("error: ")
        raise UnmaskError(why.strip()) if is_refusal else RuntimeError(cost.errors)
    return cost.cpu_s


def _stop_when_ready(process):
    if process.stdout.readline():
        process.send_signal(signal.SIGINT)
