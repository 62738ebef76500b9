"""A whole run in headless Chromium, by keyboard alone, against the real command on loopback."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

import unmask
from unmask.listening.stimulus_set import StimulusSet

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--mute-audio"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Page:
    """What a listener with a keyboard and a screen reader can do and perceive."""

    def __init__(self, driver):
        self.driver = driver

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def wait(self, condition):
        from selenium.common import StaleElementReferenceException
        from selenium.webdriver.support.wait import WebDriverWait

        stale = [StaleElementReferenceException]
        WebDriverWait(self.driver, 60, 0.15, stale).until(lambda _: condition())

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def expect(self, name, text=""):
        """Wait until the focus has this accessible name and the page shows this text."""
        self.wait(lambda: self.focused.accessible_name == name and self.shows(text))

    def shows(self, text):
        return text in self.driver.execute_script("return document.body.innerText")


@pytest.fixture
def page(tmp_path, monkeypatch):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    driver_path = shutil.which("chromedriver")
    try:
        from selenium import webdriver
    except ImportError:
        webdriver = None
    if not (browser and driver_path and webdriver):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs selenium, and chromium and chromedriver on PATH")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    monkeypatch.setenv("SE_OFFLINE", "true")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}":
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield Page(driver)


@contextmanager
def listening(folder, port=0):
    """Runs `unmask listen`, and ends it as a power cut would."""
    command = sys.executable, "-m", "unmask", "listen", folder, "--port", str(port)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
        finally:
            process.kill()


def test_a_run_with_reloads_and_a_restart_loses_no_answer(page, small_set):
    from selenium.webdriver import Keys

    stimuli, answer_box = StimulusSet(small_set), "Type what you heard"
    right = stimuli.answer_key()[stimuli.lists[1][0].sentence]

    def hear(title):
        page.expect("Play", title)
        page.press(Keys.ENTER)
        page.expect(answer_box, title)

    with listening(small_set) as address:
        page.driver.get(address[0])
        page.expect("Your listener code")
        page.press("not valid", Keys.ENTER)
        page.wait(lambda: page.shows("A listener code has"))
        page.press(Keys.BACKSPACE * 9, "P1", Keys.ENTER)
        page.expect("Set the level")
        page.press(Keys.TAB, Keys.ENTER)
        page.expect("Stop the noise")
        page.press(Keys.TAB, Keys.RIGHT, Keys.RIGHT)
        page.expect("Level", "-13 dB")
        page.press(Keys.TAB, Keys.ENTER)
        hear("Practice 1 of 1")
        page.press("only practice", Keys.ENTER)

        hear("Sentence 1 of 4")
        page.press(right[:5])
        page.driver.refresh()
        page.expect(answer_box, "Sentence 1 of 4")
        page.press(Keys.END, right[5:], Keys.ENTER)

        page.expect("Play", "Sentence 2 of 4")
        assert not page.shows("Change the level")
        # Reloading from inside the page makes sure that the sentence is still playing.
        page.driver.execute_script(
            "new MutationObserver(() => location.reload())"
            ".observe(document.getElementById('playing'), {attributes: true})"
        )
        page.press(Keys.ENTER)
        page.expect(answer_box, "cannot be played again")
        page.press("cut short", Keys.ENTER)
        hear("Sentence 3 of 4")

    page.press("typed while down", Keys.ENTER)
    page.expect(answer_box, "is not running")
    with listening(small_set, address[1]):
        page.press(Keys.ENTER)
        page.expect("Play", "Sentence 4 of 4")
        page.driver.refresh()
        hear("Sentence 4 of 4")
        page.press("<b>last</b>", Keys.ENTER)
        page.expect("Finished")

    trials = unmask.listening_results(small_set).trials
    assert [(row["answer"], row["interrupted"]) for row in trials] == [
        (right, False),
        ("cut short", True),
        ("typed while down", False),
        ("<b>last</b>", False),
    ]
    assert (trials[0]["words_correct"], trials[0]["level_db"]) == (trials[0]["words"], -13)
    assert (small_set / "answers/listener-p1.jsonl").read_text().count('"played"') == 5
