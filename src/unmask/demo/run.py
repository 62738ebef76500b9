"""Cleaning the demo's sentences, and leaving sounds, scores and a page in a folder."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np
from matplotlib.axes import Axes

from unmask import plot
from unmask.audio.writing import write
from unmask.core.output_folder import output_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, mix
from unmask.demo import PAGE, material
from unmask.demo.material import RATE_HZ, SNR_DB
from unmask.estimators.svm import GmmSvm
from unmask.features.log_ams import ams
from unmask.masks.ideal import ideal_binary_mask
from unmask.metrics.classification import hit_fa
from unmask.metrics.distortion import si_sdr
from unmask.metrics.intelligibility import StoiReference
from unmask.models.arrays import apply_mask, enhance, estimate_mask
from unmask.models.file import load_model
from unmask.models.model import Model
from unmask.reports.figures import card
from unmask.reports.pages import write_page
from unmask.stages import TimeFrequency

SCORES = "scores.csv"
MARKER = ".unmask-demo"  # Version 0.1.0 left it in its folder.
# Each way to hear a sentence, by the name of its file.
SOUNDS = {
    "noisy": "Noisy",
    "general": "Cleaned by the default model",
    "cleaned": "Cleaned by the GMM-SVM",
    "ideal": "Under the ideal binary mask",
    "speech": "Speech alone",
}
Scores = dict[str, float]


@dataclass(frozen=True)
class Example:
    """One mixture, each of its `SOUNDS`, and the masks behind two of them."""

    mixture: Mixture
    sounds: dict[str, Array]
    estimated: TimeFrequency
    ideal: TimeFrequency


def run_demo(
    folder: Path, *, overwrite: bool = False, progress: Progress = silent
) -> dict[str, Scores]:
    """Write the demo into `folder`, and return the mean scores of each sound, by its name."""
    overwrite = overwrite or (folder / MARKER).exists()
    with output_folder(
        folder, "demo", [SCORES, PAGE], overwrite=overwrite, key="demo", unrecorded=_earlier_demo
    ) as output:
        return _write_demo(output.stage, progress)


def _earlier_demo(folder: Path) -> list[str]:
    sounds = (f"[0-9]-{key}.wav" for key in SOUNDS)
    return [path.name for name in (PAGE, SCORES, MARKER, *sounds) for path in folder.glob(name)]


def _write_demo(folder: Path, progress: Progress) -> dict[str, Scores]:
    noise, sentences = material.noise(), material.sentences("test")
    gmm_svm = load_model(material.GMM_SVM)
    examples, rows = [], []
    scores: dict[str, list[Scores]] = {}
    for number, sentence in enumerate(progress(sentences, "Cleaning", len(sentences)), 1):
        mixture = mix(sentence.samples, noise.second_half(), RATE_HZ, SNR_DB, seed=number)
        examples.append(example := _example(mixture, gmm_svm))
        # One gain for all the sounds keeps them comparable, and below full scale.
        gain = 0.7 / max(np.abs(audio).max() for audio in example.sounds.values())
        for key, audio in example.sounds.items():
            write(folder / f"{number}-{key}.wav", gain * audio, RATE_HZ)
        for key, scored in _scores(example).items():
            rows.append({"file": f"{number}-{key}.wav", "sound": SOUNDS[key], **scored})
            scores.setdefault(SOUNDS[key], []).append(scored)
    means = {
        name: {measure: fmean(one[measure] for one in each) for measure in each[0]}
        for name, each in scores.items()
    }
    write_csv(folder / SCORES, rows)
    write_page(
        folder / PAGE,
        "demo.html",
        sentence=sentences[0].name,
        sounds={key: (folder / f"1-{key}.wav").read_bytes() for key in SOUNDS},
        pictures=_pictures(examples[0], gmm_svm),
        means=means,
        noise=noise.name,
        snr_db=SNR_DB,
        sentences=len(sentences),
    )
    return means


def _example(mixture: Mixture, gmm_svm: Model) -> Example:
    noisy, units = mixture.noisy, gmm_svm.synthesis
    estimated = estimate_mask(noisy, RATE_HZ, gmm_svm)
    ideal = ideal_binary_mask(mixture.speech, mixture.noise, RATE_HZ, units, gmm_svm.criterion_db)
    sounds = {
        "noisy": noisy,
        "general": enhance(noisy, RATE_HZ),
        "cleaned": apply_mask(noisy, RATE_HZ, estimated),
        "ideal": apply_mask(noisy, RATE_HZ, ideal, floor=gmm_svm.floor),
        "speech": mixture.speech,
    }
    return Example(mixture, sounds, estimated, ideal)


def _scores(example: Example) -> dict[str, Scores]:
    heard = {key: audio[example.mixture.extent] for key, audio in example.sounds.items()}
    speech = heard.pop("speech")
    reference = StoiReference(speech, RATE_HZ)
    scores = {}
    for key, audio in heard.items():
        stoi, estoi = reference.both(audio)
        scores[key] = {"stoi": stoi, "estoi": estoi, "si_sdr_db": si_sdr(speech, audio)}
    scores["cleaned"]["hit_fa"] = hit_fa(example.ideal.values, example.estimated.values).hit_fa
    return scores


def _pictures(example: Example, gmm_svm: Model) -> dict[str, bytes]:
    mixture, noisy = example.mixture, example.mixture.noisy
    probability = cast(GmmSvm, gmm_svm.estimator).gmm.speech_probability(ams(noisy, RATE_HZ))
    return {
        "noisy": card(plot.cochleagram, noisy, RATE_HZ),
        "general": card(plot.cochleagram, example.sounds["general"], RATE_HZ, reference=noisy),
        "speech": card(plot.cochleagram, mixture.speech, RATE_HZ, reference=noisy),
        "speech_ams": card(plot.ams, mixture.speech[mixture.extent], RATE_HZ),
        "noise_ams": card(plot.ams, mixture.noise, RATE_HZ),
        "probability": card(_draw_probability, TimeFrequency(probability, example.estimated.grid)),
        "estimated": card(plot.mask, example.estimated),
        "ideal": card(plot.mask, example.ideal),
    }


def _draw_probability(probability: TimeFrequency, ax: Axes) -> Axes:
    colour_bar = plot.mask(probability, ax=ax).figure.axes[-1]
    colour_bar.set_ylabel("Probability of speech")
    return ax
