"""A job's report: a page, and beside it a data file and a label file for each recording.

The page loads a recording's data only when it is opened, so it stays light with many files. The
data is a script, since a page opened from the disk may load nothing else.
"""

import base64
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import count
from pathlib import Path
from urllib.parse import quote

import numpy as np

from unmask.audio.resampling import resample
from unmask.batch.observer import Moment, Observer, band_edges
from unmask.batch.plan import Plan, Task
from unmask.batch.ranges import label_text
from unmask.batch.result import FileResult
from unmask.core.files import check_folder, check_output
from unmask.core.types import Array, Row

MARK = b'<meta name="generator" content="unmask enhance">'
RANGE_DB = 80
MAX_CLIP_RATE_HZ = 48_000
TICKS_HZ = (500, 2000, 4000, 8000, 16000, 32000, 64000)


class Review:
    """Refuses at once to put the page over a file that is not an earlier report."""

    def __init__(self, plan: Plan, overwrite: bool) -> None:
        self._plan, self._page = plan, plan.report
        self._folder = plan.report.with_name(f"{plan.report.stem}_files")
        self._summaries: dict[Path, Row] = {}
        check_output(self._page, overwrite=overwrite or _is_report(self._page))
        check_folder(self._folder)

    def add(self, task: Task, origin: str, observers: Sequence[Observer]) -> None:
        tracks = [_track(observer) for observer in observers]
        moments = sorted(
            (moment["start_s"], moment["end_s"], moment["removed_db"], number)
            for number, track in enumerate(tracks, 1)
            for moment in track["moments"]
        )
        text = label_text(
            (start_s, end_s, f"removed {db:+.0f} dB" + f" from track {number}" * (len(tracks) > 1))
            for start_s, end_s, db, number in moments
        )
        script = self._script(task)
        summary = {
            "origin": origin,
            "output": self._name(task.output),
            "title": task.tracks[0].header.tags.get("title", "")[:200],
            "removed_db": max((moment[2] for moment in moments), default=None),
            "labels": self._write_labels(task, text, _last_line(script)),
            "label_text": text,
        }
        script.parent.mkdir(parents=True, exist_ok=True)
        # The summary comes last, so a file that was cut short has none and is made again.
        with script.open("wb") as file:
            file.writelines([b"recording(", *_json([script.stem, tracks]), b");\n//"])
            file.write(json.dumps(summary).encode())
        self._summaries[task.output] = summary

    def recall(self, task: Task, origin: str) -> bool:
        """Use what an earlier run made of the same input and settings, if that is still there."""
        summary = _last_line(self._script(task))
        if summary.get("origin") != origin or not (self._folder / summary["labels"]).exists():
            return False
        self._summaries[task.output] = summary
        return True

    def labels(self, task: Task) -> Path:
        return self._folder / self._summaries[task.output]["labels"]

    def write(self, results: Sequence[FileResult]) -> None:
        from unmask.reports.pages import write_page

        tasks = {task.output: task for task in self._plan.tasks}
        rows = [
            {
                "result": result,
                "name": self._name(result.output),
                "removed_db": self._summaries[result.output]["removed_db"],
                "script": self._address(self._script(tasks[result.output])),
                "key": self._script(tasks[result.output]).stem,
                "title": self._summaries[result.output]["title"],
                "output": self._address(result.output),
                "labels": self._address(result.labels),
            }
            for result in results
            if result.output and result.labels
        ]
        rows.sort(key=_urgency)
        others = [result for result in results if not result.output]
        write_page(self._page, "cleaning.html", rows=rows, others=others, range_db=RANGE_DB)
        self._forget_deleted({f"{row['key']}.js" for row in rows})

    def _forget_deleted(self, shown: set[str]) -> None:
        """No excerpt of a recording stays behind once its cleaned file has been taken away."""
        for script in self._folder.glob(f"data/{'[0-9a-f]' * 16}.js"):
            summary = {} if script.name in shown else _last_line(script)
            if "output" in summary and not (self._page.parent / summary["output"]).exists():
                labels = self._folder / summary["labels"]
                if labels.is_file() and self._is_ours(labels, summary["label_text"]):
                    labels.unlink()
                script.unlink()

    def _is_ours(self, labels: Path, written: str | None) -> bool:
        is_unchanged = labels.read_bytes().decode(errors="replace") == written
        return is_unchanged and not self._plan.is_protected(labels)

    def _write_labels(self, task: Task, text: str, earlier: Row) -> str:
        """Under the first name that holds nothing of the user's, who may have edited one."""
        for number in count(1):
            name = f"labels/{self._name(task.output)}{f'-{number}' * (number > 1)}.txt"
            if len(os.fsencode(Path(name).name)) > 255:
                name = f"labels/{self._script(task).stem}-{number}.txt"
            path = self._folder / name
            if not path.exists() or self._is_ours(path, earlier.get("label_text")):
                break
            if path.read_bytes() == text.encode():
                break
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return name

    def _name(self, path: Path) -> str:
        return path.relative_to(self._page.parent).as_posix()

    def _address(self, path: Path) -> str:
        return "./" + quote(os.fsencode(self._name(path)))

    def _script(self, task: Task) -> Path:
        key = sha256(os.fsencode(self._name(task.output))).hexdigest()[:16]
        return self._folder / "data" / f"{key}.js"


def _urgency(row: Row) -> tuple[bool, float]:
    """Files with a warning come first, and then those that lost the loudest moment."""
    removed_db = row["removed_db"]
    return not row["result"].warnings, np.inf if removed_db is None else -removed_db


def _track(observer: Observer) -> Row:
    power, moments = observer.finish()
    top = max(float(power.max(initial=0)), 1e-30)
    # Where the whole picture has every frame, the page cuts the moments' pictures from it.
    is_complete = power.shape[1] * observer.frame >= observer.samples
    return {
        "duration_s": observer.samples / observer.rate_hz,
        "channels": observer.channels,
        "bands": power.shape[2],
        "frame_s": observer.frame / observer.rate_hz,
        "ticks": _ticks(observer.frame, observer.rate_hz),
        "pictures": _pictures(power, top),
        "moments": [_moment(observer, moment, None if is_complete else top) for moment in moments],
    }


@cache
def _ticks(frame: int, rate_hz: int) -> tuple[tuple[int, float], ...]:
    """Frequencies, each with its share of the picture's height."""
    edges_hz = band_edges(frame, rate_hz) * rate_hz / frame
    heights = np.interp(TICKS_HZ, edges_hz, np.linspace(0, 1, len(edges_hz))).round(3)
    return tuple((hz, at) for hz, at in zip(TICKS_HZ, heights, strict=True) if at < 0.96)


def _moment(observer: Observer, moment: Moment, top: float | None) -> Row:
    rate_hz = min(observer.rate_hz, MAX_CLIP_RATE_HZ)
    sound = resample(moment.sound, observer.rate_hz, rate_hz)
    step = max(float(sound.max(initial=0)), -float(sound.min(initial=0)), 1e-20) / 32767
    return {
        "start_s": moment.start / observer.rate_hz,
        "end_s": (moment.start + moment.sound.shape[1]) / observer.rate_hz,
        "removed_db": observer.removed_db(moment),
        "channel": moment.channel + 1,
        "pictures": top and _pictures(observer.power(moment.sound[:, None]), top),
        "rate_hz": rate_hz,
        "step": step,
        "sounds": [one.tobytes() for one in np.rint(sound / step).astype("<i2")],
    }


def _pictures(power: Array, top: float) -> list[bytes]:
    """Before and after on one scale, as a byte for each band of each column."""
    level_db = 10 * np.log10(np.maximum(power / np.float32(top), np.float32(1e-20)))
    shades = (255 * (1 + level_db / RANGE_DB)).clip(0, 255).astype(np.uint8)
    return [one.tobytes() for one in shades]


def _json(value: object) -> list[bytes]:
    """Pieces of JSON, with bytes in Base64 that is spared the search for characters to escape."""
    coded = []

    def set_aside(content: bytes) -> str:
        coded.append(base64.b64encode(content))
        return "@"

    pieces = json.dumps(value, default=set_aside).encode().split(b"@")
    return [piece for pair in zip(pieces, [*coded, b""], strict=True) for piece in pair]


def _last_line(script: Path) -> Row:
    with suppress(OSError, ValueError):
        return dict(json.loads(script.read_bytes().rpartition(b"\n//")[2]))
    return {}


def _is_report(page: Path) -> bool:
    with suppress(OSError), page.open("rb") as raw:
        return MARK in raw.read(1 << 16)
    return False
