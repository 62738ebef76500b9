"""The report: its ranking, its moments, and its players in Chromium."""

import re
import shutil
import sys
from pathlib import Path

import chromium
import numpy as np
import pytest
import soundfile

from unmask import Framewise, Model, UnmaskError, enhance_files
from unmask.audio.reading import AudioFile, read
from unmask.batch.observer import MAX_COLUMNS, MAX_MOMENTS, Observer
from unmask.batch.ranges import read_ranges
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft

LOW_PASS = Model(
    Spectrum(), Framewise(lambda x: 0 * x + np.float32(np.arange(257) < 40)[:, None]), Stft()
)
TITLE = "</script><img src=x onerror=document.title='run'>"
NAME = "a&#% é.flac" if sys.platform == "win32" else "<img src=x onerror=alert(1)>\"'#% é.flac"
# Whatever goes to the loudspeakers passes this analyser too.
TAP = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  if (target instanceof AudioDestinationNode) connect.call(this, window.tap ??= new AnalyserNode(this.context, {smoothingTimeConstant: 0}));
  return connect.call(this, target);
};
window.heard = () => {
  const levels = new Float32Array(tap.frequencyBinCount);
  tap.getFloatFrequencyData(levels);
  return [300, 3000].map((hz) => levels[Math.round(hz * tap.fftSize / tap.context.sampleRate)] > -45);
};
"""  # noqa: E501


def whistled(path, seconds, whistles):
    """A low tone, which stays, and whistles (start, end, amplitude), which are removed."""
    time_s = np.arange(seconds * 16000) / 16000
    x = 0.2 * np.sin(2 * np.pi * 300 * time_s)
    for start_s, end_s, amplitude in whistles:
        x += amplitude * np.sin(2 * np.pi * 3000 * time_s) * (start_s <= time_s) * (time_s < end_s)
    Path(path).parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(path, "w", 16000, 1) as file:
        file.title = TITLE
        file.write(x)


def ranked(page):
    return re.findall(r'class="name">(.*?)<', page.read_text(encoding="utf-8"))


def test_the_loudest_removal_comes_first_and_its_labels_keep_it(record):
    whistled("in/a.wav", 6, [(0, 6, 0.002)])
    whistled("in/b.wav", 30, [(7, 8, 0.1), (21, 22, 0.6)])
    whistled("in/c.wav", 6, [(0, 6, 0.02)])
    _, b, _ = enhance_files("in", "out", LOW_PASS, report=True)
    assert ranked(b.report) == ["b.wav", "c.wav", "a.wav"]
    # The whistle has a tenth of the tone's amplitude, and the model's floor leaves a tenth of it.
    assert f"{20 * np.log10(0.1 * 0.9):.1f} dB" in b.report.read_text(encoding="utf-8")
    middles_s = [np.mean(one) for one in read_ranges(b.labels)[0]]
    assert all(min(abs(np.subtract(middles_s, at_s))) < 0.6 for at_s in (7.5, 21.5))
    labels = b.labels.read_bytes()
    (kept,) = enhance_files("in/b.wav", "out", LOW_PASS, keep=b.labels, report=True, overwrite=True)
    whistle = np.s_[0, 21 * 16000 : 22 * 16000]
    np.testing.assert_array_equal(read(kept.output)[0][whistle], read(kept.input)[0][whistle])
    assert kept.labels != b.labels and b.labels.read_bytes() == labels


def test_a_finished_job_gets_the_same_report_afterwards(record):
    whistled("in/a.wav", 10, [(7, 8, 0.3)])
    (first,) = enhance_files("in", "out", "logmmse", report=True)
    page, labels = first.report.read_bytes(), first.labels.read_bytes()
    for _ in "kept", "deleted":
        (again,) = enhance_files("in", "out", "logmmse", report=True)
        assert (again.status, again.report.read_bytes()) == ("skipped", page)
        assert again.labels.read_bytes() == labels
        shutil.rmtree("out/report_files")


def test_empty_silent_and_failed_files_are_listed_and_a_foreign_page_is_left_alone(record, cli):
    record("in/empty.wav", seconds=0), record("in/tiny.wav", seconds=0.001, rate_hz=96000)
    soundfile.write("in/silent.wav", np.zeros((8000, 2)), 8000)
    Path("in/bad.mp3").write_text("not audio")
    run = cli("enhance", "in", "-o", "out", "--report", "--model", "logmmse")
    assert run.stderr.count("error") == 1 and "report.html" in run.stderr
    assert ranked(Path("out/report.html")) == ["tiny.wav", "empty.wav", "silent.wav"]
    assert "bad.mp3 is damaged" in Path("out/report.html").read_text(encoding="utf-8")
    Path("b.report.html").write_text("mine")
    with pytest.raises(UnmaskError, match="already exists"):
        enhance_files("in/tiny.wav", "b.wav", report=True)
    assert not Path("b.wav").exists()


def test_three_hours_are_watched_in_bounded_memory_even_if_the_header_understates(record):
    observer = Observer(AudioFile(record("a.wav", rate_hz=8000)))
    minute = np.random.default_rng(0).normal(0, 0.1, (1, 480_000)).astype(np.float32)
    for index in range(180):
        observer.add(minute, minute * np.float32(0.1 if index == 170 else 0.9))
    power, moments = observer.finish()
    assert power.shape[1] <= MAX_COLUMNS and len(moments) == MAX_MOMENTS
    assert all(abs(moment.start / 480_000 - 170.5) < 0.55 for moment in moments[:5])
    assert np.argmin(power[1].sum(axis=1)) / power.shape[1] == pytest.approx(170.5 / 180, abs=0.005)


def test_the_players_switch_at_one_position_and_names_stay_text(record, tmp_path, monkeypatch):
    whistled(f"in/{NAME}", 12, [(0, 5, 0.1), (6, 12, 0.2)])
    whistled("in/other.wav", 5, [(0, 5, 0.05)])
    enhance_files("in", "out", LOW_PASS, report=True)
    Path("out").rename("moved")
    with chromium.start(tmp_path / "profile", monkeypatch) as driver:
        from selenium.webdriver import Keys
        from selenium.webdriver.support.wait import WebDriverWait

        def until(condition):
            return WebDriverWait(driver, 60, 0.1).until(lambda _: condition())

        def button(text):
            return until(lambda: driver.find_element("xpath", f"//button[.='{text}']"))

        def hears(low, high):
            until(lambda: driver.execute_script("return heard()") == [low, high])

        driver.get(Path("moved/report.html").absolute().as_uri())
        driver.execute_script(TAP)
        button("Play").click()
        hears(True, True)
        button("After").send_keys(Keys.SPACE)
        hears(True, False)
        button("Pause").click()
        hears(False, False)
        slider = driver.find_element("css selector", "input[type=range]")
        slider.send_keys(Keys.HOME, *[Keys.PAGE_UP] * 5)
        position = slider.get_property("value")
        button("Removed").click()
        assert slider.get_property("value") == position and float(position) > 1
        button("Play").click()
        hears(False, True)
        until(lambda: slider.get_property("value") != position)

        text = driver.find_element("tag name", "main").text
        assert NAME in text and TITLE in text and driver.title == "What was removed"
        assert not driver.find_elements("tag name", "img")
        assert len(driver.find_elements("tag name", "canvas")) == 4
        link = driver.find_element("link text", "the cleaned file").get_property("href")
        assert link == Path("moved", NAME).absolute().as_uri()
        driver.find_element("id", "find").send_keys("OTHER")
        rows = driver.find_elements("tag name", "summary")
        assert [row.is_displayed() for row in rows] == [False, True]
        rows[1].click()
        until(lambda: len(driver.find_elements("tag name", "canvas")) == 8)
        assert not driver.get_log("browser")


def test_a_deleted_recording_leaves_no_excerpt_but_keeps_edited_labels(record):
    for name in "kept", "secret", "noted":
        whistled(f"in/{name}.wav", 2, [(0, 1, 0.1)])
    kept, noted, _ = enhance_files("in", "out", LOW_PASS, report=True)
    enhance_files("in/kept.wav", "out", LOW_PASS, report=True)
    assert len(list(Path("out/report_files/data").iterdir())) == 3
    noted.labels.write_text("0\t1\tmine")
    for path in *Path().glob("*/secret.wav"), noted.input, noted.output:
        path.unlink()
    enhance_files("in", "out", LOW_PASS, report=True)
    assert len(list(Path("out/report_files/data").iterdir())) == 1
    assert set(kept.labels.parent.iterdir()) == {kept.labels, noted.labels}
