"""One file's part of a job: see what an earlier run left, clean it, and publish the result."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import partial
from hashlib import sha256
from pathlib import Path

from unmask.audio.damage import ignore
from unmask.audio.header import Header
from unmask.audio.losses import dropped, would_drop
from unmask.audio.reading import AudioFile
from unmask.audio.sound import Sound
from unmask.audio.targets import choose_target
from unmask.audio.writing import encode
from unmask.batch.comparison import Meter, Originals, Pair, beside_written
from unmask.batch.crew import Crew
from unmask.batch.journal import Figures
from unmask.batch.keeping import with_kept
from unmask.batch.observer import Observer
from unmask.batch.options import Options
from unmask.batch.plan import Plan, Task
from unmask.batch.ranges import Range
from unmask.batch.result import FileResult, Status, TrackResult
from unmask.batch.review import Review
from unmask.core.errors import UnmaskError
from unmask.core.files import check_replaceable, partial_path, publish
from unmask.core.types import Array
from unmask.models.driver import Cleaned, enhance_blocks, floor_for
from unmask.models.model import Model

LARGE_BYTES = 256 << 20
TRACK_FIGURES = [field.name for field in fields(TrackResult) if field.name != "residual"]


@dataclass(frozen=True)
class Job:
    """`settings` is a digest of all that decides the output, apart from the input."""

    plan: Plan
    crew: Crew
    model: Model
    options: Options
    kept: list[Range]
    settings: str
    review: Review | None

    def enhance(self, track: AudioFile, originals: Originals) -> Cleaned:
        """The job's one call to the driver."""
        rate_hz, channels, options = track.rate_hz, track.channels, self.options
        threads = self.crew.threads(len(self.plan.tasks), rate_hz * channels)
        return enhance_blocks(
            originals.replay,
            rate_hz,
            channels,
            self.model,
            options.max_attenuation_db,
            options.link,
            threads,
        )


class Cleaning:
    def __init__(self, job: Job, task: Task) -> None:
        self._job, self._task = job, task
        self._tracks = task.tracks[: len(task.target.headers)]
        self._targets = [task.output, *task.residuals]
        self._load = sum(track.rate_hz * track.channels for track in self._tracks)
        self._warnings: list[str] = []
        self._linked: dict[int, float] = {}
        self._share_done = 0.0
        for track in self._tracks:
            track.on_damage = self._warnings.append

    def run(self) -> FileResult:
        job, task = self._job, self._task
        try:
            # A dry run reads whole inputs only to tell whether an output is finished.
            is_needed = not job.options.dry_run or any(map(Path.exists, self._targets))
            origin = self._digest(task.source, job.settings) if is_needed else ""
            earlier = [self._earlier(target, origin) for target in self._targets]
            if earlier[0] and all(earlier):
                self._review_again(origin, earlier[0])
                return self._result("skipped", earlier[0], dropped(task.tracks, task.output))
            if job.options.dry_run:
                figures = {"duration_s": task.tracks[0].duration_s}
                lost = would_drop(task.tracks, task.target, task.output.suffix)
                return self._result(
                    "planned", figures | {"tracks": [figures] * len(self._tracks)}, lost
                )
            return self._write(origin)
        finally:
            self._reach(1)

    def _earlier(self, target: Path, origin: str) -> Figures | None:
        """The figures of a file that this job finished. Refuses one that must not be replaced."""
        check_replaceable(target)
        if not target.exists():
            return None
        plan = self._job.plan
        known = target in plan.journal
        figures = plan.journal.find(target, origin, self._digest(target)) if known else None
        if not figures and plan.is_protected(target):
            raise UnmaskError(f"{target} is an input, and is never replaced; choose another output")
        if figures or self._job.options.overwrite:
            return figures
        why = ", but it, its input or the settings have changed since it was made" if known else ""
        raise UnmaskError(
            f"{target} already exists{why}; choose another output, or pass --overwrite"
        )

    def _write(self, origin: str) -> FileResult:
        job, task = self._job, self._task
        observers = [Observer(track) for track in self._tracks] if job.review else []
        with ExitStack() as stack:
            # Waiting for the disk takes no turn, so another file is computed meanwhile.
            with job.crew.turn(self._load):
                partials = [stack.enter_context(partial_path(one)) for one in self._targets]
                figures = self._clean(partials[0], observers)
                lost = dropped(task.tracks, partials[0])
                for track, removed in zip(self._tracks, partials[1:], strict=False):
                    self._subtract(track, partials[0], figures, removed)
                digests = [self._digest(partial) for partial in partials]
                if job.review:
                    job.review.add(task, origin, observers)
            for target, written, digest in zip(self._targets, partials, digests, strict=True):
                self._earlier(target, origin)  # A file may have appeared in the meantime.
                job.plan.journal.add(target, origin, digest, figures)
                publish(written, target)
        return self._result("cleaned", figures, lost)

    def _clean(self, path: Path, observers: list[Observer]) -> Figures:
        floor = floor_for(self._job.model, self._job.options.max_attenuation_db)
        meters = [Meter(track.rate_hz, floor) for track in self._tracks]
        name = f"the cleaned audio of {self._task.source}"
        sounds = [
            Sound(self._cleaned(track, meter, observers), name, track)
            for track, meter in zip(self._tracks, meters, strict=True)
        ]
        encode(path, sounds, self._task.target, "all")
        tracks: list[Figures] = [
            meter.figures()
            | {"clipped_samples": sound.clipped_samples, "first_sample": sound.first_sample}
            | {"linked": self._linked.get(track.track)}
            for meter, sound, track in zip(meters, sounds, self._tracks, strict=True)
        ]

        def known(figure: str) -> list[float]:
            return [track[figure] for track in tracks if track[figure] is not None]

        return {
            "duration_s": max(known("duration_s")),
            "snr_db": min(known("snr_db"), default=None),
            "peak_dbfs": max(known("peak_dbfs"), default=None),
            "clipped_samples": sum(known("clipped_samples")),
            "linked": min(known("linked"), default=None),
            "warnings": list(dict.fromkeys(self._warnings)),
            "tracks": tracks,
        }

    def _cleaned(
        self, track: AudioFile, meter: Meter, observers: list[Observer]
    ) -> Iterator[Array]:
        job, originals, samples = self._job, Originals(partial(self._blocks, track)), 0
        cleaned = job.enhance(track, originals)
        pairs = map(meter.weigh, originals.beside(cleaned))
        for x, y in with_kept(pairs, job.kept, track.rate_hz):
            meter.count(y)
            if observers:
                observers[track.track].add(x, y)
            samples += y.shape[1]
            self._reach(samples / max(track.duration_s * track.rate_hz, samples))
            yield y
        if cleaned.linker:
            self._linked[track.track] = round(cleaned.linker.shared_part, 2)

    def _beside(self, track: AudioFile, output: Path, figures: Figures) -> Iterator[Pair]:
        """Reads the output back, so that it is compared as it is, whatever its coding lost."""
        first_sample = _of_tracks(figures)[track.track].get("first_sample", 0)
        written = AudioFile(output, track.track, ignore)
        return beside_written(self._blocks(track), written, track.rate_hz, first_sample)

    def _subtract(self, track: AudioFile, output: Path, figures: Figures, path: Path) -> None:
        removed = (x - y for x, y in self._beside(track, output, figures))
        floats = Header(track.rate_hz, track.channels, 0, "", "", layout=track.layout)
        sound = Sound(removed, f"the residual of {track.path}", track)
        encode(path, [sound], choose_target(path, [floats], None), "none")

    def _review_again(self, origin: str, figures: Figures) -> None:
        review = self._job.review
        if review and not review.recall(self._task, origin):
            observers = [Observer(track) for track in self._tracks]
            with self._job.crew.turn(self._load):
                for track, observer in zip(self._tracks, observers, strict=True):
                    for x, y in self._beside(track, self._task.output, figures):
                        observer.add(x, y)
                review.add(self._task, origin, observers)

    def _result(self, status: Status, figures: Figures, lost: list[str]) -> FileResult:
        task, review = self._task, self._job.review
        tracks = [
            TrackResult(
                task.residuals[index] if task.residuals else None,
                **{name: track.get(name) for name in TRACK_FIGURES},
            )
            for index, track in enumerate(_of_tracks(figures))
        ]
        warnings, end_s = list(figures.get("warnings", ())), figures["duration_s"]
        if beyond := [start_s for start_s, _ in self._job.kept if start_s >= end_s > 0]:
            warnings.append(
                f"{task.source} ends at {end_s:.1f} s, before a range to keep ({beyond[0]:g} s)"
            )
        return FileResult(
            *(task.source, status, task.output, tracks[0].residual),
            **{name: figures[name] for name in TRACK_FIGURES if name in figures},
            dropped=tuple(lost),
            warnings=tuple(warnings),
            tracks=tuple(tracks),
            labels=review.labels(task) if review else None,
        )

    def _blocks(self, file: AudioFile) -> Iterator[Array]:
        for block in file.blocks():
            self._job.crew.check()
            yield block

    def _digest(self, path: Path, prefix: str = "") -> str:
        digest, status = sha256(prefix.encode()), path.stat()
        if status.st_size > LARGE_BYTES and not self._job.plan.keeps_journal:
            # This journal lasts only until its one file is done, so nothing is moved meanwhile.
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            return digest.hexdigest()[:32]
        with path.open("rb") as raw:
            while content := raw.read(1 << 20):
                self._job.crew.check()
                digest.update(content)
        return digest.hexdigest()[:32]

    def _reach(self, share: float) -> None:
        if share > self._share_done:  # Several tracks advance side by side.
            self._job.crew.advance((share - self._share_done) * self._task.size_bytes)
            self._share_done = share


def _of_tracks(figures: Figures) -> list[Figures]:
    """The journals of release 0.1.0 hold the figures of one track, and no list."""
    return figures.get("tracks", [figures])
