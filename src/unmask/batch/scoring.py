"""Scoring files, and folders of files that are paired by name."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

from unmask.audio.reading import MEDIA_SUFFIXES, AudioFile, find_audio
from unmask.audio.resampling import Resampler
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress, silent
from unmask.core.tables import to_pandas
from unmask.core.types import Array, Row
from unmask.metrics.measures import BUILT_IN
from unmask.metrics.scores import Scores, score
from unmask.stages import join

MAX_SAMPLES = 1_000_000_000
"""Over all channels of one file. Both files are held in memory, at 4 bytes a sample."""


@dataclass(frozen=True)
class FolderScores:
    """By relative path: the scores of each file, or else the reason that it has none."""

    scored: dict[str, Scores]
    missing: dict[str, str]

    @property
    def rows(self) -> list[Row]:
        """One for each file: its name, scores and notes, and the `error` if it has no scores."""
        blank = {**dict.fromkeys([*self.measures, "lag_ms", "drift_ppm"]), "notes": ()}
        files = {name: scores.row | {"error": None} for name, scores in self.scored.items()}
        files |= {name: blank | {"error": reason} for name, reason in self.missing.items()}
        return [{"file": name, **files[name]} for name in sorted(files)]

    @property
    def measures(self) -> list[str]:
        return list(next((scores.measures for scores in self.scored.values()), BUILT_IN))

    def values(self, measure: str) -> list[float]:
        """A measure, such as "stoi", of the files that have it."""
        found = (scores.measures[measure] for scores in self.scored.values())
        return [value for value in found if value is not None]

    def mean(self, measure: str) -> float | None:
        return fmean(values) if (values := self.values(measure)) else None

    def to_pandas(self) -> Any:
        """`rows` as a `pandas.DataFrame`."""
        return to_pandas(self.rows)


def score_files(clean: PathLike, processed: PathLike, *, align: bool = False) -> Scores:
    """`score` for two files. If their rates differ, they are compared at the lower one."""
    notes: list[str] = []
    files = [AudioFile(path, on_damage=notes.append) for path in (clean, processed)]
    rate_hz = min(file.rate_hz for file in files)
    x, y = (_read_at(file, rate_hz) for file in files)
    if any(file.tracks > 1 for file in files):
        notes.append("of several audio tracks, only the first was scored")
    if files[0].rate_hz != files[1].rate_hz:
        notes.append(f"the rates differ, so both were compared at {rate_hz} Hz")
        if abs(x.shape[1] - y.shape[1]) <= 1:  # Resamplers round the length either way.
            x, y = x[:, : y.shape[1]], y[:, : x.shape[1]]
    try:
        scores = score(x, y, rate_hz, align=align)
    except UnmaskError as error:
        reasons = "; ".join([*notes, str(error)])
        raise UnmaskError(f"cannot score {processed} against {clean}: {reasons}") from None
    return replace(scores, notes=(*notes, *scores.notes))


def score_folders(
    clean: PathLike, processed: PathLike, *, align: bool = False, progress: Progress = silent
) -> FolderScores:
    """Score the files that have the same relative path, whatever its suffix and letter case."""
    clean, processed = Path(clean), Path(processed)
    references, outputs = _by_name(clean, processed), _by_name(processed, clean)
    if references.keys().isdisjoint(outputs):
        raise UnmaskError(
            f"no file in {processed} has a namesake in {clean}. Give each pair the same relative "
            "path; the suffix and letter case may differ"
        )
    result = FolderScores({}, {})
    named = [(key, name) for key, names in outputs.items() for name in names]
    for key, name in progress(named, "Scoring", len(named)):
        try:
            reference = _partner(name, references.get(key, []), clean)
            result.scored[name] = score_files(clean / reference, processed / name, align=align)
        except (UnmaskError, OSError) as error:
            result.missing[name] = str(error)
    for key, names in references.items():
        if key not in outputs:
            result.missing.update(dict.fromkeys(names, f"no file of this name in {processed}"))
    return result


def _by_name(folder: Path, other: Path) -> dict[str, list[str]]:
    """Relative paths by their plain form, without those of `other` if it lies inside `folder`."""
    root, inner = folder.resolve(), other.resolve()
    is_nested = root in inner.parents
    names = defaultdict(list)
    for path in find_audio(folder, MEDIA_SUFFIXES):
        relative = path.relative_to(folder)
        if is_nested and (root / relative).is_relative_to(inner):
            continue
        plain = relative
        while plain.suffix.lower() in MEDIA_SUFFIXES:
            plain = plain.with_suffix("")
        # macOS stores an accent apart from its letter.
        names[unicodedata.normalize("NFC", plain.as_posix()).casefold()].append(relative.as_posix())
    return dict(names)


def _partner(name: str, candidates: list[str], folder: Path) -> str:
    if name in candidates:
        return name
    if not candidates:
        raise UnmaskError(f"no file of this name in {folder}")
    if len(candidates) > 1:
        raise UnmaskError(f"could match {' or '.join(candidates)} in {folder}; keep only one")
    return candidates[0]


def _read_at(file: AudioFile, rate_hz: int) -> Array:
    if ceil(file.duration_s * rate_hz) * file.channels > MAX_SAMPLES:
        raise UnmaskError(
            f"{file.path} lasts {file.duration_s / 3600:.1f} hours, and at its rate and channels "
            f"the limit for scoring is {MAX_SAMPLES / rate_hz / file.channels / 3600:.1f}; "
            "split both files and score the two folders"
        )
    resampler = Resampler(file.rate_hz, rate_hz, file.channels)
    return join(*map(resampler.process, file.blocks()), resampler.flush())
