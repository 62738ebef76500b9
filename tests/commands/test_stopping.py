"""A request to stop is obeyed, whatever code it happens to interrupt."""

import signal
import subprocess
import sys

import pytest

INTERRUPTED_IN_A_FINALIZER = """
import signal, sys, time
from unmask.cli.stopping import stop_as_on_interrupt

class Doomed:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
with stop_as_on_interrupt():
    try:
        Doomed()
        for _ in range(2000):
            time.sleep(0.01)
        print("never stopped")
    except KeyboardInterrupt:
        if int(sys.argv[1]) == signal.SIGTERM:  # A second request must let it finish.
            signal.raise_signal(signal.SIGTERM)
        print("tidied")
"""


@pytest.mark.any_version
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 0)])
def test_a_signal_that_arrives_in_a_finalizer_still_stops_the_command(number, status):
    words = [sys.executable, "-c", INTERRUPTED_IN_A_FINALIZER, str(int(number))]
    ended = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (status, "tidied\n", "")
