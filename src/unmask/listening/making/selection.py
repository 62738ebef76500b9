"""Choosing the sentences of a test."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path

from unmask.core.errors import Tell, UnmaskError
from unmask.corpus.pauses import sentence_spans
from unmask.corpus.speech import Utterance, shuffled_talkers
from unmask.corpus.utterance import fingerprint, passing_over
from unmask.listening.plan import Item
from unmask.listening.words import words
from unmask.metrics.intelligibility import StoiReference

LONGEST_S = 30


@dataclass
class Selection:
    """Offers sentences that all differ, and counts the recordings that it passes over.

    With transcripts a sentence is a whole recording. Without, long ones are cut at pauses. A bad
    recording is named to `tell`. `recordings` has those of the items so far, by their `file`.
    """

    folder: Path
    transcripts: Mapping[Path, str]
    rate_hz: int
    max_words: int
    tell: Tell
    recordings: dict[str, Utterance] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    _seen: set[str] = field(default_factory=set)

    def items(self, utterances: Sequence[Utterance], seed: int) -> Iterator[Item]:
        """One from each talker in turn, decoded only when asked for, and not yet named."""
        talkers = shuffled_talkers(utterances, seed)
        turns = zip_longest(*(chain.from_iterable(map(self._of, own)) for own in talkers))
        return filter(None, chain.from_iterable(turns))

    def notes(self) -> list[str]:
        return [f"left out {count} recording(s) {why}" for why, count in self.left_out.items()]

    def _of(self, utterance: Utterance) -> Iterator[Item]:
        with passing_over(self.tell):
            yield from self._sentences(utterance)

    def _sentences(self, utterance: Utterance) -> Iterator[Item]:
        text, mark = self.transcripts.get(utterance.path, ""), fingerprint(utterance)
        if why := self._objection(utterance, words(text), mark):
            self.left_out[why] += 1
            return
        samples, is_array = utterance.read(self.rate_hz), utterance.audio is not None
        file = (utterance.path if is_array else utterance.path.relative_to(self.folder)).as_posix()
        spans = [slice(None)] if text else list(sentence_spans(samples, self.rate_hz))
        if not spans:
            self.left_out["too short to cut a sentence from"] += 1
        for span in spans:
            try:
                StoiReference(samples[span], self.rate_hz)
            except UnmaskError:
                self.left_out["with too little speech for STOI"] += 1
                continue
            self._seen |= {mark, " ".join(words(text)) or mark}
            ends = None if text else [int(span.start), int(span.stop)]
            self.recordings[file] = utterance
            yield Item("", file, mark, utterance.talker, text, ends, is_array)

    def _objection(self, utterance: Utterance, spoken: list[str], mark: str) -> str | None:
        if self.transcripts and not spoken:
            return "with no transcript"
        if len(spoken) > self.max_words:
            return f"of over {self.max_words} words, which test memory (see --max-words)"
        # TIMIT's talkers, for one, read the same sentences.
        if {mark, " ".join(spoken)} & self._seen:
            return "that repeat another's sentence"
        if spoken and utterance.duration_s > LONGEST_S:
            return f"of over {LONGEST_S} s"
        return None
