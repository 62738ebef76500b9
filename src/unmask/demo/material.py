"""The demo's sentences, its noise, and the small GMM-SVM that has learned that noise."""

from pathlib import Path

from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.corpus.generated import modulated_pink
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.models.model import Model

RATE_HZ = 16_000
SNR_DB = 0
SPEECH = Path(__file__).parent / "speech"
# Training takes seconds that a first run cannot spare, so the result ships.
GMM_SVM = Path(__file__).parent / "gmm-svm.unmask"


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


def train_gmm_svm() -> Model:
    """Make the model in `GMM_SVM`: the paper's system, cut down to suit 40 sentences."""
    from unmask.training import may2015

    settings = may2015.Settings(components=4, svm_sentences=4, validation_sentences=3)
    return may2015.fit(sentences("train"), noise().first_half(), settings)
