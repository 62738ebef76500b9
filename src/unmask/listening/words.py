"""Counting the words of a sentence that a listener got right."""

import unicodedata
from collections import Counter

_APOSTROPHES = dict.fromkeys(map(ord, "'`\u00b4\u2018\u2019\u02bc"))
_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"
_SPOKEN = {
    "mr": ["mister"],
    "mrs": ["missus"],
    **{str(number): [name] for number, name in enumerate(_SMALL)},
    **{
        f"{tens}{units}": [name, _SMALL[units]] if units else [name]
        for tens, name in enumerate(_TENS, 2)
        for units in range(10)
    },
}


def words(text: str) -> list[str]:
    """The words, without case or punctuation. Numbers up to 99 are spelt out in English."""
    plain = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).casefold()
    spaced = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return [word for typed in spaced.split() for word in _SPOKEN.get(typed, [typed])]


def words_correct(transcript: str, answer: str) -> tuple[int, int]:
    """How many of the transcript's words the answer holds, in any order, and how many there are.

    A typed word counts once. Each word typed beyond the sentence's length costs one, so a list of
    likely words earns nothing.
    """
    spoken, typed = words(transcript), words(answer)
    found = (Counter(spoken) & Counter(typed)).total()
    return max(found - max(len(typed) - len(spoken), 0), 0), len(spoken)
