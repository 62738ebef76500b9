"""Measure `unmask enhance` on video against its sound alone, and what `--report` adds.

Needs Linux or macOS, and the ffmpeg program to make the video. Ratios are of CPU time.
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.__main__ import add_audio_options, set_up
from benchmarks.files import apart, measure, row, verdict, write_recordings

CLIP_S = 30
SOUND_ALONE = """
import sys, av, numpy as np, unmask
from unmask.models.driver import enhance_blocks
def blocks():
    gather = av.AudioResampler("fltp", frame_size=65536)
    with av.open(sys.argv[1]) as source:
        for frame in source.decode(audio=0):
            yield from (one.to_ndarray() for one in gather.resample(frame))
    yield from (one.to_ndarray() for one in gather.resample(None))
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as output:
    like = source.streams.audio[0].codec_context
    stream = output.add_stream("aac", like.sample_rate, layout=like.layout)
    stream.codec_context.bit_rate = 96_000 * like.channels
    model = unmask.load_model("general")
    for block in enhance_blocks(blocks, like.sample_rate, like.channels, model, None):
        if block.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", like.layout)
            frame.sample_rate = like.sample_rate
            output.mux(stream.encode(frame))
    output.mux(stream.encode(None))
"""


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments.split()], check=True)


def enhance(source, output, *options):
    shutil.rmtree("out", ignore_errors=True)
    return measure("-m", "unmask", "enhance", source, "-o", output, "--jobs", 1, *options)


def video(options):
    """H.264 at 30 frames and 4 Mb a second, with AAC at 48 kHz and 64 kb a second and channel."""
    apart(write_recordings, [Path("clip.wav")], CLIP_S, 48_000, options.channels)
    ffmpeg(
        f"-f lavfi -i testsrc=d={CLIP_S}:s=320x180:r=30 -i clip.wav -pix_fmt yuv420p -preset "
        "ultrafast -b:v 4M -minrate 4M -maxrate 4M -bufsize 4M -x264-params nal-hrd=cbr:filler=1 "
        f"-b:a {64 * options.channels}k clip.mp4"
    )
    peaks = []
    for minutes in options.minutes:
        ffmpeg(f"-stream_loop {round(60 * minutes / CLIP_S) - 1} -i clip.mp4 -c copy video.mp4")
        whole = enhance("video.mp4", "out")
        row(f"{minutes:g} min, {Path('video.mp4').stat().st_size / 1e6:.0f} MB of video", whole)
        peaks.append(whole.peak_mb)
    verdict("memory, long over short", peaks[-1] / peaks[0], "flat", peaks[-1] < 1.25 * peaks[0])
    ffmpeg("-i video.mp4 -vn -c copy sound.m4a")
    alone = measure("-c", SOUND_ALONE, "sound.m4a", "alone.m4a")
    row("its sound alone, by a script", alone)
    compare("video over sound alone", whole, alone)
    row("the video, with --report", shown := enhance("video.mp4", "out", "--report"))
    compare("with over without", shown, whole)


def report(options):
    """16 kHz WAV is the cheapest to clean, so there the report weighs most."""
    apart(write_recordings, [Path("warm.wav")], 1, 16000, 1)
    enhance("warm.wav", "out", "--report")  # This warms the caches.
    for count, seconds in (
        (options.files, 5),
        (options.files // 20, 60),
        (1, 60 * options.hours * 60),
    ):
        shutil.rmtree("in", ignore_errors=True)
        apart(write_recordings, [Path(f"in/{one}.wav") for one in range(count)], seconds, 16000, 1)
        row(f"{count} of {seconds:g} s", plain := enhance("in", "out"))
        row("the same, with --report", shown := enhance("in", "out", "--report"))
        compare("with over without", shown, plain)


def compare(name, ours, baseline):
    ratio = ours.cpu_s / baseline.cpu_s
    verdict(f"{name} ({ours.wall_s / baseline.wall_s:.2f} by the clock)", ratio, 1.2, ratio <= 1.2)


def main():
    parts = {"video": video, "report": report}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.media", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=parts, default=parts)
    add("--minutes", nargs="+", type=float, default=(6, 60), help="lengths of the video")
    add("--channels", type=int, default=2, help="of its sound")
    add("--files", type=int, default=1000, help="how many short files get a report")
    add("--hours", type=float, default=3, help="the length of the long file that gets one")
    add_audio_options(parser)
    set_up(options := parser.parse_args())
    sys.path.insert(0, str(Path.cwd()))  # So that workers still find this package.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in options.only:
            parts[part](options)


if __name__ == "__main__":
    main()
