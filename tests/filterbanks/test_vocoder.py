from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import hilbert

import unmask
from unmask.audio.reading import read_mono
from unmask.filterbanks.vocoder import Vocoder

RATE_HZ = 16000
TIMES_S = np.arange(2 * RATE_HZ) / RATE_HZ


def band_levels_db(x, edges_hz):
    power, hz = np.abs(np.fft.rfft(x)) ** 2, np.fft.rfftfreq(len(x), 1 / RATE_HZ)
    return 10 * np.log10([power[(a <= hz) & (hz < b)].sum() for a, b in pairwise(edges_hz)])


@pytest.fixture(scope="module")
def speech(speech_folder):
    return read_mono(sorted(speech_folder.iterdir())[0], RATE_HZ)


def test_bands_are_equally_long_on_the_cochlea():
    places = np.log10(Vocoder(channels=12).edges_hz(44100) / 165.4 + 0.88) / 2.1
    assert np.ptp(np.diff(places)) < 1e-9
    assert Vocoder().edges_hz(8000)[[0, -1]] == pytest.approx([200, 3800])


@pytest.mark.parametrize("carrier", ["noise", "tone"])
def test_band_levels_are_kept_and_the_fine_structure_is_not(speech, carrier):
    heard, edges_hz = unmask.vocode(speech, RATE_HZ, carrier=carrier), Vocoder().edges_hz(RATE_HZ)
    assert band_levels_db(heard, edges_hz) == pytest.approx(band_levels_db(speech, edges_hz), abs=2)
    assert abs(np.corrcoef(heard, speech)[0, 1]) < 0.15


def test_more_channels_carry_more_of_the_speech(speech):
    heard = (unmask.vocode(speech, RATE_HZ, channels=count) for count in (1, 4, 8, 22))
    scores = [unmask.estoi(speech, one, RATE_HZ) for one in heard]
    assert np.all(np.diff(scores) > 0.05)


def test_a_slow_envelope_passes_without_delay_and_a_fast_one_does_not():
    slow = 1 + 0.5 * np.sin(2 * np.pi * 8 * TIMES_S)
    x = (slow + 0.3 * np.sin(2 * np.pi * 200 * TIMES_S)) * np.sin(2 * np.pi * 2100 * TIMES_S)
    heard = unmask.vocode(x, RATE_HZ, channels=1, carrier="tone", envelope_hz=50)
    envelope = np.abs(hilbert(heard))[2000:-2000]
    assert envelope / envelope.mean() == pytest.approx(slow[2000:-2000], rel=0.01)


def test_only_the_largest_channels_of_each_moment_sound():
    edges_hz = Vocoder().edges_hz(RATE_HZ)
    tones = np.sin(2 * np.pi * np.outer(np.sqrt(edges_hz[1:] * edges_hz[:-1]), TIMES_S))[[3, 5, 7]]
    x = np.where(TIMES_S < 1, [1, 0.7, 0.3] @ tones, [0.3, 0.7, 1] @ tones)
    heard = unmask.vocode(x, RATE_HZ, carrier="tone", maxima=2)
    for part, kept, dropped in (slice(2000, 14000), 3, 7), (slice(18000, 30000), 7, 3):
        after, before = (band_levels_db(np.hanning(12000) * y[part], edges_hz) for y in (heard, x))
        assert after[[kept, 5]] == pytest.approx(before[[kept, 5]], abs=0.5)
        assert after[dropped] < before[dropped] - 40


@pytest.mark.parametrize("shape", [(0,), (1,), (2, 101)])
@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_silence_of_any_shape_stays_silence(shape, rate_hz):
    heard = unmask.vocode(np.zeros(shape), rate_hz, channels=22, maxima=8)
    assert (heard.shape, heard.dtype) == (shape, np.float32)
    assert np.all(np.abs(heard) < 1e-20)


@pytest.mark.parametrize(
    "option", [{"channels": 0}, {"carrier": "saw"}, {"maxima": 9}, {"high_hz": np.nan}]
)
def test_a_bad_setting_is_named(option):
    with pytest.raises(unmask.UnmaskError, match=next(iter(option))):
        unmask.vocode(np.zeros(9), RATE_HZ, **option)
