import numpy as np
import pytest
import soundfile

import unmask
from unmask import UnmaskError
from unmask.listening.running.calibration import calibrate, load_calibration
from unmask.listening.stimulus_set import StimulusSet


def dbfs(path):
    return 20 * np.log10(soundfile.read(path)[0].std())


def test_each_sounds_pressure_follows_from_the_measurement(small_set, sit):
    calibrate(StimulusSet(small_set), 78.5, 65)
    state = sit(small_set, "p1", ["a"] * 5).state("p1", "seat")
    assert (state["level_db"], state["level_locked"]) == (-13.5, True)
    full_scale_db_spl = 78.5 - dbfs(small_set / "calibration.wav")
    for row in unmask.listening_results(small_set).trials:
        heard_db_spl = full_scale_db_spl + dbfs(small_set / row["file"]) + state["level_db"]
        assert row["stimulus_db_spl"] == pytest.approx(heard_db_spl, abs=0.02)
        assert (row["speech_db_spl"], row["noise_db_spl"]) == (65, 65 - row["snr_db"])


def test_a_test_under_way_keeps_its_level_through_a_new_calibration(small_set, sit):
    stimuli = StimulusSet(small_set)
    sit(small_set, "before", ["a"] * 2)
    calibrate(stimuli, 75, 65)
    sit(small_set, "during", ["a"] * 2)
    calibrate(stimuli, 80, 60)
    for code, count in ("before", 1), ("during", 1), ("later", 2):
        sit(small_set, code, ["a"] * count)
    trials = unmask.listening_results(small_set).trials
    assert [(row["level_db"], row["level_db_spl"]) for row in trials] == [
        *[(-10, None)] * 2,
        *[(-10, 65), (-15, 65)],
        (-20, 60),
    ]


def test_a_measurement_does_not_outlive_its_noise(make, small_set):
    calibrate(StimulusSet(small_set), 70)
    assert load_calibration(StimulusSet(small_set)).level() == (0, 70)
    assert load_calibration(make(small_set, overwrite=True, snrs_db=[-30])) is None


def test_a_kept_level_is_dropped_once_the_set_has_become_too_loud_for_it(make, small_set):
    quiet = make(small_set, overwrite=True, snrs_db=[20])
    kept = calibrate(quiet, 104.9 - quiet.loudest_db)
    louder = make(small_set, overwrite=True, snrs_db=[0])
    assert load_calibration(louder) is None
    assert calibrate(louder, 70).noise == kept.noise


def test_another_level_leaves_the_measurement_its_date(small_set):
    stimuli, file = StimulusSet(small_set), small_set / "sound-pressure.json"
    with pytest.raises(UnmaskError, match="needs a measurement"):
        calibrate(stimuli, None, 60)
    time = calibrate(stimuli, 70).time
    file.write_text(file.read_text().replace(time, "2020-01-02 03:04"))
    found = calibrate(stimuli, None, 60)
    assert (found.level(), found.time) == ((-10, 60), "2020-01-02 03:04")


@pytest.mark.parametrize(
    ("levels", "cause"),
    [((60, 65), "up by 5 dB"), ((np.nan, 65), "from 20 to 120"), ((110, 104), "limit is 105")],
)
def test_levels_that_cannot_be_had_or_would_harm_are_refused(small_set, levels, cause):
    with pytest.raises(UnmaskError, match=cause):
        calibrate(StimulusSet(small_set), *levels)
