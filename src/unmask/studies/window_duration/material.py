"""The study's speech and noise: found, kept apart, checked and decoded once."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress
from unmask.corpus.generated import generate_noise
from unmask.corpus.mixing import MARGIN_S
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.noise_kinds import NoiseKind
from unmask.corpus.pauses import LONGEST_S, SENTENCE_S
from unmask.corpus.speech import (
    Sentence,
    Utterance,
    all_sentences,
    find_speech,
    fingerprint,
    split_talkers,
)
from unmask.studies.trial import scorable
from unmask.studies.window_duration.design import QUICK, RATE_HZ, Design

PAPER_NOISES = (
    NoiseKind.SPEECH_SHAPED,
    NoiseKind.SPEECH_MODULATED,
    NoiseKind.MODULATED_PINK,
    NoiseKind.CRACKLING,
)
GENERATED_S = 120
SHORTEST_NOISE_S = 2 * (LONGEST_S + 2 * MARGIN_S)  # Each half must cover the longest mixture.
_TEST_SHARES = (0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True, eq=False)
class Material:
    """No talker is in both `training` and `test`. `notes` say how they were chosen."""

    training: list[Sentence]
    test: list[Sentence]
    noises: list[Noise]
    notes: list[str]


def gather(
    speech: PathLike,
    test_speech: PathLike | None,
    noises: Sequence[PathLike],
    design: Design,
    progress: Progress,
) -> Material:
    """Refuses too little speech or noise, with the amount needed."""
    sources = list(dict.fromkeys(os.fspath(source) for source in noises or PAPER_NOISES))
    recorded = {source: _recorded(source) for source in sources if not _is_generated(source)}
    notes: list[str] = []
    for_training, for_test = _split(speech, test_speech, design, notes)
    test = _draw_test(for_test, design, notes)
    needed = design.training_sentences
    drawn = islice(all_sentences(for_training, RATE_HZ, design.seed), needed)
    training = list(progress(drawn, "Reading speech", needed))
    if len(training) < needed or len(test) < design.test_sentences:
        raise _too_little(f"gives {len(training)} and {len(test)}", design)
    maskers = [recorded.get(one) or _generated(one, for_training, design.seed) for one in sources]
    uses = Counter(noise.name for noise in maskers)
    maskers = [
        replace(noise, name=Path(source).as_posix()) if uses[noise.name] > 1 else noise
        for source, noise in zip(sources, maskers, strict=True)
    ]
    return Material(training, test, maskers, notes)


def _is_generated(source: str) -> bool:
    return source.lower() in list(NoiseKind) and not Path(source).exists()


def _generated(kind: str, speech: Sequence[Utterance], seed: int) -> Noise:
    needs_speech = kind.lower() in (NoiseKind.SPEECH_MODULATED, NoiseKind.BABBLE)
    options = {"speech": speech} if needs_speech else {}
    return generate_noise(kind.lower(), GENERATED_S, RATE_HZ, seed=seed, **options)


def _recorded(source: str) -> Noise:
    noise = load_noise(source, RATE_HZ)
    if noise.duration_s < SHORTEST_NOISE_S:
        raise UnmaskError(
            f"too little noise: {source} lasts {noise.duration_s:.1f} s, and the study needs at "
            f"least {SHORTEST_NOISE_S:g} s, half to train on and half to test on"
        )
    noise.first_half(), noise.second_half()  # Each refuses a silent half.
    return noise


def _draw_test(utterances: Sequence[Utterance], design: Design, notes: list[str]) -> list[Sentence]:
    sentences = scorable(all_sentences(utterances, RATE_HZ, design.seed), notes)
    return list(islice(sentences, design.test_sentences))


def _split(
    speech: PathLike, test_speech: PathLike | None, design: Design, notes: list[str]
) -> tuple[list[Utterance], list[Utterance]]:
    utterances = find_speech(speech)
    if test_speech is not None:
        test = find_speech(test_speech)
        return _without_talkers(utterances, test, notes), test
    training, test = (_under(name, utterances, speech) for name in ("train", "test"))
    if training and test:
        notes.append("The corpus's own train and test folders are used.")
        return _without_talkers(training, test, notes), test
    if len({utterance.talker for utterance in utterances}) < 2:
        raise _too_little("has one talker (a folder is a talker)", design)
    for share in _TEST_SHARES:
        training, test = split_talkers(utterances, share, design.seed)
        if len(_draw_test(test, design, [])) == design.test_sentences:
            break
    notes.append(f"{share:.0%} of the talkers are held out for the test.")
    if not all(map(_talker_folder, utterances)):
        notes.append(
            "Files outside a talker's folder count as a talker each. If one person speaks in "
            "several, the scores flatter the trained systems."
        )
    return _without_talkers(training, test, notes), test


def _under(folder: str, utterances: Sequence[Utterance], root: PathLike) -> list[Utterance]:
    """The utterances below a folder of this name, in any letter case, within `root`."""
    return [
        utterance
        for utterance in utterances
        if folder in Path(os.path.relpath(utterance.path, root).lower()).parts
    ]


def _talker_folder(utterance: Utterance) -> str | None:
    """The name of the talker's folder, unless it only says which part of a corpus this is."""
    name = utterance.path.parent.name.casefold()
    is_loose = Path(utterance.talker).name == utterance.path.name
    return None if is_loose or name in ("train", "test") else name


def _without_talkers(
    training: Sequence[Utterance], test: Sequence[Utterance], notes: list[str]
) -> list[Utterance]:
    """Leave out talkers who share a file's content or a folder's name with the test speech."""
    folders = set(map(_talker_folder, test)) - {None}
    sizes, contents = {one.path.stat().st_size for one in test}, set(map(fingerprint, test))
    shared = {
        one.talker
        for one in training
        if _talker_folder(one) in folders
        or (one.path.stat().st_size in sizes and fingerprint(one) in contents)
    }
    kept = [one for one in training if one.talker not in shared]
    if not kept:
        raise UnmaskError(
            f"every training talker, such as {min(shared)}, is also in the test speech, going by "
            "folder names and file contents. Give other talkers, each in a folder of their own"
        )
    if shared:
        notes.append(f"{len(shared)} talker(s) of the test speech are left out of training.")
    return kept


def _too_little(found: str, design: Design) -> UnmaskError:
    def amount(count: int) -> str:
        return f"{count} sentences (about {count * SENTENCE_S / 60:.1f} minutes)"

    remedy = "Add speech"
    if design.training_sentences > QUICK.training_sentences:
        remedy += f", or pass --quick, which needs {QUICK.training_sentences} and "
        remedy += str(QUICK.test_sentences)
    return UnmaskError(
        f"too little speech: the study needs {amount(design.training_sentences)} to train on, and "
        f"{amount(design.test_sentences)} from other talkers to test on; this speech {found}. "
        + remedy
    )
