"""Splitting clean speech by talker, and drawing sentences from it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from unmask.audio.arrays import check_rate
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.long_arrays import Spool
from unmask.core.types import Array
from unmask.corpus.pauses import LONGEST_S, SENTENCE_S, first_sentence, sentence_spans
from unmask.corpus.sources import find_speech as find_speech
from unmask.corpus.utterance import Utterance as Utterance
from unmask.corpus.utterance import passing_over

MAX_SENTENCES = 10_000_000


@dataclass(frozen=True, eq=False)
class Sentence:
    """About 4 s of one utterance, (samples,), named `talker/file@start` with the start in s."""

    samples: Array
    name: str
    talker: str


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
    utterances: Sequence[Utterance],
    count: int,
    rate_hz: int,
    seed: int,
    tell: Tell = warn,
    *,
    spool: Spool | None = None,
) -> list[Sentence]:
    """Exactly `count` sentences that do not overlap; fewer are a prefix of more."""
    if not 0 <= count <= MAX_SENTENCES:
        raise UnmaskError(f"the number of sentences is {count}; give 0 to {MAX_SENTENCES:,}")
    sentences = list(islice(all_sentences(utterances, rate_hz, seed, tell, spool=spool), count))
    if len(sentences) < count:
        raise UnmaskError(
            f"too little speech: {len(utterances)} file(s) give {len(sentences)} sentence(s), and "
            f"{count} are needed (about {count * SENTENCE_S / 60:.1f} minutes, at "
            f"{SENTENCE_S:g} s each). Add speech, or ask for fewer sentences"
        )
    return sentences


def all_sentences(
    utterances: Sequence[Utterance],
    rate_hz: int,
    seed: int,
    tell: Tell = warn,
    *,
    spool: Spool | None = None,
) -> Iterator[Sentence]:
    """Every sentence, one from each talker in turn, decoded only when it is asked for.

    A bad recording is named to `tell` and passed over. With a `spool`, samples are long arrays.
    """
    check_rate(rate_hz)
    turns = deque(
        (
            sentence
            for utterance in group
            for sentence in _sentences_of(utterance, rate_hz, tell, spool)
        )
        for group in shuffled_talkers(utterances, seed)
    )
    while turns:
        talker = turns.popleft()
        if (sentence := next(talker, None)) is not None:
            turns.append(talker)
            yield sentence


def _sentences_of(
    utterance: Utterance, rate_hz: int, tell: Tell, spool: Spool | None
) -> Iterator[Sentence]:
    def sentence(samples: Array, span: slice) -> Sentence:
        name = f"{utterance.name}@{span.start / rate_hz:.2f}"
        return Sentence(samples[span].copy(), name, utterance.talker)

    with passing_over(tell):
        # Most draws take one sentence from a file, so at first only its opening is kept.
        samples, start = utterance.read(rate_hz, LONGEST_S + 0.01, spool=spool), 0
        if len(samples) > LONGEST_S * rate_hz:
            if span := first_sentence(samples, rate_hz):
                yield sentence(samples, span)
                start = span.stop
            samples = utterance.read(rate_hz, spool=spool)
        for span in sentence_spans(samples, rate_hz, start):
            yield sentence(samples, span)


def source_of(sentence: Sentence) -> str:
    """The name of the utterance that a sentence was cut from."""
    return sentence.name.rpartition("@")[0]
