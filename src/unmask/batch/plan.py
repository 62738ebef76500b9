"""Which files a job reads, and where each result goes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from unmask.audio.contents import NoSoundError
from unmask.audio.reading import MEDIA_SUFFIXES, AudioFile, scan
from unmask.audio.targets import Target, choose_target, folder_suffix, folder_target
from unmask.batch import journal
from unmask.batch.journal import Journal
from unmask.batch.media import is_media, why_passed_over
from unmask.batch.names import Names, residual_suffix
from unmask.batch.result import FileResult, failure, passed_over
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, check_not_dash

MAX_TRACKS = 64


@dataclass(frozen=True)
class Task:
    """`tracks` are all of the input's. The target may hold fewer; each of those has a residual."""

    tracks: list[AudioFile]
    size_bytes: int
    target: Target
    output: Path
    residuals: list[Path]

    @property
    def source(self) -> Path:
        return self.tracks[0].path


@dataclass
class Plan:
    """`keeps_journal` is false for one named file, whose folder is not the job's to litter.

    `settled` are the files that are known to fail, or are passed over, before any work is done.
    """

    journal: Journal
    keeps_journal: bool
    report: Path
    tasks: list[Task] = field(default_factory=list)
    settled: list[FileResult] = field(default_factory=list)
    _protected: set[tuple[int, int]] = field(default_factory=set)

    def protect(self, path: Path) -> None:
        """Let nothing replace this file, under any of its names."""
        with suppress(OSError):
            self._protected.add(_identity(path))

    def is_protected(self, path: Path) -> bool:
        return _identity(path) in self._protected

    def open(self, path: Path, is_named: bool) -> tuple[list[AudioFile], int] | None:
        """An input's tracks and its size in bytes, or None after noting why it is not cleaned."""
        self.protect(path)
        try:
            first = AudioFile(path)
            if first.tracks > MAX_TRACKS:
                raise UnmaskError(
                    f"{path} has {first.tracks} audio tracks, but the limit is {MAX_TRACKS}"
                )
            others = [AudioFile(path, track) for track in range(1, first.tracks)]
            return [first, *others], path.stat().st_size
        except (UnmaskError, OSError) as error:
            is_silent = isinstance(error, NoSoundError) and not is_named
            self.settled.append(
                passed_over(path, str(error)) if is_silent else failure(path, error)
            )
            return None


def make_plan(inputs: Sequence[Path], output: PathLike, residual: bool) -> Plan:
    if not inputs:
        raise UnmaskError("there are no inputs; name at least one file or folder")
    check_not_dash(output)
    target = Path(output)
    if not (os.fspath(output).endswith(("/", os.sep)) or target.is_dir()):
        if len(inputs) == 1 and not inputs[0].is_dir() and target.suffix:
            return _one_file(inputs[0], target, residual)
        if target.exists() or target.suffix.lower() in MEDIA_SUFFIXES:
            raise UnmaskError(f"{target} is not a folder, which these inputs need; name one")
    # A folder that is not made yet hides what lies behind it, as in `new/../inputs`.
    return _tree(inputs, target.resolve() if ".." in target.parts else target, residual)


def _one_file(path: Path, output: Path, residual: bool) -> Plan:
    if not output.parent.exists() and ".." in output.parts:
        output = output.resolve()
    tag = sha256(os.fsencode(output.name)).hexdigest()[:12]
    own = Journal(output.with_name(f"{journal.NAME}-{tag}"))
    plan = Plan(own, keeps_journal=False, report=output.with_suffix(".report.html"))
    if opened := plan.open(path, is_named=True):
        tracks, size_bytes = opened
        target = choose_target(output, [track.header for track in tracks], tracks[0])
        held = range(len(target.headers) if residual else 0)
        residuals = [output.with_suffix(residual_suffix(track)) for track in held]
        plan.tasks.append(Task(tracks, size_bytes, target, output, residuals))
    return plan


def _tree(inputs: Sequence[Path], folder: Path, residual: bool) -> Plan:
    plan = Plan(Journal(folder / journal.NAME), keeps_journal=True, report=folder / "report.html")
    found = [
        (place if path == root else place / path.relative_to(root), plan.open(path, path == root))
        for root, place in _places(_without_output(inputs, folder, plan))
        for path in _find(root, folder, plan)
    ]
    if not found and not plan.settled:
        raise UnmaskError(f"every input lies in the output, {folder}; choose another output")
    # Unreadable files claim names too, so that mending one moves no other.
    wanted = [name for name, _ in found]
    suffixes = [folder_suffix(opened[0][0]) if opened else name.suffix for name, opened in found]
    names = Names(wanted)
    outputs = names.claim_all(wanted, suffixes)
    for output, (_, opened) in zip(outputs, found, strict=True):
        tracks, size_bytes = opened or ([], 0)
        ends = [residual_suffix(track) for track in range(max(len(tracks), 1)) if residual]
        residuals = [folder / name for name in names.claim_all([output] * len(ends), ends)]
        if not tracks:
            continue
        try:
            target = folder_target(folder / output, tracks)
            plan.tasks.append(Task(tracks, size_bytes, target, folder / output, residuals))
        except UnmaskError as error:
            plan.settled.append(failure(tracks[0].path, error))
    return plan


def _without_output(inputs: Sequence[Path], folder: Path, plan: Plan) -> list[Path]:
    """Drop repeats, and the earlier results that a shell's wildcard matches on a second run."""
    kept: dict[str, Path] = {}
    real = _real(folder)
    for path in inputs:
        if _real(path) == real:
            if len(inputs) == 1 or not plan.journal.path.exists():
                raise UnmaskError(f"{path} is an input and the output; choose another output")
        elif _was_written(_real(path), real, plan):
            plan.protect(path)
        else:
            kept.setdefault(os.path.abspath(path), path)  # noqa: PTH100 (links keep their names)
    return list(kept.values())


def _places(inputs: list[Path]) -> list[tuple[Path, Path]]:
    """Each input with its place in the output: its name, or its path if names repeat."""
    if len(inputs) == 1 and inputs[0].is_dir():
        return [(inputs[0], Path())]
    full = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100
    places = [Path(path.name) for path in full]
    if len(set(places)) < len(places):
        with suppress(ValueError):  # Different drives share no folder, so numbers must do.
            shared = os.path.commonpath([path.parent for path in full])
            places = [path.relative_to(shared) for path in full]
    return list(zip(inputs, places, strict=True))


def _find(root: Path, folder: Path, plan: Plan) -> list[Path]:
    """The audio in one input, without what lies in the output."""
    if not root.is_dir():
        return [root]
    output, kept = _real(folder), []
    nested = output.is_relative_to(_real(root))
    paths = sorted(
        scan(root, lambda error: plan.settled.append(failure(Path(error.filename), error)))
    )
    media = [(path, why_passed_over(path)) for path in paths if is_media(path)]
    for path, why in media:
        real = _real(path)
        if _was_written(real, output, plan):
            continue
        if nested and real.is_relative_to(output):
            plan.protect(path)  # It may be an original.
        elif why:
            plan.settled.append(passed_over(path, f"{path} {why}"))
        else:
            kept.append(path)
    if all(why for _, why in media):
        message = f"{root} holds no audio files; name a folder with audio or video files"
        plan.settled.append(failure(root, UnmaskError(message)))
    return kept


def _was_written(real: Path, output: Path, plan: Plan) -> bool:
    return (
        real.is_relative_to(output)
        and plan.journal.path.parent / real.relative_to(output) in plan.journal
    )


def _real(path: Path) -> Path:
    """As `resolve`, which before Python 3.13 raises on a loop of links."""
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
