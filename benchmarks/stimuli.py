"""Time `unmask stimuli` on 2,400 stimuli: 40 sentences, 3 noises, 5 SNRs and 4 treatments."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import unmask
from unmask.audio.reading import AudioFile, find_audio
from unmask.audio.writing import write
from unmask.core.tables import write_csv
from unmask.demo.material import RATE_HZ, SPEECH
from unmask.listening.stimulus_set import StimulusSet

NOISES = "speech-shaped", "speech-modulated", "modulated-pink"


def demo_transcripts(table):
    """Write the texts of the demo's sentences, which their title tags hold."""
    files = map(AudioFile, find_audio(SPEECH))
    write_csv(table, ({"file": file.path, "transcript": file.tags["title"]} for file in files))
    return table


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stimuli", description=__doc__)
    parser.add_argument("--speech", help="clean speech, in place of the demo's")
    parser.add_argument("--transcripts", help="its transcripts")
    parser.add_argument("--sentences", type=int, default=40)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        noises = [folder / f"{kind}.wav" for kind in NOISES]
        for path in noises:
            write(path, unmask.generate_noise(path.stem, 60, RATE_HZ).recordings[0], RATE_HZ)
        table = options.transcripts if options.speech else demo_transcripts(folder / "text.csv")
        command = [
            *(sys.executable, "-m", "unmask", "stimuli", "-o", folder / "set", "--noise", *noises),
            *("--speech", options.speech or SPEECH, *(["--transcripts", table] if table else [])),
            *("--sentences", options.sentences, "--workers", options.workers),
        ]
        start = perf_counter()
        subprocess.run(list(map(str, command)), check=True)
        wall_s, times = perf_counter() - start, os.times()
        files = [folder / "set" / one.file for one in StimulusSet(folder / "set").stimuli]
        print(
            f"{len(files)} stimuli, {sum(AudioFile(f).duration_s for f in files) / 60:.0f} minutes "
            f"of sound, {sum(f.stat().st_size for f in files) / 1e6:.0f} MB: "
            f"{times.children_user + times.children_system:.1f} s of CPU, {wall_s:.1f} s in all"
        )


if __name__ == "__main__":
    main()
