"""Making and examining media with the ffmpeg and ffprobe programs, which share no code with us."""

import json
import os
import shlex
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from scipy.signal import chirp, correlate

from unmask import Framewise, Model
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft

HALF = Model(Spectrum(), Framewise(lambda x: 0 * x + np.float32(0.5)), Stft())
"""It halves everything below 8 kHz, so cleaned sound is easy to tell."""
MARKS_S = (0.3, 2.6)
CHAPTERS = """;FFMETADATA1
title=Café <b>
[CHAPTER]
TIMEBASE=1/1000
START=0
END=1600
title=Intro
[CHAPTER]
TIMEBASE=1/1000
START=1600
END=3000
title=Talk é
"""


def run(program, arguments):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program} on PATH")
    return subprocess.check_output([program, "-v", "error", *shlex.split(arguments)])


def ff(arguments):
    return run("ffmpeg", f"-nostdin -y {arguments}")


def probe(path, more=""):
    shown = "-show_streams -show_format -show_chapters"
    return json.loads(run("ffprobe", f"-of json {shown} {more} {path}"))


def mark(rate_hz, which):
    time_s = np.arange(rate_hz // 10) / rate_hz
    start_hz, end_hz = [(300, 3000), (3000, 300)][which]
    return 0.4 * chirp(time_s, start_hz, 0.1, end_hz) * np.hanning(len(time_s))


def write_material():
    """s.wav has 3 s of faint noise with two chirps; the rest is what files carry beside sound."""
    x = 0.003 * np.random.default_rng(0).standard_normal(3 * 48000)
    for which, at_s in enumerate(MARKS_S):
        x[round(at_s * 48000) :][:4800] += mark(48000, which)
    soundfile.write("s.wav", x, 48000)
    with open("chapters.txt", "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(CHAPTERS)
    with open("s.srt", "w") as file:  # noqa: PTH123
        file.write("1\n00:00:00,500 --> 00:00:01,500\nHello\n")
    from PIL import Image

    Image.new("RGB", (16, 16), "red").save("cover.jpg")


def marks(path, track=0):
    """The time stamp and the gain of each chirp, as ffmpeg decodes the file."""
    found = probe(path, f"-select_streams a:{track} -show_entries frame=pts_time,nb_samples")
    rate_hz, channels = int(found["streams"][0]["sample_rate"]), found["streams"][0]["channels"]
    raw = ff(f"-i {path} -map 0:a:{track} -f f32le -")
    x = np.frombuffer(raw, np.float32).reshape(-1, channels).mean(axis=1)
    starts = np.cumsum([0] + [frame["nb_samples"] for frame in found["frames"]])
    times_s, gains = [], []
    for which in range(len(MARKS_S)):
        wanted = mark(rate_hz, which)
        match = correlate(x, wanted, "valid") / (wanted @ wanted)
        index = np.searchsorted(starts, match.argmax(), "right") - 1
        stamp_s = float(found["frames"][index].get("pts_time", starts[index] / rate_hz))
        times_s.append(stamp_s + (match.argmax() - starts[index]) / rate_hz)
        gains.append(match.max())
    return np.array(times_s), np.array(gains)


def examine(path):
    """What ffprobe says of a file, with each stream's packets and their digests."""
    found = probe(path, "-show_packets -show_data_hash md5")
    for stream in found["streams"]:
        stream["packets"] = [p for p in found["packets"] if p["stream_index"] == stream["index"]]
    return found


def of_type(found, codec_type):
    return [stream for stream in found["streams"] if stream["codec_type"] == codec_type]


def chapters(found):
    return [(round(float(one["start_time"]), 3), one["tags"]["title"]) for one in found["chapters"]]


def coded_bytes(stream):
    return sum(int(packet["size"]) for packet in stream["packets"])
