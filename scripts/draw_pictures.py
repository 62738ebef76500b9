"""Redraw the pictures of the README and the manual from the demo's voices."""

import argparse
import re
import sys
import tempfile
import threading
from contextlib import chdir
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import unmask
from unmask.demo import material
from unmask.demo.material import RATE_HZ
from unmask.listening.design import Design
from unmask.listening.running.server import ListeningServer

ROOT = Path(__file__).resolve().parents[1]
DPI = 130


def drawn(figure):
    figure.savefig(content := BytesIO(), format="png", dpi=DPI)
    return Image.open(content)


def spectrograms(sounds, rows):
    """Sounds by their titles, on the first one's scale."""
    figure = Figure(figsize=(8, 0.5 + 1.7 * rows + 0.7 * (rows == 1)), layout="constrained")
    panels = figure.subplots(rows, len(sounds) // rows, sharex=True, sharey=True)
    energies = [unmask.unit_energy(x, RATE_HZ, unmask.Stft()) for x in sounds.values()]
    for ax, title, energy in zip(panels, sounds, energies, strict=True):
        level_db = 10 * np.log10(energy / energies[0].values.max() + 1e-12)
        image = unmask.plot.draw_units(ax, level_db, "magma", (-60, 0))
        ax.set(title=title, xlabel="Time (s)", ylabel="Frequency (Hz)")
        ax.label_outer()
    figure.colorbar(image, ax=panels, label="Level (dB)", pad=0.02, aspect=15 * rows)
    return drawn(figure)


def live(noisy):
    stream, centres_hz = unmask.Stream(RATE_HZ), [250, 500, 1000, 2000, 4000, 6000]
    blocks, gains = [], []
    for start in range(0, len(noisy), 64):
        blocks.append(stream.process(noisy[start : start + 64]))
        gains.append(stream.gains(centres_hz))
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    top, middle, bottom = figure.subplots(3, sharex=True)
    time_s, peak = np.arange(len(noisy)) / RATE_HZ, np.abs(noisy).max()
    waves = {
        "In": (top, noisy),
        f"Out, {stream.latency_ms:.0f} ms later": (bottom, np.hstack(blocks)),
    }
    for title, (ax, x) in waves.items():
        ax.plot(time_s, x, color=unmask.plot.COLOURS[0], linewidth=0.4)
        ax.set(title=title, ylim=(-peak, peak), yticks=[])
    extent = 0, time_s[-1], -0.5, len(centres_hz) - 0.5
    image = middle.imshow(
        np.transpose(gains),
        **{"cmap": "cividis", "clim": (0, 1), "origin": "lower", "aspect": "auto"},
        extent=extent,
        interpolation="nearest",
    )
    middle.set_yticks(range(len(centres_hz)), centres_hz)
    middle.set(title="The gains for six bands, every 4 ms", ylabel="Frequency (Hz)")
    figure.colorbar(image, ax=middle, label="Gain", pad=0.02, aspect=8)
    bottom.set_xlabel("Time (s)")
    return drawn(figure)


def research():
    """The page says that its own code draws this."""
    page, names = (ROOT / "docs/research.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[:2]:
        exec(code, names)
    pyplot.close(names["figure"])
    return drawn(names["figure"])


def listening_page():
    import pytest
    from selenium.webdriver.support.expected_conditions import element_to_be_clickable
    from selenium.webdriver.support.wait import WebDriverWait

    sys.path.append(str(ROOT / "tests"))
    import chromium

    design = Design(snrs_db=[0], treatments=["unprocessed"], practice=0)
    noise = material.noise().recordings[0], RATE_HZ
    unmask.make_stimuli(material.SPEECH / "test", noise, "set", design=design)
    with (
        ListeningServer("set", port=0) as server,
        pytest.MonkeyPatch.context() as patch,
        chromium.start(Path("profile").resolve(), patch) as driver,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def find(selector):
            WebDriverWait(driver, 60).until_not(
                lambda _: driver.find_elements("class name", "busy")
            )
            return WebDriverWait(driver, 60).until(
                element_to_be_clickable(("css selector", selector))
            )

        size = {"width": 440, "height": 420, "deviceScaleFactor": 1.5, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        driver.get(server.url)
        find("#code").send_keys("m3\n")
        find("#new").click()
        onward = find("#slider + button")
        shots = [driver.get_screenshot_as_png()]
        onward.click()
        find("#play").click()
        find("#save")
        find("#answer").send_keys("what the listener heard")
        shots.append(driver.get_screenshot_as_png())
        server.shutdown()
    return Image.fromarray(np.hstack([Image.open(BytesIO(shot)) for shot in shots]))


def studies(corpus):
    """As docs/window-duration.md and docs/separability.md describe them."""
    speech, noise = corpus / "speech", corpus / "noise"
    noises = [noise / "train/icra1_like", noise / "train/icra5_like", "modulated-pink"]
    unmask.window_duration_study(
        speech / "train",
        "window-duration",
        test_speech=speech / "test",
        noises=[*noises, noise / "test/crackling"],
    )
    unmask.separability_study(
        corpus / "long-female.txt", "separability", babble_from=speech / "train"
    )
    sources = {
        "window-duration-modulation": "window-duration/figure-1",
        "window-duration-windows": "window-duration/figure-2",
        "window-duration-sentences": "window-duration/figure-3",
        "window-duration-time-constants": "window-duration/time-constants",
        "separability-controls": "separability/controls",
        "separability-maps": "separability/figure-3",
        "separability-errors": "separability/errors",
    }
    return {name: Image.open(f"{source}.png") for name, source in sources.items()}


def demo_pictures():
    sentence = material.sentences("test")[0].samples
    noise = material.noise().second_half()
    noisy = unmask.mix(sentence, noise, RATE_HZ, material.SNR_DB, seed=1).noisy
    both = {"Before": noisy, "After": unmask.enhance(noisy, RATE_HZ)}
    return {
        "before-after": spectrograms(both, rows=1),
        "cleaning": spectrograms(both | {"Removed": noisy - both["After"]}, rows=3),
        "live": live(noisy),
        "research": research(),
        "listening-page": listening_page(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/figures")
    parser.add_argument(
        "--studies", type=Path, metavar="SHARED", help="also run the studies, on the reference data"
    )
    options = parser.parse_args()
    output, shared = options.output.resolve(), options.studies and options.studies.resolve()
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        pictures = demo_pictures() | (studies(shared / "corpus") if shared else {})
        for name, picture in pictures.items():
            # A palette makes the file a third of the size.
            small = picture.convert("RGB").quantize(
                256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
            )
            small.save(output / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
