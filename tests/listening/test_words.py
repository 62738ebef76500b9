import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmask.listening.words import words_correct

SPOKEN = "The cat didn't see the twenty-one mice."


@pytest.mark.parametrize(
    ("answer", "correct"),
    [
        ("THE CAT DIDNT SEE THE TWENTY ONE MICE", 8),
        ("the,cat  didn\u2019t see the 21 mice!!", 8),
        ("mice cat", 2),
        ("the the the the", 2),
        ("cats mouse", 0),
        ("", 0),
        ("well the cat didn't see the twenty one mice", 7),
        ("the a of and to in is it that was he she cat dog one two see saw the for on with", 0),
    ],
)
def test_words_are_counted(answer, correct):
    assert words_correct(SPOKEN, answer) == (correct, 8)


@pytest.mark.parametrize(
    ("spoken", "typed"),
    [
        ("a naïve café", "a naive cafe"),
        ("CAFE", "café"),
        ("schön grün", "schoen grun"),
        ("rød blå æble", "roed blaa aeble"),
        ("the tenth, the twenty-first and the fortieth", "the 10th the 21st and the 40th"),
        ("the 12th", "the twelfth"),
        ("one hundred and five", "105"),
        ("a thousand men", "1,000 men"),
        ("two million three hundred thousand", "2300000"),
        ("in nineteen eighty-four", "in 1984"),
        ("in 1905", "in nineteen oh five"),
        ("3 5 8", "358"),
        ("zero four two", "042"),
        ("Dr. Lee and ten percent", "doctor lee & 10%"),
        ("to-day the icecream", "today the ice cream"),
    ],
)
def test_another_way_to_write_the_same_speech_is_right(spoken, typed):
    correct, total = words_correct(spoken, typed)
    assert correct == total


def test_other_numbers_are_wrong():
    assert words_correct("tenth", "10") == (0, 1)
    assert words_correct("3 5 8", "359") == (2, 3)
    assert words_correct("fifteen", "50") == (0, 1)


def test_other_scripts_keep_their_letters():
    assert words_correct("Die Straße ist schön", "STRASSE scho\u0308n") == (2, 4)
    assert words_correct("мой", "мои") == (0, 1)
    assert words_correct("नमस्ते दुनिया।", "दुनिया") == (1, 2)


@given(st.lists(st.sampled_from("abcdef"), min_size=1), st.lists(st.sampled_from("abcdefgh")))
def test_words_beyond_the_length_of_the_sentence_never_help(spoken, typed):
    long, cut = (
        words_correct(" ".join(spoken), " ".join(t)) for t in (typed, typed[: len(spoken)])
    )
    assert 0 <= long[0] <= cut[0] <= len(spoken)
