"""Cleaning the demo's sentences, and leaving sounds, scores and a page in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from unmask import plot
from unmask.audio.writing import write
from unmask.core.output_folder import output_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, mix
from unmask.demo import material
from unmask.demo.material import RATE_HZ, SNR_DB, Shown
from unmask.masks.ideal import ideal_binary_mask
from unmask.metrics.classification import hit_fa
from unmask.metrics.distortion import si_sdr
from unmask.metrics.intelligibility import estoi, stoi
from unmask.models.arrays import apply_mask, enhance, estimate_mask
from unmask.models.model import Model
from unmask.reports import figures
from unmask.reports.pages import write_page
from unmask.stages import TimeFrequency

PAGE, SCORES = "index.html", "scores.csv"
MARKER = ".unmask-demo"  # Version 0.1.0 left it in its folder.
SOUNDS = ("noisy", "speech", "cleaned", "general", "ideal")
PICTURED_SENTENCES = 2
Scores = dict[str, float]


@dataclass(frozen=True)
class Version:
    """One way to hear a sentence. `scores` is empty for the clean speech."""

    key: str
    name: str
    about: str
    audio: Array
    scores: Scores
    mask: TimeFrequency | None = None


def run_demo(
    folder: Path, *, overwrite: bool = False, progress: Progress = silent
) -> dict[str, Scores]:
    """Write the demo into `folder`, and return the mean scores of each version, by its name."""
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
    models = material.models(noise, progress)
    examples, rows = [], []
    scores: dict[str, list[Scores]] = {}
    for number, sentence in enumerate(progress(sentences, "Cleaning", len(sentences)), 1):
        mixture = mix(sentence.samples, noise.second_half(), RATE_HZ, SNR_DB, seed=number)
        versions = _versions(mixture, models)
        paths = [folder / f"{number}-{version.key}.wav" for version in versions]
        # One gain for all versions keeps them comparable, and below full scale.
        gain = 0.7 / max(np.abs(version.audio).max() for version in versions)
        for version, path in zip(versions, paths, strict=True):
            write(path, gain * version.audio, RATE_HZ)
            if version.scores:
                rows.append({"file": path.name, "sound": version.name, **version.scores})
                scores.setdefault(version.name, []).append(version.scores)
        if number <= PICTURED_SENTENCES:
            examples.append((sentence.name, _cards(versions, paths)))
    means = {
        name: {measure: fmean(one[measure] for one in each) for measure in each[0]}
        for name, each in scores.items()
    }
    write_csv(folder / SCORES, rows)
    setting = {"noise": noise.name, "snr_db": SNR_DB, "sentences": len(sentences)}
    write_page(folder / PAGE, "demo.html", examples=examples, means=means, **setting)
    return means


def _versions(mixture: Mixture, models: Sequence[Shown]) -> list[Version]:
    noisy = mixture.noisy

    def ideal_for(model: Model) -> TimeFrequency:
        stems = mixture.speech, mixture.noise
        return ideal_binary_mask(*stems, RATE_HZ, model.synthesis, model.criterion_db)

    def scored(audio: Array) -> Scores:
        pair = mixture.speech[mixture.extent], audio[mixture.extent]
        return {
            "stoi": stoi(*pair, RATE_HZ),
            "estoi": estoi(*pair, RATE_HZ),
            "si_sdr_db": si_sdr(*pair),
        }

    versions = [
        Version("noisy", "Noisy", "What the microphone would hear.", noisy, scored(noisy)),
        Version("speech", "Speech alone", "Before the noise was added.", mixture.speech, {}),
    ]
    for shown in models:
        mask = estimate_mask(noisy, RATE_HZ, shown.model)
        audio = enhance(noisy, RATE_HZ, model=shown.model)
        agreement = hit_fa(ideal_for(shown.model).values, mask.values > 0.5).hit_fa
        scores = scored(audio) | {"hit_fa": agreement}
        versions.append(Version(shown.key, shown.name, shown.about, audio, scores, mask))
    first = models[0].model
    ideal = ideal_for(first)
    audio = apply_mask(noisy, RATE_HZ, ideal, first.synthesis, first.floor)
    about = (
        "Made from the speech and the noise separately, which no real recording offers. "
        "This is the mask that an estimate aims for."
    )
    return [*versions, Version("ideal", "Ideal binary mask", about, audio, scored(audio), ideal)]


def _cards(versions: Sequence[Version], paths: Sequence[Path]) -> list[dict[str, object]]:
    noisy = versions[0].audio
    return [
        {
            "version": version,
            "sound": path.read_bytes(),
            "cochleagram": figures.card(plot.cochleagram, version.audio, RATE_HZ, reference=noisy),
            "mask": version.mask is not None and figures.card(plot.mask, version.mask),
        }
        for version, path in zip(versions, paths, strict=True)
    ]
