"""Sort the public recordings that the shipped models learn from into the folders of the recipe.

Usage: prepare_training_data.py SHARED OUT

SHARED holds `corpus` and `varied`, each with its manifest. Only their training splits are read.
"""

import csv
import shutil
import sys
from pathlib import Path

import soundfile
from scipy import signal

from unmask.audio.reading import read_mono

RATE_HZ = 32000
UNUSUAL_STYLES = {"singing", "shouted", "grunts and cries", "emotional", "whispered", "acted lines"}
# Training never hears these types, so validation shows what carries over to new noises.
UNHEARD_TYPES = {"applause", "exercise_bike", "frogs", "record_noise", "running_tap", "station"}
UNHEARD_TYPES |= {"toothbrush", "train", "washing_machine"}
# These are voices, or so few of them that each may be as loud as the talker.
LEFT_OUT = ("/baby/", "mixed_4_talkers", "mixed_6_talkers")


def destination(row: dict[str, str], collection: str) -> Path | None:
    kind, split, *rest = row["path"].split("/")
    if split != "train" or any(name in row["path"] for name in LEFT_OUT):
        return None
    if kind == "speech" and row.get("style_or_type") in UNUSUAL_STYLES:
        return Path("voices", row["style_or_type"], "-".join(rest))
    if kind == "noise" and rest[0] in UNHEARD_TYPES:
        kind = "unheard-noise"
    return Path(kind, *rest[:-1], f"{collection}-{rest[-1]}")


def write_low_passed(source: Path, target: Path, bandwidth_hz: float) -> None:
    """Opus spreads energy over its top band, beyond what was recorded."""
    x = read_mono(source, RATE_HZ)
    if bandwidth_hz < 0.49 * RATE_HZ:
        x = signal.fftconvolve(x, signal.firwin(511, bandwidth_hz, fs=RATE_HZ), "same")
    soundfile.write(target.with_suffix(".flac"), 0.9 * x / abs(x).max(), RATE_HZ, "PCM_24")


def main(shared: Path, out: Path) -> None:
    for collection in ("corpus", "varied"):
        with (shared / collection / "manifest.csv").open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["kind"] != "head"]
        for row in rows:
            if not (place := destination(row, collection)):
                continue
            source, target = shared / collection / row["path"], out / place
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.suffix == ".opus" and row.get("bandwidth_hz"):
                write_low_passed(source, target, float(row["bandwidth_hz"]))
            else:
                shutil.copyfile(source, target)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
