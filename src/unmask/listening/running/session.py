"""The rules of a sitting: one list for each listener, one level, each sentence once."""

import re
from collections import Counter

from unmask.core.errors import UnmaskError
from unmask.listening.answers import AnswerStore, Listener
from unmask.listening.stimulus_set import CALIBRATION_FILE, StimulusSet

LOWEST_LEVEL_DB = -40
MAX_ANSWER_LENGTH = 2000
_CODE = re.compile(r"[a-z0-9_-]{1,32}")

State = dict[str, object]


class OutOfTurn(UnmaskError):
    """The page is behind the record, as after a lost reply or in a second tab."""


class Sessions:
    """Holds no state but the files. Nothing that it gives names a sentence or a condition."""

    def __init__(self, stimuli: StimulusSet) -> None:
        self._set, self._store = stimuli, AnswerStore(stimuli)
        files = [CALIBRATION_FILE, *(one.file for one in stimuli.practice + stimuli.stimuli)]
        if missing := [file for file in files if not (stimuli.folder / file).is_file()]:
            raise UnmaskError(
                f"{stimuli.folder} lacks {len(missing)} sound(s), such as {missing[0]}; make them "
                f"again with `unmask stimuli --rebuild {stimuli.folder} -o NEW`"
            )
        self._store.all()  # The experimenter should meet a bad file, not a listener.

    def state(self, code: str) -> State:
        """Where a listener stands. A new one has no record until the level is set."""
        listener = self._listener(code)
        trial = listener.next_trial
        return {
            "set": self._set.identity,
            "listener": listener.code,
            "level_db": listener.level_db,
            "level_locked": self._is_testing(listener),
            "practice": len(self._set.practice),
            "sentences": len(self._set.plan.sentences),
            "trial": trial,
            "played": trial in listener.played,
        }

    def set_level(self, code: str, level_db: float) -> State:
        listener = self._listener(code)
        if not LOWEST_LEVEL_DB <= level_db <= 0:
            raise UnmaskError(f"The level must be from {LOWEST_LEVEL_DB} to 0 dB.")
        if self._is_testing(listener):
            raise OutOfTurn("The level stays fixed once the test has begun.")
        if not listener.list_number:
            uses = Counter(other.list_number for other in self._store.all())
            listener.list_number = min(self._set.lists, key=uses.__getitem__)
            self._store.add(listener)
        self._store.record(listener.code, "level", level_db=level_db)
        return self.state(code)

    def play(self, code: str, trial: int) -> bytes:
        """The trial's sound, which is given once: that it was played is on disk first."""
        listener = self._listener(code)
        if listener.level_db is None:
            raise OutOfTurn("Set the level first.")
        trials = self._set.trials(listener.list_number)
        if trial != listener.next_trial or trial in listener.played or trial >= len(trials):
            raise OutOfTurn("That sentence has already been played, or is not the next.")
        sound = (self._set.folder / trials[trial].file).read_bytes()
        self._store.record(listener.code, "played", trial=trial, file=trials[trial].file)
        return sound

    def answer(self, code: str, trial: int, text: str, interrupted: bool) -> State:
        """Save an answer. Sending it again changes nothing, so the page may retry."""
        listener = self._listener(code)
        if len(text) > MAX_ANSWER_LENGTH:
            raise UnmaskError(f"An answer may have up to {MAX_ANSWER_LENGTH} characters.")
        if trial not in listener.played:
            raise OutOfTurn("That sentence has not been played.")
        if trial not in listener.answers:
            values = {"trial": trial, "text": text, "interrupted": interrupted}
            self._store.record(listener.code, "answer", **values)
        elif listener.answers[trial].text != text:
            raise OutOfTurn("That sentence already has an answer, which stays.")
        return self.state(code)

    def _listener(self, code: str) -> Listener:
        code = code.strip().lower()
        if not _CODE.fullmatch(code):
            raise UnmaskError("A listener code has up to 32 letters (a to z), digits, - or _.")
        return self._store.find(code) or Listener(code, list_number=0)

    def _is_testing(self, listener: Listener) -> bool:
        return any(trial >= len(self._set.practice) for trial in listener.played)
