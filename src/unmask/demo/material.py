"""The demo's sentences, its noise, and the models that it shows."""

from dataclasses import dataclass
from pathlib import Path

from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.core.progress import Progress
from unmask.corpus.generated import modulated_pink
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.models.file import load_model
from unmask.models.model import Model
from unmask.training import may2015

RATE_HZ = 16_000
SNR_DB = 0
SPEECH = Path(__file__).parent / "speech"
SETTINGS = may2015.Settings(components=4, svm_sentences=4, validation_sentences=3)


@dataclass(frozen=True)
class Shown:
    """A model as the page presents it. `key` names its files."""

    key: str
    name: str
    about: str
    model: Model


def sentences(split: str) -> list[Sentence]:
    """The "train" or "test" sentences, each named by its text."""
    files = map(AudioFile, find_audio(SPEECH / split))
    return [
        Sentence(read_mono(file.path, RATE_HZ), file.tags["title"], file.tags["artist"])
        for file in files
    ]


def noise() -> Noise:
    """Its first half is for training, and its second for testing."""
    return Noise("pink noise that pulses 8 times a second", (modulated_pink(60, RATE_HZ),), RATE_HZ)


def models(masker: Noise, progress: Progress) -> list[Shown]:
    """The models to compare. The first sets the units of the pictures and of the ideal mask."""
    training = sentences("train")
    trained = may2015.fit(training, masker.first_half(), SETTINGS, progress=progress)
    about = (
        "Estimated from the noisy sound alone, by a small version of the system of May, Bentsen "
        f"and Dau (2015), trained just now on {len(training)} sentences."
    )
    shipped = "Estimated from the noisy sound alone, by the default model, which needs no training."
    return [
        Shown("cleaned", "Cleaned by a GMM-SVM", about, trained),
        Shown("general", "Cleaned by the general model", shipped, load_model("general")),
    ]
