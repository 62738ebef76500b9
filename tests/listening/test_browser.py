"""Whole tests in headless Chromium, from the first page to the report, on loopback."""

import re
import subprocess
import sys
from contextlib import contextmanager

import chromium
import pytest

import unmask
from unmask.listening.stimulus_set import StimulusSet

ENTER, TAB, RIGHT, END, BACKSPACE = "\ue007", "\ue004", "\ue014", "\ue010", "\ue003"
ANSWER_BOX = "Type what you heard"
# Stands between the page and the sound device, which `unplug()` stops and `dead` keeps stopped.
FAILING_DEVICE = """{
  const contexts = [], Real = AudioContext;
  window.unplug = () => {
    window.dead = true;
    for (const one of contexts) one.suspend().catch(() => {});
  };
  window.AudioContext = class extends Real {
    constructor() { super(); contexts.push(this); if (window.dead) this.suspend(); }
    resume() { return window.dead ? new Promise(() => {}) : super.resume(); }
  };
}"""


class Page:
    """What a listener with a keyboard and a screen reader can do and perceive."""

    def __init__(self, driver):
        self.driver = driver

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def submit(self, text):
        """Quicker than a key at a time."""
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
        self.press(ENTER)

    def wait(self, condition):
        from selenium.common import StaleElementReferenceException, TimeoutException
        from selenium.webdriver.support.wait import WebDriverWait

        stale = [StaleElementReferenceException]
        try:
            WebDriverWait(self.driver, 60, 0.2, stale).until(lambda _: condition())
        except TimeoutException:
            pytest.fail(f"The page shows: {self.run('return document.body.innerText')}")

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def expect(self, name, text=""):
        """Wait until the focus has this accessible name and the page shows this text."""
        self.wait(
            lambda: self.shows(text) and self.is_idle and self.focused.accessible_name == name
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def shows(self, text):
        return text in self.run("return document.body.innerText")

    @property
    def is_idle(self):
        return not self.run("return document.body.classList.contains('busy')")

    def while_playing(self, script):
        """The page itself runs it, so that it comes during the sound however slow the test is."""
        self.run(
            "new MutationObserver((_, self) => { if (trial.dataset.step !== 'playing') return;"
            f"self.disconnect(); {script} }}).observe(trial, {{attributes: true}})"
        )

    def enter(self, code, *, is_new):
        self.expect("Your listener code")
        self.press(code, ENTER)
        self.expect("Are you new to this test?", code.lower())
        self.press(ENTER, TAB * (1 if is_new else 2), ENTER)

    def hear(self, title):
        self.expect("Play", title)
        self.press(ENTER)
        self.expect(ANSWER_BOX, title)

    def open_tab(self, address):
        self.driver.switch_to.new_window("tab")
        self.driver.get(address)
        return self.driver.current_window_handle

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def box(self, selector):
        return self.run(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def is_in_view(self, selector):
        box = self.box(selector)
        return 0 <= box["top"] < box["bottom"] <= self.run("return innerHeight")

    def open_report(self, folder):
        unmask.listening_results(folder).save(folder / "results")
        self.driver.get((folder / "results/report.html").as_uri())
        self.resize(390, 800)
        self.run("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
        assert self.run("return document.documentElement.scrollWidth") <= 390


@pytest.fixture
def page(tmp_path, monkeypatch):
    with chromium.start(tmp_path / "profile", monkeypatch) as driver:
        yield Page(driver)


@contextmanager
def listening(folder, *options):
    """Runs `unmask listen`, and ends it as a power cut would."""
    command = sys.executable, "-m", "unmask", "listen", folder, *options
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            yield re.search(
                r"(?P<url>http:.*:(?P<port>\d+)/).* (?P<key>\w+)", process.stdout.readline()
            )
        finally:
            process.kill()


def answers(folder):
    trials = unmask.listening_results(folder).trials
    return [(row["listener"], row["answer"], row["interrupted"]) for row in trials]


def test_a_fixed_test_with_reloads_a_restart_and_a_second_person(page, small_set):
    stimuli = StimulusSet(small_set)
    right = stimuli.answer_key()[stimuli.lists[1][0].sentence]
    with listening(small_set, "--port", "0") as server:
        page.driver.get(server["url"])
        page.resize(512, 384)  # 1024 x 768 at 200 % zoom
        page.expect("Your listener code")
        page.press("not valid", ENTER)
        page.expect("Your listener code", "A listener code has")
        assert page.is_in_view("#problem")
        page.press(BACKSPACE * 9)
        page.enter("M3", is_new=True)
        page.expect("Set the level")
        assert page.box("#slider")["height"] >= 44

        first = page.driver.current_window_handle
        page.open_tab(server["url"] + "#m3")
        page.enter("m3", is_new=False)
        page.expect("Your listener code", "in use in another tab")
        page.enter("m03", is_new=False)
        page.expect("Your listener code", "No test has been started as m03")
        page.driver.close()
        page.driver.switch_to.window(first)

        page.press(TAB, ENTER)
        page.expect("Stop the noise")
        page.press(TAB, RIGHT, RIGHT)
        page.expect("Level", "-13 dB")
        page.press(TAB, ENTER)
        page.hear("Practice 1 of 1")
        page.press("only practice", ENTER)
        page.hear("Sentence 1 of 4")
        page.press(right[:5])
        page.driver.refresh()
        page.expect(ANSWER_BOX, "Sentence 1 of 4")
        page.press(END)
        page.submit(right[5:])

        page.expect("Play", "Sentence 2 of 4")
        assert not page.shows("Change the level")
        page.while_playing("location.reload()")
        page.press(ENTER)
        page.expect(ANSWER_BOX, "cannot be played again")
        page.press("cut short", ENTER)
        page.hear("Sentence 3 of 4")

    page.press("typed while down", ENTER)
    page.expect(ANSWER_BOX, "is not running")
    assert page.is_in_view("#problem") and page.is_in_view("#answer")
    with listening(small_set, "--port", server["port"]):
        page.press(ENTER)
        page.hear("Sentence 4 of 4")
        page.press("<b>last</b>")
        page.open_tab(server["url"])
        page.driver.switch_to.window(first)
        page.driver.close()
        page.driver.switch_to.window(page.driver.window_handles[0])
        page.enter("m3", is_new=True)
        page.expect("Your listener code", "Someone has already started as m3")
        page.run("localStorage.clear()")  # As in another browser.
        page.enter("m3", is_new=False)
        page.expect(ANSWER_BOX, "Sentence 4 of 4")
        page.press(ENTER)
        page.expect("Finished")

    assert answers(small_set) == [
        ("m3", right, False),
        ("m3", "cut short", True),
        ("m3", "typed while down", False),
        ("m3", "<b>last</b>", False),
    ]
    assert (small_set / "answers/listener-m3.jsonl").read_text().count('"played"') == 5
    page.open_report(small_set)
    assert page.shows("<b>last</b>") and page.shows("slider at -13 dB")


def test_an_adaptive_test_with_two_listeners_a_restart_and_an_experimenter(page, adaptive_set):
    stimuli = StimulusSet(adaptive_set)
    right = [stimuli.answer_key()[one.sentence] for one in stimuli.lists[1]]

    def both_answer(trial):
        for tab, text in zip(tabs, (right[trial], f"wrong {trial}"), strict=True):
            page.driver.switch_to.window(tab)
            if trial == 1:
                page.driver.refresh()
            page.hear(f"Sentence {trial + 1} of 4")
            page.submit(text)
            page.wait(lambda: not page.shows(ANSWER_BOX))

    with listening(adaptive_set, "--port", "0") as server:
        experimenter = page.open_tab(server["url"] + "experimenter")
        page.expect("The experimenter's key")
        page.press("guess", ENTER)
        page.expect("The experimenter's key", "That is not the key")
        page.press(server["key"], ENTER)
        page.expect("Listeners", "Nobody has started")
        page.press(TAB * 2, "72,5", TAB, "65", ENTER)
        page.wait(lambda: page.shows("New listeners hear it at 65 dB SPL"))
        tabs = []
        for code in "ann", "bob":
            tabs.append(page.open_tab(server["url"]))
            page.enter(code, is_new=True)
            page.expect("Play", code)
        both_answer(0)
        both_answer(1)
    with listening(adaptive_set, "--port", server["port"]) as server:
        both_answer(2)
        both_answer(3)
        page.driver.switch_to.window(experimenter)
        page.expect("The experimenter's key", "This page is locked")
        page.press(server["key"], ENTER)
        page.expect("Listeners", "4 of 4")
        assert page.run("return document.querySelectorAll('polyline').length") == 4

    assert answers(adaptive_set) == [
        *(("ann", text, False) for text in right),
        *(("bob", f"wrong {trial}", False) for trial in range(4)),
    ]
    trials = unmask.listening_results(adaptive_set).trials
    assert [row["speech_db_spl"] for row in trials] == [65, 65, 60, 60, 65, 65, 70, 70]
    page.open_report(adaptive_set)
    assert page.run("return document.querySelectorAll('polyline').length") == 4


@pytest.mark.parametrize("keys", [ENTER, "x"])
def test_the_next_person_cannot_go_on_from_an_answer_that_was_left(
    page, small_set, serving, sit, keys
):
    sit(small_set, "p1", [""] * len(StimulusSet(small_set).practice))
    with serving(small_set) as server:
        page.driver.get(server.url)
        page.enter("p1", is_new=False)
        page.hear("Sentence 1 of 4")
        page.press("mine")
        page.run("const now = Date.now; Date.now = () => now() + 11 * 60_000")
        page.press(keys)
        page.expect("Your listener code", "After a break")
        page.enter("p1", is_new=False)
        page.expect(ANSWER_BOX, "Sentence 1 of 4")
        page.press(ENTER)
        page.expect("Play", "Sentence 2 of 4")
    assert answers(small_set) == [("p1", "mine", False)]


@pytest.mark.parametrize("kind", ["small_set", "adaptive_set"])
def test_haste_a_slow_server_and_a_failing_device_lose_nothing(request, page, serving, sit, kind):
    from selenium.webdriver import ActionChains

    folder = request.getfixturevalue(kind)
    sit(folder, "p1", [""] * len(StimulusSet(folder).practice))
    page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": FAILING_DEVICE})
    with serving(folder) as server:
        page.driver.get(server.url)
        page.enter("p1", is_new=False)
        page.expect("Play", "Sentence 1 of 4")
        page.run("unplug()")
        page.press(ENTER)
        page.expect("Play", "The sound device is not working")
        # Holding back the sound's end, and the watch for it, puts the typing within the sound.
        page.run(
            "dead = false; Object.defineProperty(AudioBufferSourceNode.prototype, 'onended',"
            "{ configurable: true, set(call) { window.end = call; } });"
            "const later = setTimeout; setTimeout = (call, ms) => ms < 4000 && later(call, ms)"
        )
        page.press(ENTER, ENTER)
        page.wait(lambda: page.run("return Boolean(window.end)"))
        page.press("first word", ENTER)
        page.run("delete AudioBufferSourceNode.prototype.onended; end()")
        page.expect(ANSWER_BOX, "Save")
        ActionChains(page.driver, duration=0).send_keys(ENTER).pause(0.2).send_keys(ENTER).perform()

        page.expect("Play", "Sentence 2 of 4")
        page.while_playing("setTimeout(unplug, 100)")
        page.press(ENTER)
        page.expect(ANSWER_BOX, "The sound device stopped")
        page.run("dead = false")
        page.press("broken")
        save = page.driver.find_element(value="save")
        ActionChains(page.driver, duration=0).click(save).pause(0.2).click().perform()

        page.expect("Play", "Sentence 3 of 4")
        with server.lock:
            page.press(ENTER)
            page.wait(lambda: page.shows("Please wait"))
        page.expect(ANSWER_BOX, "Sentence 3 of 4")
        with server.lock:
            page.press("slow", ENTER)
            assert page.shows("Saving")
            page.expect(ANSWER_BOX, "does not answer")
        page.press(ENTER)
        page.hear("Sentence 4 of 4")
        page.press(ENTER)
        page.expect("Finished")
    texts = "first word", "broken", "slow", ""
    assert answers(folder) == [("p1", text, text == "broken") for text in texts]
    page.open_report(folder)
    assert page.shows("first word")
