"""Refusing a masker that would make a study's numbers wrong."""

from collections.abc import Sequence

from unmask.core.errors import UnmaskError
from unmask.corpus.bandwidth import content_rate_hz
from unmask.corpus.likeness import NoiseSearch
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence

MOST_SOUGHT = 100


def check_bandwidth(noise: Noise, sentences: Sequence[Sentence], remedy: str) -> None:
    """Bands that hold only speech, or only noise, are labelled right without any skill."""
    sounds = {
        f"the noise {noise.name}": noise.recordings,
        "the speech": [sentence.samples for sentence in sentences],
    }
    for name, recordings in sounds.items():
        held_hz = max(content_rate_hz(one, noise.rate_hz) for one in recordings)
        if held_hz < noise.rate_hz:
            raise UnmaskError(
                f"{name} has no sound above {held_hz // 2} Hz, but the study's bands reach "
                f"{noise.rate_hz // 2} Hz, so its scores would mislead; {remedy}"
            )


def check_voices(noise: Noise, sentences: Sequence[Sentence]) -> None:
    """Look for the sentences' own waveforms in a recording that does not list its talkers."""
    search = NoiseSearch(noise)
    for sentence in sentences[:: -(-len(sentences) // MOST_SOUGHT)]:
        if search.holds(sentence.samples, noise.rate_hz):
            raise UnmaskError(
                f"the noise {noise.name} holds the target sentence {sentence.name}; "
                "give a masker that is made from other talkers"
            )
