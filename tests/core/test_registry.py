import sys

import pytest

from unmask import UnmaskError
from unmask.core import registry
from unmask.core.registry import Registry


@pytest.fixture
def things(tmp_path, monkeypatch):
    """A registry with a built-in entry, and an installed package that adds two."""
    (tmp_path / "their_things.py").write_text("def theirs():\n    return 'theirs'\n")
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[unmask.things]\nTheirs = their_things:theirs\nbroken = their_things:gone\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry._installed.cache_clear()
    yield Registry("thing", {"mean": "statistics:mean"})
    sys.modules.pop("their_things", None)
    registry._installed.cache_clear()


def test_entries_are_listed_without_being_imported(things):
    assert list(things) == ["mean", "broken", "theirs"]
    assert "THEIRS" in things and "their_things" not in sys.modules
    assert things["Theirs"]() == "theirs" and things["mean"]([1, 3]) == 2
    assert [things.name_of(things[name]) for name in ("mean", "theirs")] == ["mean", "theirs"]
    assert things.name_of(len) is None


def test_a_name_is_never_taken_for_a_module(things):
    for name in "their_things", "their_things:theirs":
        with pytest.raises(UnmaskError, match=r"there is no thing .*choose from mean, broken"):
            things.find(name)
    assert "their_things" not in sys.modules


def test_a_broken_package_is_named(things):
    with pytest.raises(UnmaskError, match="their_things:gone, cannot be imported"):
        things["broken"]


def test_a_notebook_may_define_an_entry_again_but_not_take_anothers_name(things):
    for answer in 1, 2:

        @things.register("Mine")
        def mine(answer=answer):
            return answer

    assert things["mine"]() == 2
    for name in "mine", "mean":
        with pytest.raises(UnmaskError, match="already"):
            things.register(name)(len)
    with pytest.raises(UnmaskError, match="give the thing a name"):
        things.register(mine)
