"""A speed ratio means something only if the baseline does the job, and does it right."""

import numpy as np
import pytest
import soundfile

from benchmarks import plain, timing


def test_the_plain_front_end_matches_two_ears(shared):
    x, _ = soundfile.read(shared / "reference/noisy_16k.wav")
    expected = np.load(shared / "reference/twoears_ams.npz")["ams_rms_32ms"]
    np.testing.assert_allclose(plain.ams(x).transpose(2, 0, 1), expected, rtol=1e-4)


@pytest.mark.parametrize(("mask", "gain"), [(1, 1), (0, 0.1)])
def test_the_plain_synthesis_applies_a_flat_mask(mask, gain):
    t = np.arange(8000) / plain.RATE_HZ
    x = np.hanning(len(t)) * sum(np.sin(2 * np.pi * hz * t) for hz in (130, 1000, 6500))
    np.testing.assert_allclose(plain.synthesise(x, np.full((31, 59), mask)), gain * x, atol=0.01)


def test_timing_leaves_out_compilation_and_divides_by_the_calls(monkeypatch):
    spent = []
    monkeypatch.setattr(timing, "process_time", lambda: sum(spent))

    def ours():
        spent.append(0.01 if spent else 5)

    case = timing.Case("job", 3, ours, "peer", lambda: spent.append(0.3), target=10)
    assert timing.cpu_seconds(case) == pytest.approx((0.01, 0.3))
