import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import unmask
from unmask import plot
from unmask.reports import figures
from unmask.stages import Grid, TimeFrequency

pytestmark = [pytest.mark.any_version, pytest.mark.filterwarnings("error::RuntimeWarning")]
GRID = Grid(np.array([100.0, 2000.0, 4000.0]), start_s=0.05, hop_s=0.1)


@pytest.fixture
def ax():
    return Figure().subplots()


def rows_by_label(ax):
    return {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}


def test_units_are_drawn_at_their_times_and_frequencies(ax):
    assert plot.mask(TimeFrequency(np.ones((3, 10)), GRID), ax=ax) is ax
    assert ax.get_xlim() == pytest.approx((0, 1))
    assert (rows_by_label(ax)["2000"], rows_by_label(ax)["4000"]) == (1, 2)


def test_without_axes_a_notebook_gets_a_figure():
    assert plot.local_snr(TimeFrequency(np.full((3, 1), -np.inf), GRID)).figure is pyplot.gcf()
    pyplot.close("all")


@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_a_modulated_tone_shows_at_its_frequencies(rate_hz):
    t = np.arange(rate_hz) / rate_hz
    tone = np.sin(2 * np.pi * 2000 * t) * (1 + np.sin(2 * np.pi * 64 * t))
    over_time, pattern = Figure().subplots(2)
    plot.cochleagram([tone, -tone], rate_hz, ax=over_time, reference=10 * tone)
    level_db = over_time.images[0].get_array()
    assert level_db.max() == pytest.approx(-20, abs=0.01)
    row = level_db.mean(axis=1).argmax()
    assert row == pytest.approx(rows_by_label(over_time)["2000"], abs=0.5)
    plot.ams(tone, rate_hz, ax=pattern, time_s=0.5)
    column = 1 + pattern.images[0].get_array()[row, 1:].argmax()
    assert pattern.get_xticklabels()[column].get_text() == "64"


def test_a_long_recording_keeps_its_short_events(ax):
    values = np.zeros((3, 10_000), bool)
    values[:, 7001] = True
    (image,) = plot.mask(TimeFrequency(values, GRID), ax=ax).images
    row = image.get_array()[0]
    assert ax.get_xlim() == pytest.approx((0, 1000))
    assert 1000 * row.argmax() / len(row) == pytest.approx(700, abs=1)


@pytest.mark.parametrize("draw", [plot.cochleagram, plot.ams])
def test_silence_can_be_drawn_and_nothing_cannot(draw):
    assert figures.card(draw, np.zeros(8000), 8000).startswith(b"\x89PNG")
    with pytest.raises(unmask.UnmaskError, match="nothing to draw"):
        draw(np.zeros(9), 8000)


@pytest.mark.parametrize("draw", [plot.mask, plot.local_snr, plot.comparison])
def test_what_is_not_a_result_is_explained(draw):
    with pytest.raises(unmask.UnmaskError, match=r"unmask\.\w+"):
        draw(np.ones((3, 9)))


def test_a_comparison_draws_the_intervals_and_any_names(ax, speech_folder, noise_file):
    models = {"_same": lambda x, rate_hz: x, r"$\nope$": "logmmse"}
    result = unmask.evaluate(models, speech_folder, noise_file, sentences=2, snrs_db=[0])
    plot.comparison(result, "stoi_gain", ax=ax, baseline=r"$\nope$")
    ((_, low), (_, high)), *_ = ax.containers[0].lines[2][0].get_segments()
    assert (low, high) == pytest.approx(result.difference("stoi_gain", *models)[1:])
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["_same"]
    assert figures.png(ax.figure)
