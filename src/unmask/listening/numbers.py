"""Numbers in figures, as they are read aloud in English."""

import re

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"
_POWERS = {10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"},
    **{"nine": "ninth", "twelve": "twelfth", **{name: f"{name[:-1]}ieth" for name in _TENS}},
}
_FIGURES = re.compile(r"([0-9]{1,9})(st|nd|rd|th)?")


def readings(word: str) -> list[list[str]]:
    """The ways to say a word, the usual one first. Only figures have several."""
    if not (match := _FIGURES.fullmatch(word)):
        return [[word]]
    figures, number = match[1], int(match[1])
    ways = [_cardinal(number, []), _cardinal(number, ["and"])]
    if match[2]:
        return [[*way[:-1], _ORDINALS.get(way[-1], f"{way[-1]}th")] for way in ways]
    ways += [["a", *way[1:]] for way in ways if number >= 100 and way[0] == "one"]
    if len(figures) == 4:
        century, year = divmod(number, 100)
        rest = ["oh"] * (year < 10) + _cardinal(year, []) if year else ["hundred"]
        ways.insert(0 if 11 <= century <= 19 else len(ways), _cardinal(century, []) + rest)
    ways.insert(0 if figures[0] == "0" else len(ways), [_SMALL[int(one)] for one in figures])
    return [*ways, ["oh" if one == "0" else _SMALL[int(one)] for one in figures]]


def _cardinal(number: int, link: list[str]) -> list[str]:
    for power, name in _POWERS.items():
        if number >= power:
            count, rest = divmod(number, power)
            tail = link * (rest < 100) + _cardinal(rest, link) if rest else []
            return [*_cardinal(count, link), name, *tail]
    if number < 20:
        return [_SMALL[number]]
    tens, units = divmod(number, 10)
    return [_TENS[tens - 2], *[_SMALL[units]] * (units > 0)]
