"""Counting the words of a sentence that a listener got right."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from unmask.listening.numbers import readings

# Apostrophes and invisible marks lie inside words; two signs are words.
_SIGNS = str.maketrans(
    dict.fromkeys("'`\u00b4\u2018\u2019\u02bc\u00ad\u200b\ufeff") | {"&": " and ", "%": " percent "}
)
_THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(,\d{3})+(?!,?\d)")
# Only after Latin and Greek letters, since in other scripts a mark makes another letter.
_ACCENTS = re.compile(r"(?<=[a-z\u03b1-\u03c9])[\u0300-\u036f]+")
_BARE = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_SHORT = {"mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay"}


def words(text: str) -> list[str]:
    """The words, without case, accents or punctuation. Figures are spelt out in English."""
    return [word for token in _tokens(text) for word in readings(_bare(token))[0]]


@lru_cache(maxsize=4096)  # A track scores its earlier answers again at every trial.
def words_correct(transcript: str, answer: str) -> tuple[int, int]:
    """How many of the transcript's words the answer holds, in any order, and how many there are.

    A typed word counts once. Each word typed beyond the sentence's length costs one, so a list of
    likely words earns nothing.
    """
    spoken, spellings = _key(transcript)

    def fit(reading: list[str]) -> tuple[int, int]:
        found = (Counter(reading) & spoken).total()
        return found, found - len(reading)

    typed: list[str] = []
    for token in map(_bare, _tokens(answer)):
        if typed and typed[-1] + token in spoken and not {typed[-1], token} <= spoken.keys():
            typed[-1] += token
        else:
            typed += spellings.get(token) or max(readings(token), key=fit)
    extra = max(len(typed) - spoken.total(), 0)
    return max((spoken & Counter(typed)).total() - extra, 0), spoken.total()


@lru_cache(maxsize=4096)
def _key(transcript: str) -> tuple[Counter[str], dict[str, list[str]]]:
    """A transcript's words, and which of them each way of typing stands for."""
    spoken = words(transcript)
    spellings = {first + second: [first, second] for first, second in pairwise(spoken)}
    spellings |= {_bare(one.translate(_DIGRAPHS)): words(one) for one in _tokens(transcript)}
    return Counter(spoken), spellings | {word: [word] for word in spoken}


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text.translate(_SIGNS)).casefold()
    plain = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), plain)
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split()


def _bare(token: str) -> str:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", token)).translate(_BARE)
    return _SHORT.get(plain, plain)
