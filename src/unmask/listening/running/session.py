"""The rules of a sitting: one person to a code, one level, each sentence once."""

import re
from collections import Counter

from unmask.core.errors import UnmaskError
from unmask.listening.adaptive import stimulus_for
from unmask.listening.answers import Answer, AnswerStore, Listener
from unmask.listening.running.calibration import load_calibration
from unmask.listening.stimulus_set import CALIBRATION_FILE, Stimulus, StimulusSet

LOWEST_LEVEL_DB = -40
MAX_ANSWER_LENGTH = 2000
CODE = r"[a-zA-Z0-9_\-]{1,32}"
CODE_RULE = "A listener code has up to 32 letters (a to z), digits, - or _."

State = dict[str, object]


class OutOfTurn(UnmaskError):
    """The page is behind the record, as after a lost reply."""


class NotSeated(UnmaskError):
    """The page has no right to the code, or has lost it to a later sitting."""


class Sessions:
    """Holds no listener's state but the files. Nothing it gives names a sentence or a condition.

    A `sitting` is a secret that the page makes up when someone enters a code. Every request may be
    sent again, as the page does when a reply is lost.
    """

    def __init__(self, stimuli: StimulusSet) -> None:
        self._set, self._store = stimuli, AnswerStore(stimuli)
        files = [CALIBRATION_FILE, *stimuli.by_file]
        if missing := [file for file in files if not (stimuli.folder / file).is_file()]:
            raise UnmaskError(
                f"{stimuli.folder} lacks {len(missing)} sound(s), such as {missing[0]}; make them "
                f"again with `unmask stimuli --rebuild {stimuli.folder} -o NEW`"
            )
        # The experimenter should meet a bad file, not a listener.
        self._store.all()
        self._key = stimuli.answer_key() if stimuli.plan.adaptive else {}
        self.calibration = load_calibration(stimuli)

    def enter(self, code: str, sitting: str, *, is_new: bool) -> State:
        """A new listener needs an unused code, and a returning one a used code."""
        listener = self._store.find(code := _checked(code))
        if listener is None:
            if not is_new:
                raise NotSeated(f"No test has been started as {code}. Check your code.")
            uses = Counter(other.list_number for other in self._store.all())
            least_used = min(self._set.lists, key=uses.__getitem__)
            self._store.add(Listener(code, least_used, sitting=sitting))
        elif listener.sitting != sitting:
            if is_new:
                raise NotSeated(
                    f"Someone has already started as {code}. If it was not you, get another code."
                )
            self._store.record(code, "sitting", sitting=sitting)
        return self.state(code, sitting)

    def state(self, code: str, sitting: str) -> State:
        listener = self._seated(code, sitting)
        self._follow_calibration(listener)
        trial = listener.next_trial
        draft = listener.drafts.get(trial, Answer("", interrupted=True))
        return {
            "set": self._set.identity,
            "listener": listener.code,
            "level_db": listener.level.level_db,
            "level_locked": self._is_testing(listener) or self.calibration is not None,
            "practice": len(self._set.practice),
            "sentences": len(self._set.plan.sentences),
            "trial": trial,
            "played": trial in listener.played,
            "draft": draft._asdict(),
        }

    def set_level(self, code: str, sitting: str, level_db: float) -> State:
        listener = self._seated(code, sitting)
        if not LOWEST_LEVEL_DB <= level_db <= 0:
            raise UnmaskError(f"The level must be from {LOWEST_LEVEL_DB} to 0 dB.")
        if self._is_testing(listener):
            raise OutOfTurn("The level stays fixed once the test has begun.")
        self._store.record(listener.code, "level", level_db=level_db)
        return self.state(code, sitting)

    def sound(self, code: str, sitting: str, trial: int) -> bytes:
        """The next trial's sound. Fetching it spends nothing, in case it never arrives."""
        stimulus = self._unplayed(self._seated(code, sitting), trial)
        return (self._set.folder / stimulus.file).read_bytes()

    def play(self, code: str, sitting: str, trial: int) -> State:
        """Spend the trial, just before the page plays it."""
        listener = self._seated(code, sitting)
        if not (trial == listener.next_trial and _played_in(sitting, listener, trial)):
            file = self._unplayed(listener, trial).file
            self._follow_calibration(listener)
            self._store.record(listener.code, "played", trial=trial, file=file)
        return self.state(code, sitting)

    def draft(self, code: str, sitting: str, trial: int, answer: Answer) -> None:
        """Keep what has been typed so far, and whether the sentence was heard to its end."""
        listener, answer = self._answering(code, sitting, trial, answer)
        if trial not in listener.answers and answer != listener.drafts.get(trial):
            self._store.record(listener.code, "draft", trial=trial, **answer._asdict())

    def answer(self, code: str, sitting: str, trial: int, answer: Answer) -> State:
        listener, answer = self._answering(code, sitting, trial, answer)
        if trial not in listener.answers:
            self._store.record(listener.code, "answer", trial=trial, **answer._asdict())
        elif listener.answers[trial].text != answer.text:
            raise OutOfTurn("That sentence already has an answer, which stays.")
        return self.state(code, sitting)

    def _seated(self, code: str, sitting: str, heard: int | None = None) -> Listener:
        """A sitting that has been replaced may still answer the trial that it `heard`."""
        listener = self._store.find(_checked(code))
        if listener is None:
            raise NotSeated("Enter your code again.")
        if listener.sitting != sitting and not _played_in(sitting, listener, heard):
            raise NotSeated(
                f"The code {listener.code} has been opened somewhere else. Your answers are saved. "
                "If that was not you, tell the experimenter."
            )
        return listener

    def _answering(
        self, code: str, sitting: str, trial: int, answer: Answer
    ) -> tuple[Listener, Answer]:
        listener = self._seated(code, sitting, heard=trial)
        if len(answer.text) > MAX_ANSWER_LENGTH:
            raise UnmaskError(f"An answer may have up to {MAX_ANSWER_LENGTH} characters.")
        if trial not in listener.played:
            raise OutOfTurn("That sentence has not been played.")
        # Drafts can arrive out of order, but a sentence that was heard stays heard.
        interrupted = answer.interrupted and listener.drafts.get(trial, answer).interrupted
        return listener, Answer(answer.text, interrupted)

    def _unplayed(self, listener: Listener, trial: int) -> Stimulus:
        if listener.level.level_db is None:
            raise OutOfTurn("Set the level first.")
        count = len(self._set.trials(listener.list_number))
        if trial != listener.next_trial or trial in listener.played or trial >= count:
            raise OutOfTurn("That sentence has already been played, or is not the next.")
        return stimulus_for(self._set, listener, trial, self._key)

    def _follow_calibration(self, listener: Listener) -> None:
        """A test under way keeps its sound pressure or, if it began without one, its gain."""
        testing, own_db_spl = self._is_testing(listener), listener.level.level_db_spl
        if self.calibration and (own_db_spl or not testing):
            level = self.calibration.level(own_db_spl if testing else None)
            if level != listener.level:
                self._store.record(listener.code, "level", **level._asdict())
                listener.level = level

    def _is_testing(self, listener: Listener) -> bool:
        return any(trial >= len(self._set.practice) for trial in listener.played)


def _checked(code: str) -> str:
    if not re.fullmatch(CODE, code.strip()):
        raise UnmaskError(CODE_RULE)
    return code.strip().lower()


def _played_in(sitting: str, listener: Listener, trial: int | None) -> bool:
    return trial in listener.played and listener.played[trial].sitting == sitting
