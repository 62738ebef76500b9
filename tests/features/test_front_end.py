"""The gammatone bank, envelopes and logarithmic AMS, against Two!Ears and plain SciPy."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from benchmarks import plain
from unmask import GammatoneBank, LogAms, UnmaskError
from unmask.core.lanes import pad_lanes
from unmask.features import median
from unmask.filterbanks.framing import WINDOWS_MS
from unmask.stages import join

NOISE = np.random.default_rng(0).standard_normal(12000).astype(np.float32)


def assert_close_in_each_band(actual, expected, share=2e-4):
    assert actual.shape == expected.shape
    assert np.all(np.abs(actual - expected).max(axis=-1) <= share * np.abs(expected).max(axis=-1))


@pytest.fixture(scope="module")
def golden(shared):
    noisy = soundfile.read(shared / "reference/noisy_16k.wav")[0]
    return noisy, np.load(shared / "reference/twoears_ams.npz")


def test_filters_match_two_ears(shared):
    reference = np.load(shared / "reference/twoears_filters.npz")
    np.testing.assert_allclose(GammatoneBank().centres_hz, reference["cf_hz"], rtol=1e-6)
    assert_close_in_each_band(unmask.gammatone(np.eye(512)[0], 16000), reference["gammatone_ir"].T)
    for window_ms in WINDOWS_MS:
        expected = reference[f"mod_cf_{window_ms}ms"].ravel()
        np.testing.assert_allclose(LogAms(window_ms=window_ms).modulation_hz, expected)


def test_subbands_and_envelopes_match_two_ears(golden):
    noisy, reference = golden
    for name, function in {"subband": unmask.gammatone, "envelope": unmask.envelopes}.items():
        expected = reference[f"{name}_16000_16400"].T
        assert_close_in_each_band(function(noisy, 16000)[:, 16000:16400], expected)


@pytest.mark.parametrize(
    ("window_ms", "key", "frames"),
    [
        (32, "32ms", slice(None)),
        (256, "256ms", slice(None)),
        (4, "4ms_1000_1200", slice(1000, 1200)),
    ],
)
def test_ams_matches_two_ears(golden, window_ms, key, frames):
    noisy, reference = golden
    expected = reference[f"ams_rms_{key}"].transpose(1, 2, 0)
    assert_close_in_each_band(unmask.ams(noisy, 16000, window_ms)[..., frames], expected)


@pytest.mark.parametrize("window_ms", WINDOWS_MS)
def test_ams_matches_plain_scipy(window_ms):
    expected = plain.ams(NOISE.astype(float), window_ms)
    assert_close_in_each_band(unmask.ams(NOISE, 16000, window_ms), expected, 5e-4)


@given(st.lists(st.integers(0, len(NOISE)), max_size=6))
def test_blocks_equal_the_whole(cuts):
    for start in (GammatoneBank().start, lambda: LogAms().start(16000)):
        runner = start()
        pieces = [runner.process(block) for block in np.split(NOISE, sorted(cuts))]
        np.testing.assert_allclose(join(*pieces, runner.flush()), start().process(NOISE), rtol=1e-5)


@pytest.mark.parametrize("gain", [1e-4, 32768])
def test_level_does_not_change_features(gain):
    assert_close_in_each_band(unmask.ams(gain * NOISE, 16000), unmask.ams(NOISE, 16000), 1e-3)


def test_a_long_gap_of_silence_leaves_the_features_before_it_alone():
    alone = unmask.ams(NOISE, 16000)
    padded = unmask.ams(np.pad(NOISE, (0, 40000)), 16000)
    assert np.median(np.abs(padded[..., : alone.shape[-1]] / alone - 1)) < 0.05
    assert not padded[..., -1].any()


@pytest.mark.parametrize("rate_hz", [8000, 44100, 48000, 96000])
def test_every_band_decays_and_peaks_at_its_centre(rate_hz):
    responses = unmask.gammatone(np.eye(1, rate_hz)[0], rate_hz)
    assert np.abs(responses[:, rate_hz // 4 :]).max() < 1e-12
    peaks_hz = np.abs(np.fft.rfft(responses)).argmax(axis=1)
    np.testing.assert_allclose(peaks_hz[:-1], GammatoneBank(rate_hz).centres_hz[:-1], rtol=0.01)


def test_band_count_and_range_are_settings():
    bank = GammatoneBank(low_hz=50, high_hz=6000, bands=70)
    np.testing.assert_allclose(bank.centres_hz[[0, -1]], [50, 6000])
    spectra = np.fft.rfft(unmask.gammatone(np.eye(1, 4096)[0], 16000, bank=bank))
    assert_close_in_each_band(spectra, bank.response(np.fft.rfftfreq(4096, 1 / 16000)))
    assert unmask.ams(NOISE, 16000, bank=bank).shape[:2] == (70, 6)


def test_settings_above_nyquist_are_named():
    with pytest.raises(UnmaskError, match="high_hz=9000"):
        GammatoneBank(high_hz=9000)
    with pytest.raises(UnmaskError, match="top_modulation_hz=4096"):
        LogAms(GammatoneBank(8000), top_modulation_hz=4096)


@given(
    rows=st.integers(1, 6000),
    kind=st.sampled_from(["normal", "few values", "sorted", "beats with the sample", "halves"]),
    room=st.sampled_from([128, 1 << 17]),
)
def test_medians_are_exact(rows, kind, room):
    values = np.random.default_rng(rows).standard_normal((rows, 5)).astype(np.float32)
    values = {
        "normal": values,
        "few values": np.round(values),
        "sorted": np.sort(values, axis=0),
        "beats with the sample": values + np.float32(99) * (np.arange(rows) % 23 == 0)[:, None],
        "halves": np.float32(np.arange(rows) % 2)[:, None] + 0 * values,
    }[kind]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(median, "MOST_COLLECTED", room)
        patch.setattr(median, "SAMPLED_ROWS", room)
        tables, sample = np.array_split(pad_lanes(values), 7), median.RowSample(5)
        for table in tables:
            sample.add(table)
        found = median.column_medians(lambda: tables, sample)
    np.testing.assert_array_equal(found, np.median(values.astype(float), axis=0))


def test_keeping_the_envelopes_of_a_short_recording_changes_nothing(monkeypatch):
    x = np.random.default_rng(0).standard_normal(20000) * (np.arange(20000) // 5000 != 2)
    kept = unmask.ams(x, 16000)
    monkeypatch.setattr("unmask.features.log_ams._MOST_KEPT", 0)
    np.testing.assert_array_equal(unmask.ams(x, 16000), kept)
