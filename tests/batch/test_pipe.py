import sys

import pytest


@pytest.mark.parametrize("pipe", ["stdin", "stdout"])
def test_a_closed_pipe_is_a_clear_error(cli, monkeypatch, pipe):
    with monkeypatch.context() as patch:
        patch.setattr(sys, pipe, None)  # As Python leaves it after `<&-` or `>&-`.
        done = cli("stream", "--rate", 16000)
    assert done.returncode == 1 and "between two pipes" in done.stderr
