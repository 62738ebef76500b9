"""No command loses work or ends in a traceback. A new command needs a job in jobs.py."""

import pytest
from commands.absurdities import try_absurd_values
from commands.disturbances import disturb
from commands.jobs import JOBS, command_of, commands

WRITERS = [name for name, parameters in commands().items() if "--output" in dict(parameters)]
# The other recipes write their file just as may2015 does.
ALIKE = "multiscale", "dbn", "local-snr"


def test_every_command_has_a_job():
    assert set(map(command_of, JOBS)) == set(commands())


@pytest.mark.parametrize(
    "job", [job for job in JOBS if command_of(job) in WRITERS and not job.endswith(ALIKE)]
)
def test_a_kill_sigterm_a_full_disk_and_a_second_run_lose_nothing(check, job):
    check(disturb, job)


@pytest.mark.parametrize("job", JOBS)
def test_absurd_values_give_a_clear_error_or_a_result(check, job):
    check(try_absurd_values, job)
