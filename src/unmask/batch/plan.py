"""Which files a job reads, and where each result goes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from unmask.audio.header import BITS, Header
from unmask.audio.reading import AUDIO_SUFFIXES, AudioFile, find_audio
from unmask.audio.writing import can_keep_format, choose_header
from unmask.batch import journal
from unmask.batch.journal import Journal
from unmask.batch.names import RESIDUAL_SUFFIX, Names
from unmask.batch.result import FileResult, failure
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike


@dataclass(frozen=True)
class Task:
    source: AudioFile
    size_bytes: int
    header: Header
    output: Path
    residual: Path | None


@dataclass
class Plan:
    """`keeps_journal` is false for one named file, whose folder is not the job's to litter."""

    journal: Journal
    keeps_journal: bool
    tasks: list[Task] = field(default_factory=list)
    failures: list[FileResult] = field(default_factory=list)
    _protected: set[tuple[int, int]] = field(default_factory=set)

    def protect(self, path: Path) -> None:
        """Let nothing replace this file, under any of its names."""
        with suppress(OSError):
            self._protected.add(_identity(path))

    def is_protected(self, path: Path) -> bool:
        return _identity(path) in self._protected

    def open(self, path: Path) -> tuple[AudioFile, int] | None:
        """An input and its size in bytes, or None after noting why it cannot be read."""
        self.protect(path)
        try:
            return AudioFile(path), path.stat().st_size
        except (UnmaskError, OSError) as error:
            self.failures.append(failure(path, error))
            return None


def make_plan(inputs: Sequence[Path], output: PathLike, residual: bool) -> Plan:
    if not inputs:
        raise UnmaskError("there are no inputs; name at least one file or folder")
    target = Path(output)
    if not (os.fspath(output).endswith(("/", os.sep)) or target.is_dir()):
        if len(inputs) == 1 and not inputs[0].is_dir() and target.suffix:
            return _one_file(inputs[0], target, residual)
        if target.exists() or target.suffix.lower() in AUDIO_SUFFIXES:
            raise UnmaskError(f"{target} is not a folder, which these inputs need; name one")
    # A folder that is not made yet hides what lies behind it, as in `new/../inputs`.
    return _tree(inputs, target.resolve() if ".." in target.parts else target, residual)


def _one_file(path: Path, output: Path, residual: bool) -> Plan:
    if not output.parent.exists() and ".." in output.parts:
        output = output.resolve()
    tag = sha256(os.fsencode(output.name)).hexdigest()[:12]
    plan = Plan(Journal(output.with_name(f"{journal.NAME}-{tag}")), keeps_journal=False)
    if opened := plan.open(path):
        file, size_bytes = opened
        header = choose_header(output, file.rate_hz, file.channels, file)
        removed = output.with_suffix(RESIDUAL_SUFFIX) if residual else None
        plan.tasks.append(Task(file, size_bytes, header, output, removed))
    return plan


def _tree(inputs: Sequence[Path], folder: Path, residual: bool) -> Plan:
    plan = Plan(Journal(folder / journal.NAME), keeps_journal=True)
    found = [
        (place if path == root else place / path.relative_to(root), plan.open(path))
        for root, place in _places(_without_output(inputs, folder, plan))
        for path in _find(root, folder, plan)
    ]
    if not found and not plan.failures:
        raise UnmaskError(f"every input lies in the output, {folder}; choose another output")
    # Unreadable files claim names too, so that mending one moves no other.
    wanted = [name for name, _ in found]
    suffixes = [_suffix(opened[0]) if opened else name.suffix for name, opened in found]
    names = Names(wanted)
    outputs = names.claim_all(wanted, suffixes)
    residuals = names.claim_all(outputs, [RESIDUAL_SUFFIX] * len(outputs)) if residual else []
    for index, (_, opened) in enumerate(found):
        if opened:
            file, size_bytes = opened
            output, removed = (
                folder / outputs[index],
                folder / residuals[index] if residual else None,
            )
            plan.tasks.append(Task(file, size_bytes, _header(file, output), output, removed))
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
    try:
        paths = find_audio(
            root, lambda error: plan.failures.append(failure(Path(error.filename), error))
        )
    except UnmaskError as error:
        plan.failures.append(failure(root, error))
        return []
    output, kept = _real(folder), []
    nested = output.is_relative_to(_real(root))
    for path in paths:
        real = _real(path)
        if _was_written(real, output, plan):
            continue
        if nested and real.is_relative_to(output):
            plan.protect(path)  # It may be an original.
        else:
            kept.append(path)
    return kept


def _was_written(real: Path, output: Path, plan: Plan) -> bool:
    return (
        real.is_relative_to(output)
        and plan.journal.path.parent / real.relative_to(output) in plan.journal
    )


def _suffix(file: AudioFile) -> str:
    if can_keep_format(file):
        return file.path.suffix
    return ".wav" if file.lossless and BITS.get(file.subtype, 32) > 24 else ".flac"


def _header(file: AudioFile, output: Path) -> Header:
    """A lossless file keeps its format even under a misleading name, as TIMIT's `.WAV` has."""
    if can_keep_format(file):
        return Header(file.rate_hz, file.channels, 0.0, file.format, file.subtype, {})
    return choose_header(output, file.rate_hz, file.channels, file)


def _real(path: Path) -> Path:
    """As `resolve`, which before Python 3.13 raises on a loop of links."""
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
