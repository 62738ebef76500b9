"""Every registered stage keeps the contract, and the checks catch stages that do not."""

from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import unmask
from unmask import Framewise, Model, Spectrum, Stft, UnmaskError
from unmask.models.registry import STAGES
from unmask.stages import Chain, Each, WithContext

NAMES = ["general", "live", "logmmse", "may2015", "gmm", "multiscale", "dbn", "local-snr"]


@pytest.fixture(scope="module")
def examples(models, speech_folder, noise_file):
    paper = unmask.load_model(Path(__file__).parents[1] / "data/may2015.unmask")
    options = {"sentences": 1, "components": 1, "steps": 3}
    return {name: unmask.load_model(name) for name in NAMES[:3]} | {
        "may2015": paper,
        "gmm": replace(paper, estimator=paper.estimator.gmm),
        "multiscale": unmask.train("multiscale", speech_folder, noise_file, **options),
        **models,
    }


def classes_in(value):
    if isinstance(value, tuple):
        return {kind for item in value for kind in classes_in(item)}
    if not is_dataclass(value):
        return set()
    return {type(value)} | classes_in(tuple(getattr(value, one.name) for one in fields(value)))


def test_the_examples_hold_every_stage_of_the_package(examples):
    own = {kind for kind in STAGES.values() if kind.__module__.startswith("unmask.")}
    assert own - classes_in(tuple(examples.values())) == set()


@pytest.mark.parametrize(
    ("name", "rate_hz"),
    [*((name, 16000) for name in NAMES), ("live", 8000), ("live", 44100), ("logmmse", 48000)],
)
def test_it_keeps_the_contract(examples, name, rate_hz):
    unmask.check_model(examples[name], rate_hz)


@dataclass(frozen=True)
class Estimating:
    start: object
    binary: bool = False


@dataclass(frozen=True)
class Analysing(Spectrum):
    then: object = None
    start_with = None

    def start(self, rate_hz):
        return Chain(super().start(rate_hz), self.then())


@dataclass(frozen=True)
class Doubled(Spectrum):
    def start(self, rate_hz):
        return Chain(super().start(rate_hz), Each(lambda bins: 2 * bins))


@dataclass(frozen=True)
class Misplaced(Stft):
    def grid(self, rate_hz):
        return replace(super().grid(rate_hz), start_s=0.1)


@dataclass(frozen=True)
class Hasty(Stft):
    def lookahead(self, rate_hz):
        return 300


def ahead():
    return WithContext(lambda wide: (wide[:, 2:] + wide[:, :-2]) / 2, future=2)


def in_place(bins):
    bins *= 2
    return bins


SHARED = WithContext(lambda wide: np.abs(np.diff(wide)), past=1)
SAME = Framewise(lambda bins: bins / (bins + 0.001))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"estimator": Framewise(lambda bins: bins / (bins.max() + 1e-9))}, "cut into blocks"),
        ({"estimator": Framewise(lambda bins: bins / bins.max(axis=0))}, "for digital silence"),
        ({"estimator": Framewise(lambda bins: bins[:20])}, r"shaped \(20, \d+\), not \(257"),
        ({"estimator": Framewise(in_place)}, "changes its input"),
        ({"estimator": Estimating(lambda: SHARED)}, "share state"),
        ({"estimator": Estimating(ahead)}, "holds back 2 frame.*lookahead_frames is 0"),
        ({"estimator": Estimating(SAME.start, binary=True)}, "declares a binary mask"),
        ({"estimator": Estimating(lambda: Each(lambda b: b + 0 * b.max()))}, "Estimating fails on"),
        ({"features": Analysing(then=lambda: Each(np.flipud))}, "Analysing.*tone of 1000 Hz"),
        ({"features": Analysing(then=ahead)}, "Analysing or Stft.*lags by"),
        ({"features": Doubled()}, "start_with differs"),
        ({"synthesis": Hasty()}, "Hasty.*but 300 are declared"),
        ({"features": Spectrum(Misplaced()), "synthesis": Misplaced()}, "shows, by its grid|about"),
    ],
)
def test_a_breach_is_named(stages, message):
    model = Model(**{"features": Spectrum(), "estimator": SAME, "synthesis": Stft()} | stages)
    with pytest.raises(UnmaskError, match=message):
        unmask.check_model(model)


@pytest.mark.parametrize("window_ms", [4, 256])
def test_paper_as_extreme_windows_keep_it(window_ms):
    level = Framewise(lambda ams: ams[:, 0] / (1 + ams[:, 0]))
    synthesis = unmask.GammatoneSynthesis(window_ms=window_ms)
    unmask.check_model(Model(unmask.LogAms(window_ms=window_ms), level, synthesis))
