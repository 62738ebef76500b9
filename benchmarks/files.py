"""Measure `unmask enhance` as whole processes: memory, many files, workers, start-up, refusals.

Needs Linux or macOS. Wall-clock figures need a quiet machine with two free cores.
"""

import argparse
import os
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.__main__ import add_audio_options, set_up

SHORT_S = 5
MEMORY_CAP_BYTES = 2 << 30
NOISEREDUCE = """
import sys
class WithoutTorch:  # It would spend seconds loading PyTorch, if that happens to be installed.
    def find_spec(name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, WithoutTorch)
import noisereduce, soundfile
x, rate = soundfile.read(sys.argv[1])
soundfile.write(sys.argv[2], noisereduce.reduce_noise(x.T, rate).T, rate)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    status: int
    errors: str

    def __str__(self):
        return f"{self.wall_s:7.2f} s wall {self.cpu_s:7.2f} s CPU {self.peak_mb:5.0f} MB"


def measure(*arguments, capped=False, check=True, meanwhile=None, **streams):
    """Run Python with these arguments. `meanwhile` is given the process once it has started."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=cap if capped else None, **streams
    ) as process:
        if meanwhile:
            meanwhile(process)
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    if status and check:
        sys.exit(errors)
    return Cost(wall_s, cpu_s, peak_mb, os.waitstatus_to_exitcode(status), errors)


def apart(function, *arguments):
    """Run in another process. A child's peak memory starts from its parent's, so ours stays low."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(function, *arguments).result()


def write_recordings(paths, duration_s, rate_hz, channels):
    """16-bit noisy speech, from a one-minute loop."""
    import numpy as np
    import soundfile

    from benchmarks.material import RATE_HZ, mixture
    from unmask.audio.resampling import resample

    loop = resample(mixture(60).noisy, RATE_HZ, rate_hz)
    loop = np.tile(0.5 * loop[:, None] / np.abs(loop).max(), channels)
    position = 0
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        with soundfile.SoundFile(path, "w", rate_hz, channels, "PCM_16") as file:
            while left := round(duration_s * rate_hz) - file.frames:
                piece = loop[position : position + left]
                file.write(piece)
                position = (position + len(piece)) % len(loop)


def write_absurd_files(folder, wav):
    """Each file states something past a limit."""
    import soundfile

    soundfile.write(folder / "a.flac", *soundfile.read(wav))
    soundfile.write(folder / "a.rf64", *soundfile.read(wav))
    for name, original, offset, claim in [
        ("4-gb-of-samples.wav", wav, 40, struct.pack("<I", 4_000_000_000)),
        ("2-ghz.wav", wav, 24, struct.pack("<I", 2_000_000_000)),
        ("1000-channels.wav", wav, 22, struct.pack("<H", 1000)),
        ("a-petabyte.wav", folder / "a.rf64", 20, struct.pack("<QQ", 2**50, 2**50)),
        ("2-to-the-36-samples.flac", folder / "a.flac", 21, b"\xff" * 5),
    ]:
        content = bytearray(original.read_bytes())
        content[offset : offset + len(claim)] = claim
        (folder / f"absurd-{name}").write_bytes(content)
    with zipfile.ZipFile(folder / "absurd-zip-bomb.unmask", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b" " * (300 << 20), compresslevel=1)
    with zipfile.ZipFile(folder / "absurd-array.unmask", "w") as archive:
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1099511627776,)}\n"
        archive.writestr("0.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
        archive.writestr("model.json", '{"version": 1, "model": {"array": "0.npy"}}')


class Bench:
    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.short = self.recordings("short", SHORT_S) / f"0.{options.format}"
        self.enhance(self.short)  # This warms the caches.

    def recordings(self, name, duration_s, count=1):
        paths = [self.folder / name / f"{index}.{self.options.format}" for index in range(count)]
        apart(write_recordings, paths, duration_s, self.options.rate, self.options.channels)
        return self.folder / name

    def enhance(self, source, *options, capped=False):
        output = self.folder / "out"
        shutil.rmtree(output, ignore_errors=True)
        command = "-m", "unmask", "enhance", source, "-o", output, "--model", self.options.model
        return measure(*command, *options, capped=capped, check=not capped)

    def best(self, run):
        return min(run() for _ in range(self.options.rounds))

    def memory(self):
        peaks = []
        for minutes in self.options.minutes:
            cost = self.enhance(self.recordings("long", 60 * minutes))
            row(f"one file of {minutes:g} min", cost)
            peaks.append(cost.peak_mb)
        verdict("peak memory, MB", max(peaks), "under 400", max(peaks) < 400)
        growth = peaks[-1] / peaks[0]
        verdict("long over short", growth, "within 10 %", growth < 1.1)

    def folders(self):
        count, each_s = self.options.files, self.options.file_seconds
        long, many = self.recordings("long", count * each_s), self.recordings("many", each_s, count)
        whole = self.best(lambda: self.enhance(long, "--jobs", 1))
        row(f"one file of {count * each_s:g} s", whole)
        one = self.best(lambda: self.enhance(many, "--jobs", 1))
        row(f"{count} files of {each_s:g} s", one)
        two = self.best(lambda: self.enhance(many, "--jobs", 2))
        row("the same, two workers", two)
        share, gain = whole.wall_s / one.wall_s, one.wall_s / two.wall_s
        verdict("share of the long file's rate", share, "0.7", share >= 0.7)
        verdict("gain from two workers", gain, "1.7", gain >= 1.7)

    def cores(self):
        long = self.recordings("long", 600)
        one, two = (self.best(partial(self.enhance, long, "--jobs", jobs)) for jobs in (1, 2))
        row("one file of 10 min", one)
        row("the same, two cores", two)
        gain = one.wall_s / two.wall_s
        verdict("gain from two cores", gain, "1.7", gain >= 1.7)

    def start(self):
        peer = "-c", NOISEREDUCE, self.short, self.folder / "peer.wav"
        measure(*peer)
        ours, theirs = (
            self.best(lambda: self.enhance(self.short)),
            self.best(lambda: measure(*peer)),
        )
        row(f"one file of {SHORT_S} s", ours)
        row("the same, noisereduce script", theirs)
        ratio = theirs.wall_s / ours.wall_s
        verdict("times as fast", ratio, "over 1", ratio > 1)

    def refusals(self):
        wav = self.folder / "plain.wav"
        apart(write_recordings, [wav], 1, 16000, 1)
        apart(write_absurd_files, self.folder, wav)
        costs = []
        for path in sorted(self.folder.glob("absurd-*")):
            arguments = (wav, "--model", path) if path.suffix == ".unmask" else (path,)
            cost = self.enhance(*arguments, capped=True)
            clear = cost.errors.startswith("error: ") and path.name in cost.errors
            if cost.status != 1 or not clear or "MemoryError" in cost.errors:
                sys.exit(f"{path.name} was not refused cleanly: {cost.errors}")
            row(path.name, cost)
            costs.append(cost.wall_s)
        verdict("slowest refusal in 2 GB, s", max(costs), "under 1", max(costs) < 1)


def row(name, cost):
    print(f"{name:<34}{cost}", flush=True)


def verdict(name, value, target, met):
    print(f"  {name}: {value:.3g} (target {target}) {'met' if met else 'MISSED'}", flush=True)


def main():
    parts = "memory", "folders", "cores", "start", "refusals"
    parser = argparse.ArgumentParser(prog="python -m benchmarks.files", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=parts, default=parts)
    add("--model", default="general", help="a shipped model's name, or a model file")
    add("--minutes", nargs="+", type=float, default=(2, 180), help="lengths for the memory test")
    add("--files", type=int, default=1000, help="how many short files")
    add("--file-seconds", type=float, default=SHORT_S, help="the length of each")
    add("--rate", type=int, default=16000)
    add("--channels", type=int, default=1)
    add("--format", choices=("wav", "flac"), default="wav")
    add("--rounds", type=int, default=3, help="timings are the best of so many")
    add("--scratch", help="a folder on the disk to test")
    add_audio_options(parser)
    set_up(options := parser.parse_args())
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(Path(folder), options)
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
