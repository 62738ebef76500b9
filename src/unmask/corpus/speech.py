"""Finding clean speech, splitting it by talker, and drawing sentences from it."""

import hashlib
import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.audio.resampling import resample
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, read_text
from unmask.core.types import Array
from unmask.corpus.pauses import LONGEST_S, SENTENCE_S, first_sentence, sentence_spans
from unmask.stages import join

LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv")


@dataclass(frozen=True)
class Utterance:
    """One file of clean speech."""

    path: Path
    talker: str

    @property
    def name(self) -> str:
        """`talker/file`, or just the file where it is a talker of its own."""
        file = self.path.name
        return file if self.talker == file else f"{self.talker}/{file}"


@dataclass(frozen=True, eq=False)
class Sentence:
    """About 4 s of one utterance, (samples,), named `talker/file@start` with the start in s."""

    samples: Array
    name: str
    talker: str


def find_speech(dir_or_list: PathLike) -> list[Utterance]:
    """The utterances under a folder, or in a text file with a path on each line.

    A talker is a file's parent folder. A file that lies directly in the folder, or beside the
    list, is a talker of its own. A list's paths are relative to the folder that it is in.
    """
    source = Path(os.path.abspath(dir_or_list))  # noqa: PTH100 (a link keeps its own folder)
    is_list = source.is_file() and source.suffix.lower() in LIST_SUFFIXES
    found = dict.fromkeys(_listed_paths(source) if is_list else find_audio(source))
    # Some copies of TIMIT hold each SA1.WAV a second time, as SA1.WAV.wav.
    paths = [path for path in found if path.with_suffix("") not in found]
    top = source if source.is_dir() else source.parent
    owners = [path if path.parent == top else path.parent for path in paths]
    uses = Counter(owner.name for owner in set(owners))
    names = {
        owner: owner.name if uses[owner.name] == 1 else Path(os.path.relpath(owner, top)).as_posix()
        for owner in owners
    }
    return [Utterance(path, names[owner]) for path, owner in zip(paths, owners, strict=True)]


def _listed_paths(listing: Path) -> list[Path]:
    paths = []
    for number, line in enumerate(read_text(listing).splitlines(), 1):
        entry = line.strip().rstrip(",;").strip("\"'").replace("\\", "/")
        if not entry or entry.startswith("#"):
            continue
        path = Path(os.path.normpath(listing.parent / os.path.expanduser(entry)))  # noqa: PTH111
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a very long line)
            raise UnmaskError(
                f"{listing}, line {number}: {entry[:200]!r} does not exist. Give one path a line, "
                "relative to the list's folder, and start any other line with #"
            )
        paths += find_audio(path)
    if not paths:
        raise UnmaskError(f"{listing} lists no files; give one path a line")
    return paths


def fingerprint(utterance: Utterance) -> str:
    """A short hash of the file's bytes, which survives renaming and moving."""
    with utterance.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def shuffled_talkers(utterances: Sequence[Utterance], seed: int) -> list[list[Utterance]]:
    """The utterances grouped by talker, with the groups and each group in a seeded order."""
    rng = np.random.default_rng(seed)
    by_talker = defaultdict(list)
    for index in rng.permutation(len(utterances)):
        by_talker[utterances[index].talker].append(utterances[index])
    talkers = sorted(by_talker)
    return [by_talker[talkers[index]] for index in rng.permutation(len(talkers))]


def split_talkers(
    utterances: Sequence[Utterance], test_share: float, seed: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Split into (train, test) with no talker in both. `test_share` is a share of the talkers."""
    if not 0 < test_share < 1:
        raise UnmaskError(f"test_share is {test_share}; give a number between 0 and 1")
    groups = shuffled_talkers(utterances, seed)
    if len(groups) < 2:
        raise UnmaskError(
            f"the speech has {len(groups)} talker(s), and training and test need one each; "
            "put each talker's files in a folder of their own"
        )
    held_out = min(max(round(test_share * len(groups)), 1), len(groups) - 1)
    test = {group[0].talker for group in groups[:held_out]}
    return (
        [utterance for utterance in utterances if utterance.talker not in test],
        [utterance for utterance in utterances if utterance.talker in test],
    )


def draw_sentences(
    utterances: Sequence[Utterance], count: int, rate_hz: int, seed: int
) -> list[Sentence]:
    """Exactly `count` sentences that do not overlap; fewer are a prefix of more."""
    if count < 0:
        raise UnmaskError(f"the number of sentences is {count}; it cannot be negative")
    sentences = list(islice(all_sentences(utterances, rate_hz, seed), count))
    if len(sentences) < count:
        raise UnmaskError(
            f"too little speech: {len(utterances)} file(s) give {len(sentences)} sentence(s), and "
            f"{count} are needed (about {count * SENTENCE_S / 60:.1f} minutes, at "
            f"{SENTENCE_S:g} s each). Add speech, or ask for fewer sentences"
        )
    return sentences


def all_sentences(utterances: Sequence[Utterance], rate_hz: int, seed: int) -> Iterator[Sentence]:
    """Every sentence, one from each talker in turn, decoded only when it is asked for."""
    turns = deque(
        (sentence for utterance in group for sentence in _sentences_of(utterance, rate_hz))
        for group in shuffled_talkers(utterances, seed)
    )
    while turns:
        talker = turns.popleft()
        if (sentence := next(talker, None)) is not None:
            turns.append(talker)
            yield sentence


def _sentences_of(utterance: Utterance, rate_hz: int) -> Iterator[Sentence]:
    def sentence(samples: Array, span: slice) -> Sentence:
        name = f"{utterance.name}@{span.start / rate_hz:.2f}"
        return Sentence(samples[span].copy(), name, utterance.talker)

    # Most draws take one sentence from a file, so at first only its opening is decoded.
    samples, is_whole = _read_opening(utterance.path, rate_hz)
    start = 0
    if not is_whole:
        if span := first_sentence(samples, rate_hz):
            yield sentence(samples, span)
            start = span.stop
        samples = read_mono(utterance.path, rate_hz)
    for span in sentence_spans(samples, rate_hz, start):
        yield sentence(samples, span)


def _read_opening(path: Path, rate_hz: int) -> tuple[Array, bool]:
    """Enough of a file to cut its first sentence from, and whether that is all of it."""
    file = AudioFile(path)
    blocks, missing = [np.zeros(0, np.float32)], LONGEST_S * file.rate_hz
    for block in file.blocks():
        blocks.append(block.mean(axis=0))
        missing -= block.shape[-1]
        if missing < 0:
            break
    return resample(join(*blocks), file.rate_hz, rate_hz), missing >= 0
