"""The names of the generated noises. The command line reads them without loading NumPy."""

from enum import StrEnum


class NoiseKind(StrEnum):
    SPEECH_SHAPED = "speech-shaped"
    SPEECH_MODULATED = "speech-modulated"
    MODULATED_PINK = "modulated-pink"
    BABBLE = "babble"
    CRACKLING = "crackling"


LABELS = {
    NoiseKind.SPEECH_SHAPED: "ICRA-1-like (imitation)",
    NoiseKind.SPEECH_MODULATED: "ICRA-5-like (imitation)",
    NoiseKind.MODULATED_PINK: "modulated pink (imitation)",
    NoiseKind.BABBLE: "babble (imitation)",
    NoiseKind.CRACKLING: "crackling (imitation)",
}
"""What results and figures call each kind, so that none is taken for a standard recording."""
