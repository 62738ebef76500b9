"""Subtracting hum, buzz and whine first: a mask's bins are too wide to part them from speech."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from unmask.core.types import Array
from unmask.filterbanks.lines import Lines, Steps
from unmask.filterbanks.tone_search import Search
from unmask.stages import Runner, join

# All in hops of 50 ms.
WINDOW, OVERLAP = 320, 40
HISTORY, DELAY = 80, 5
PERIOD, IDLE_PERIOD, EAGER_FOR = 8, 40, 80
STEPS = 12  # Of a search, in each hop: one for each block of 4 ms.
HASTE = 3  # So many times as many in its last hop, which only a search with many lines needs.


@dataclass(frozen=True)
class ToneRemover:
    """Follows narrow, lasting lines through speech, and subtracts them.

    It looks up to 16 s ahead. With `causal`, it predicts them from the last 4 s and adds no delay.
    """

    causal: bool = False

    def lookahead(self, rate_hz: int) -> int:
        return 0 if self.causal else WINDOW * Search(rate_hz, predicts=False).hop

    def start(self, rate_hz: int) -> Runner:
        search = Search(rate_hz, predicts=self.causal)
        if not self.causal:
            return _Windowed(search)
        _warm_up(rate_hz)
        return _Predicting(search)


@cache
def _warm_up(rate_hz: int) -> None:
    """A first search builds tables, for which a running stream would have no time."""
    click = np.eye(1, rate_hz, rate_hz // 2, np.float32)[0]
    deque(Search(rate_hz, predicts=True).find(click), 0)


def _without(x: Array, tones: Array | None) -> Array:
    """Digital silence has no tones."""
    return x if tones is None else x - tones * (x != 0)


class _Windowed:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._size, self._overlap = WINDOW * search.hop, OVERLAP * search.hop
        self._blocks, self._samples = [np.empty(0, np.float32)], 0
        self._past = 0  # Samples at the start of the blocks that serve only as context.
        self._unfaded: Array | None = None

    def process(self, block: Array) -> Array:
        self._blocks.append(block)
        self._samples += len(block)
        done, step = [], self._size - self._overlap
        while self._samples - self._past > self._size:
            waiting = join(*self._blocks)[self._past :]
            tones = self._faded_in(self._tones(waiting[: self._size]), self._size)
            done.append(_without(waiting[:step], None if tones is None else tones[:step]))
            self._unfaded = None if tones is None else tones[step:].copy()
            # Half of the window is kept, for a short last one to reach back into.
            kept = waiting[step - self._size // 2 :].copy()
            self._blocks, self._samples, self._past = [kept], len(kept), self._size // 2
        return done[0] if len(done) == 1 else join(block[:0], *done)

    def flush(self) -> Array:
        waiting, fresh = join(*self._blocks), self._samples - self._past
        self._blocks.clear()
        tones = self._tones(waiting[-self._size :])
        tones = self._faded_in(None if tones is None else tones[len(tones) - fresh :], fresh)
        return _without(waiting[self._past :], tones)

    def _tones(self, x: Array) -> Array | None:
        steps = self._search.find(x)
        try:
            while True:
                next(steps)
        except StopIteration as end:
            found: list[Lines] = end.value
        return sum((one.first(len(x)) for one in found), np.zeros_like(x)) if found else None

    def _faded_in(self, tones: Array | None, length: int) -> Array | None:
        if self._past and not (tones is None and self._unfaded is None):
            tones = np.zeros(length, np.float32) if tones is None else tones
            fade = np.linspace(0, 1, self._overlap, dtype=np.float32)
            tones[: self._overlap] *= fade
            if self._unfaded is not None:
                tones[: self._overlap] += self._unfaded * (1 - fade)
        return tones


class _Predicting:
    """A search starts every so many hops, and its prediction applies from `DELAY` hops later.

    Meanwhile each block advances it a little. The result does not depend on how far it got.
    """

    def __init__(self, search: Search) -> None:
        self._search, self._hop = search, search.hop
        self._history: deque[Array] = deque(maxlen=HISTORY)
        self._pieces: list[Array] = []
        self._filled = self._hops = self._due = 0
        self._next_search = PERIOD + DELAY
        self._work: Steps[None] | None = None
        self._predicted: dict[int, Array] = {}

    def process(self, block: Array) -> Array:
        if self._work:
            steps = STEPS * (HASTE if self._hops + 1 == self._due else 1)
            deque(islice(self._work, -(-len(block) * steps // self._hop)), 0)
        if len(block) < self._hop - self._filled:
            return self._within_hop(block)
        done = []
        while len(block) >= (room := self._hop - self._filled):
            done.append(self._within_hop(block[:room]))
            block = block[room:]
            self._end_hop()
        return join(*done, self._within_hop(block))

    def flush(self) -> Array:
        return np.empty(0, np.float32)

    def _within_hop(self, piece: Array) -> Array:
        self._pieces.append(piece)
        start, self._filled = self._filled, self._filled + len(piece)
        tones = self._predicted.get(self._hops)
        return piece if tones is None else _without(piece, tones[start : self._filled])

    def _end_hop(self) -> None:
        self._history.append(join(*self._pieces))
        self._predicted.pop(self._hops, None)
        self._pieces, self._filled, self._hops = [], 0, self._hops + 1
        if self._work and self._hops == self._due:
            deque(self._work, 0)
            self._work = None
        if self._hops == self._next_search:
            self._work = self._predict(list(self._history), self._hops)
            self._due = self._hops + DELAY

    def _predict(self, history: list[Array], now: int) -> Steps[None]:
        heard = join(*history)
        yield
        found = yield from self._search.find(heard)
        self._next_search = now + (PERIOD if found or now < EAGER_FOR else IDLE_PERIOD)
        if not found:
            return
        tones = np.zeros((PERIOD + 1, self._hop), np.float32)
        for one in found:
            tones += one.audio(len(history) + DELAY, PERIOD + 1).reshape(tones.shape)
            yield
        fade = np.linspace(0, 1, self._hop, dtype=np.float32)
        tones[0] *= fade
        tones[-1] *= 1 - fade
        for hop, row in enumerate(tones, now + DELAY):
            self._predicted[hop] = self._predicted.get(hop, 0) + row
