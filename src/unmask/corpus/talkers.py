"""Who speaks in a recording, and leaving out those who have been heard.

A talker is known from a list, or from the names of TIMIT, LibriSpeech and VCTK. Otherwise the
parent folder stands in for one, and a file that lies directly in the given folder stands alone.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from unmask.audio.reading import AUDIO_SUFFIXES
from unmask.corpus.utterance import Utterance, fingerprint

Record = Mapping[str, str]
"""Talkers by the fingerprints of their recordings."""

# Each matches the end of a path, and its group is the talker.
_CORPORA = re.compile(
    r"""(?:
        (?:^|[/_-])([fm][a-z]{3}\d)[/_-]s[aix]\d{1,4}    # TIMIT, also flattened: dr1_fcjf0_sa1
      | (?:^|/)(\d{1,5})-\d{1,7}-\d{4}                   # LibriSpeech
      | (?:^|/)(\d{1,5})_\d{1,7}_\d{6}_\d{6}             # LibriTTS, which has the same readers
      | (?:^|/)(p[23]\d\d|s5)_\d{3}                      # VCTK
    )(?:[._ -][^/]*)?$""",
    re.IGNORECASE | re.VERBOSE,
)
_DATES = re.compile(r"\d\d?-\d\d?-(19|20)\d\d")


def corpus_talker(path: PurePath) -> str | None:
    """The talker of a recording of TIMIT, LibriSpeech or VCTK, wherever the file lies."""
    match = None if _DATES.match(path.name) else _CORPORA.search("/".join(path.parts[-2:]))
    return match[match.lastindex or 0] if match else None


def name_talkers(listed: Mapping[Path, str | None], tops: Collection[Path]) -> list[Utterance]:
    """Utterances from files, whose talkers may be given. `tops` are the folders that were named."""
    known = {path: talker or corpus_talker(path) for path, talker in listed.items()}
    spellings = {talker.casefold(): talker for talker in reversed(known.values()) if talker}
    # Several folders, given side by side, are talkers just as they are in a text file.
    top = Path(os.path.commonpath(list(tops))) if len({top.anchor for top in tops}) == 1 else None
    owners = {
        path: path if path.parent == top else path.parent for path in known if not known[path]
    }
    uses = Counter(owner.name for owner in set(owners.values()))

    def guess(owner: Path) -> str:
        if uses[owner.name] == 1:
            return owner.name
        return (Path(os.path.relpath(owner, top)) if top else owner).as_posix()

    return [
        Utterance(path, spellings[talker.casefold()], talker_known=True)
        if talker
        else Utterance(path, guess(owners[path]))
        for path, talker in known.items()
    ]


def speech_record(utterances: Iterable[Utterance]) -> dict[str, str]:
    """What is kept of speech so that its talkers can be left out later."""
    return {mark: one.talker for one in utterances if (mark := mark_of(one))}


def recorded_talkers(record: Record) -> set[str]:
    """The names in a record, in lower case, without those that only name one recording."""
    names = (corpus_talker(PurePath(name)) or name for name in set(record.values()))
    return {name.casefold() for name in names if not is_one_recording(name)}


def is_one_recording(talker: str) -> bool:
    return PurePath(talker).suffix.lower() in AUDIO_SUFFIXES or talker.startswith("array-")


def leave_out(utterances: Sequence[Utterance], record: Record) -> tuple[list[Utterance], set[str]]:
    """The utterances of the talkers who are not in a record, and the names of the others.

    A talker is in it by any one recording or, if known, by name. Where the record has a loose file
    under a talker's name, the files beside it go too: this is that talker's folder.
    """
    if not record:
        return list(utterances), set()
    names, heard, folders = recorded_talkers(record), set[str](), {}
    for one in utterances:
        if one.talker in heard:
            continue
        if one.talker_known and one.talker.casefold() in names:
            heard.add(one.talker)
        elif (recorded := record.get(mark_of(one))) is not None:
            heard.add(one.talker)
            if _is_loose(one) and PurePath(recorded).name == one.path.parent.name:
                folders[one.path.parent] = recorded
    owners = [
        folders.get(one.path.parent, one.talker) if _is_loose(one) else one.talker
        for one in utterances
    ]
    heard = {*folders.values(), *heard.intersection(owners)}
    return [one for one, owner in zip(utterances, owners, strict=True) if owner not in heard], heard


def talker_note(utterances: Iterable[Utterance]) -> str | None:
    """What to say in place of a claim that talkers are kept apart, unless all are known."""
    unknown = sum(not one.talker_known for one in utterances)
    if not unknown:
        return None
    return (
        f"the talkers of {unknown} recording(s) are not known, so one person may be heard both in "
        "training and in the test. A list with the columns path,talker says who they are"
    )


def some(names: Collection[str], shown: int = 5) -> str:
    return ", ".join(sorted(names)[:shown]) + (", ..." if len(names) > shown else "")


def _is_loose(utterance: Utterance) -> bool:
    return utterance.audio is None and utterance.talker == utterance.path.name


def mark_of(utterance: Utterance) -> str:
    """Its fingerprint, or nothing if the file cannot be opened. Whatever reads it names it."""
    with suppress(OSError):
        return fingerprint(utterance)
    return ""
