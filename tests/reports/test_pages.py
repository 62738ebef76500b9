import numpy as np
import pytest

from unmask.reports import figures
from unmask.reports.pages import write_page
from unmask.stages import Grid, TimeFrequency

GRID = Grid(np.array([100.0, 500.0, 4000.0]), start_s=0.05, hop_s=0.1)


def test_text_in_a_page_stays_text(tmp_path):
    values = {"examples": [], "means": {}, "snr_db": 0, "sentences": 0}
    write_page(tmp_path / "a.html", "demo.html", noise="<b>café</b>", **values)
    assert "&lt;b&gt;café&lt;/b&gt;" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_units_are_drawn_at_their_times_and_frequencies():
    axes = figures.mask_picture(TimeFrequency(np.ones((3, 10)), GRID)).axes[0]
    assert axes.get_xlim() == pytest.approx((0, 1))
    rows = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}
    assert (rows["500"], rows["4000"]) == (1, 2)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_silence_can_be_drawn():
    silence = TimeFrequency(np.zeros((3, 10), np.float32), GRID)
    assert figures.png(figures.cochleagram(silence)).startswith(b"\x89PNG")
