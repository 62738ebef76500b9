"""One file's part of a job: see what an earlier run left, clean it, and publish the result."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from unmask.audio.reading import AudioFile
from unmask.audio.writing import choose_header, encode
from unmask.batch.comparison import Meter, difference
from unmask.batch.crew import Crew
from unmask.batch.journal import Figures
from unmask.batch.plan import Plan, Task
from unmask.batch.result import FileResult
from unmask.core.errors import UnmaskError
from unmask.core.files import check_replaceable, partial_path, publish
from unmask.core.types import Array
from unmask.models.driver import enhance_blocks, floor_for
from unmask.models.model import Model


@dataclass(frozen=True)
class Job:
    """`settings` is a digest of all that decides the output, apart from the input."""

    plan: Plan
    crew: Crew
    model: Model
    max_attenuation_db: float | None
    settings: str
    overwrite: bool


class Cleaning:
    def __init__(self, job: Job, task: Task) -> None:
        self._job, self._task, self._source = job, task, task.source
        self._targets = [task.output, *([task.residual] if task.residual else [])]
        self._share_done = 0.0

    def run(self) -> FileResult:
        task = self._task
        try:
            origin = self._digest(self._source.path, self._job.settings)
            earlier = [self._earlier(target, origin) for target in self._targets]
            figures: Any = earlier[0] if all(earlier) else self._write(origin)
        finally:
            self._reach(1)
        status: Any = "skipped" if all(earlier) else "cleaned"
        return FileResult(self._source.path, status, task.output, task.residual, **figures)

    def _earlier(self, target: Path, origin: str) -> Figures | None:
        """The figures of a file that this job finished. Refuses one that must not be replaced."""
        if not target.exists():
            return None
        plan = self._job.plan
        check_replaceable(target)
        known = target in plan.journal
        figures = plan.journal.find(target, origin, self._digest(target)) if known else None
        if not figures and plan.is_protected(target):
            raise UnmaskError(f"{target} is an input, and is never replaced; choose another output")
        if figures or self._job.overwrite:
            return figures
        why = ", but it, its input or the settings have changed since it was made" if known else ""
        raise UnmaskError(
            f"{target} already exists{why}; choose another output, or pass --overwrite"
        )

    def _write(self, origin: str) -> Figures:
        with ExitStack() as stack:
            # Waiting for the disk takes no turn, so another file is computed meanwhile.
            with self._job.crew.turn(self._source.rate_hz * self._source.channels):
                partials = [stack.enter_context(partial_path(one)) for one in self._targets]
                figures = self._clean(partials[0])
                if self._task.residual:
                    self._subtract(*partials)
                digests = [self._digest(partial) for partial in partials]
            for target, partial, digest in zip(self._targets, partials, digests, strict=True):
                self._earlier(target, origin)  # A file may have appeared in the meantime.
                self._job.plan.journal.add(target, origin, digest, figures)
                publish(partial, target)
        return figures

    def _clean(self, partial: Path) -> Figures:
        job, source = self._job, self._source
        meter = Meter(source.rate_hz, floor_for(job.model, job.max_attenuation_db))
        last_pass = False

        def replay() -> Iterator[Array]:
            samples = 0
            for block in self._blocks(source):
                if last_pass:
                    meter.backlog.blocks.append(block)
                    samples += block.shape[1]
                    self._reach(samples / max(source.duration_s * source.rate_hz, samples))
                yield block

        shape = source.rate_hz, source.channels
        cleaned = enhance_blocks(replay, *shape, job.model, job.max_attenuation_db)
        last_pass = True  # The driver has made any first passes by now.
        name = f"the cleaned audio of {source.path}"
        clipped = encode(partial, map(meter.measure, cleaned), self._task.header, source, name)
        return meter.figures() | {"clipped_samples": clipped}

    def _subtract(self, cleaned: Path, partial: Path) -> None:
        """Reads the output back, so that the two sum to the input whatever its coding lost."""
        source = self._source
        removed = difference(self._blocks(source), AudioFile(cleaned).blocks())
        header = choose_header(partial, source.rate_hz, source.channels, None)
        encode(partial, removed, header, source, f"the residual of {source.path}")

    def _blocks(self, file: AudioFile) -> Iterator[Array]:
        for block in file.blocks():
            self._job.crew.check()
            yield block

    def _digest(self, path: Path, prefix: str = "") -> str:
        digest = sha256(prefix.encode())
        with path.open("rb") as raw:
            while content := raw.read(1 << 20):
                self._job.crew.check()
                digest.update(content)
        return digest.hexdigest()[:32]

    def _reach(self, share: float) -> None:
        self._job.crew.advance((share - self._share_done) * self._task.size_bytes)
        self._share_done = share
