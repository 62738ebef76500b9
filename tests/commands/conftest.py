import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context

import pytest
from commands.harness import prepare
from examples.conftest import stand_ins  # noqa: F401

from unmask.demo.material import SPEECH


@pytest.fixture(scope="session")
def warm(stand_ins, tmp_path_factory):  # noqa: F811
    """A process on one thread, which is safe to fork."""
    if sys.platform != "linux":
        pytest.skip("needs Linux, to fork a process that has loaded every library")
    root = shutil.copytree(stand_ins, tmp_path_factory.mktemp("commands") / "here")
    (root / "demo-speech/test").mkdir(parents=True)
    shutil.copy(min((SPEECH / "test").iterdir()), root / "demo-speech/test")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        with pytest.MonkeyPatch.context() as patch:
            for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
                patch.setenv(name, "1")
            process.submit(prepare, root).result()
        yield process


@pytest.fixture
def check(warm):
    """Call `function(job)` in the warm process."""

    def call(function, job):
        if job.endswith("live") and not (find_spec("torch") and find_spec("onnx")):
            assert not os.environ.get("CI"), "CI must install the train extra"
            pytest.skip("needs the train extra")
        warm.submit(function, job).result()

    return call
