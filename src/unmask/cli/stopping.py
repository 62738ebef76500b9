"""Making a request to stop act as Ctrl-C does, so that a command tidies up before it ends."""

import _thread
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

REPEAT_AFTER_S = 0.02


@contextmanager
def stop_as_on_interrupt() -> Iterator[None]:
    """Turn SIGTERM and a closed terminal into KeyboardInterrupt, and exit as a shell expects."""
    received: list[int] = []
    may_interrupt, report = True, sys.unraisablehook

    def interrupt(number: int, _: object) -> None:
        nonlocal may_interrupt
        received.append(number)
        if may_interrupt:
            may_interrupt = False  # A second one would cut the tidying short.
            raise KeyboardInterrupt

    def repeat_if_lost(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised while a finalizer or a library's callback happens to run."""
        nonlocal may_interrupt
        if lost.exc_type is not KeyboardInterrupt:
            return report(lost)
        number = signal.Signals(received[0]) if received else signal.SIGINT
        may_interrupt = True
        # Not `threading`, whose start waits: the repeat could then be dropped in this very hook.
        _thread.start_new_thread(_signal_soon, (number,))

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays ignored.
    handled = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    try:
        sys.unraisablehook = repeat_if_lost
        for number in handled:
            signal.signal(number, interrupt)
        yield
    finally:
        may_interrupt, sys.unraisablehook = False, report
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            sys.exit(128 + received[0])


def _signal_soon(number: signal.Signals) -> None:
    time.sleep(REPEAT_AFTER_S)
    _thread.interrupt_main(number)
