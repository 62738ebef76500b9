"""The study's speech and noise: found, kept apart, checked and decoded once."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from unmask.core.defaults import BABBLE_TALKERS, MARGIN_S
from unmask.core.errors import UnmaskError
from unmask.core.progress import Progress
from unmask.corpus.generated import generate_noise
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.noise_kinds import NoiseKind
from unmask.corpus.pauses import LONGEST_S, SENTENCE_S
from unmask.corpus.sources import Source, files_of, find_speech, separate
from unmask.corpus.speech import Sentence, all_sentences, split_talkers
from unmask.corpus.talkers import is_one_recording, leave_out, some, speech_record, talker_note
from unmask.corpus.utterance import Utterance
from unmask.studies.maskers import check_bandwidth, check_voices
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
    """No talker is in both `training` and `test`, or in a noise, as far as talkers can be told.

    `notes` say how they were chosen, and `files` are those that they came from.
    """

    training: list[Sentence]
    test: list[Sentence]
    noises: list[Noise]
    known_talkers: set[str]
    notes: list[str]
    files: list[Path]


def gather(
    speech: Source, test_speech: "Source | None", noises: Source, design: Design, progress: Progress
) -> Material:
    """Refuses too little speech or noise, with the amount needed."""
    notes: list[str] = []
    sources = _distinct(separate(noises) or PAPER_NOISES)
    kinds = list(map(_kind, sources))
    read = [source for source, kind in zip(sources, kinds, strict=True) if not kind]
    recorded = [_recorded(source, notes) for source in read]
    for_training, for_test = _split(speech, test_speech, design, notes)
    for noise in recorded:
        for_training = noise.without_its_talkers(for_training, notes.append)
        for_test = noise.without_its_talkers(for_test, notes.append)
    for_babble: list[Utterance] = []
    if NoiseKind.BABBLE in kinds:
        for_training, for_babble = _spare_for_babble(for_training, design.seed, notes)
    everyone = [*for_training, *for_test, *for_babble]
    known = {one.talker for one in everyone if one.talker_known}
    if unknown := talker_note(everyone):
        notes.append(unknown)

    test = _draw_test(for_test, design, notes)
    needed = design.training_sentences
    drawn = islice(all_sentences(for_training, RATE_HZ, design.seed, notes.append), needed)
    training = list(progress(drawn, "Reading speech", needed))
    if len(training) < needed or len(test) < design.test_sentences:
        raise _too_little(f"gives {len(training)} and {len(test)}", design)
    for noise in recorded:
        check_voices(noise, test)
    voices = {NoiseKind.SPEECH_MODULATED: for_training, NoiseKind.BABBLE: for_babble}
    maskers = [
        _generated(kind, voices.get(kind), design.seed) if kind else recorded.pop(0)
        for kind in kinds
    ]
    for noise in maskers:
        check_bandwidth(noise, test, "give recordings made at 16 kHz or more")
    files = files_of([speech, *read, *([] if test_speech is None else [test_speech])])
    return Material(training, test, _named_apart(maskers, sources), known, notes, files)


def _distinct(sources: Sequence[Source]) -> list[Source]:
    return list({_label(one) or place: one for place, one in enumerate(sources)}.values())


def _label(source: Source) -> str | None:
    return Path(source).as_posix() if isinstance(source, str | os.PathLike) else None


def _kind(source: Source) -> NoiseKind | None:
    """The kind of noise to generate, unless this is a recording."""
    label = _label(source) or ""
    is_kind = label.lower() in list(NoiseKind) and not Path(label).exists()
    return NoiseKind(label.lower()) if is_kind else None


def _named_apart(noises: Sequence[Noise], sources: Sequence[Source]) -> list[Noise]:
    uses = Counter(noise.name for noise in noises)
    return [
        replace(one, name=_label(source) or f"{one.name}-{place}") if uses[one.name] > 1 else one
        for place, (one, source) in enumerate(zip(noises, sources, strict=True), 1)
    ]


def _generated(kind: NoiseKind, speech: Sequence[Utterance] | None, seed: int) -> Noise:
    options = {"speech": speech} if speech else {}
    return generate_noise(kind, GENERATED_S, RATE_HZ, seed=seed, **options)


def _spare_for_babble(
    utterances: Sequence[Utterance], seed: int, notes: list[str]
) -> tuple[list[Utterance], list[Utterance]]:
    talkers = len({one.talker for one in utterances})
    if talkers <= BABBLE_TALKERS:
        raise UnmaskError(
            f"a babble takes {BABBLE_TALKERS} talkers of its own, and the training speech has "
            f"{talkers} in all; add talkers, or give a recording of babble"
        )
    spared = max(BABBLE_TALKERS, talkers // 10)
    notes.append(f"{spared} talkers make the babble, and are left out of training")
    return split_talkers(utterances, spared / talkers, seed)


def _recorded(source: Source, notes: list[str]) -> Noise:
    noise = load_noise(source, RATE_HZ, notes.append)
    if noise.duration_s < SHORTEST_NOISE_S:
        raise UnmaskError(
            f"too little noise: {noise.name} lasts {noise.duration_s:.1f} s, and the study needs "
            f"at least {SHORTEST_NOISE_S:g} s, half to train on and half to test on"
        )
    noise.first_half(), noise.second_half()  # Each refuses a silent half.
    return noise


def _draw_test(utterances: Sequence[Utterance], design: Design, notes: list[str]) -> list[Sentence]:
    sentences = scorable(all_sentences(utterances, RATE_HZ, design.seed, notes.append), notes)
    return list(islice(sentences, design.test_sentences))


def _split(
    speech: Source, test_speech: "Source | None", design: Design, notes: list[str]
) -> tuple[list[Utterance], list[Utterance]]:
    utterances = find_speech(speech)
    if test_speech is not None:
        test = find_speech(test_speech)
        return _without_talkers(utterances, test, notes), test
    if root := _label(speech):
        training, test = (_under(name, utterances, root) for name in ("train", "test"))
        if training and test:
            notes.append("the corpus's own train and test folders are used")
            return _without_talkers(training, test, notes), test
    if len({utterance.talker for utterance in utterances}) < 2:
        raise _too_little("has one talker", design)
    for share in _TEST_SHARES:
        training, test = split_talkers(utterances, share, design.seed)
        if len(_draw_test(test, design, [])) == design.test_sentences:
            break
    held_out = "talkers" if talker_note(utterances) is None else "folders and loose files"
    notes.append(f"{share:.0%} of the {held_out} are held out for the test")
    return _without_talkers(training, test, notes), test


def _under(folder: str, utterances: Sequence[Utterance], root: str) -> list[Utterance]:
    """The utterances below a folder of this name, in any letter case, within `root`."""
    return [
        utterance
        for utterance in utterances
        if folder in Path(os.path.relpath(utterance.path, root).lower()).parts
    ]


def _talker_folder(utterance: Utterance) -> str | None:
    """The name of the folder that stands in for an unknown talker, if it may be a person's."""
    name = utterance.path.parent.name.casefold()
    is_nobody = utterance.talker_known or is_one_recording(utterance.talker)
    return None if is_nobody or name in ("train", "test") else name


def _without_talkers(
    training: Sequence[Utterance], test: Sequence[Utterance], notes: list[str]
) -> list[Utterance]:
    """Leave out the test's talkers, and whoever shares a file or a folder's name with them."""
    folders = set(map(_talker_folder, test)) - {None}
    others, _ = leave_out(training, speech_record(test))
    kept = [one for one in others if _talker_folder(one) not in folders]
    shared = {one.talker for one in training} - {one.talker for one in kept}
    if not kept:
        raise UnmaskError(
            f"every training talker ({some(shared)}) is also in the test speech. Give other "
            "talkers, each in a folder of their own"
        )
    if shared:
        notes.append(f"{len(shared)} talker(s) of the test speech are left out of training")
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
