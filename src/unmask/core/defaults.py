"""Choices and defaults that the library and the command share. Reading them loads no NumPy."""

from enum import StrEnum


class Half(StrEnum):
    """A part of each noise recording. Models are trained on the first."""

    FIRST = "first"
    SECOND = "second"
    BOTH = "both"


class Link(StrEnum):
    """Whether channels share a mask. With `auto`, they do if they hear the same speech."""

    AUTO = "auto"
    ON = "on"
    OFF = "off"


class MaskKind(StrEnum):
    BINARY = "binary"
    RATIO = "ratio"


class FeatureKind(StrEnum):
    LINEAR = "linear"
    LOG = "log"


class SampleFormat(StrEnum):
    S16LE = "s16le"
    S32LE = "s32le"
    F32LE = "f32le"


# Mixtures
SNR_DB = 0.0
MARGIN_S = 0.25
TEST_HALF = Half.SECOND

# Evaluations
TEST_RATE_HZ = 16_000
TEST_SENTENCES = 60
TEST_SNRS_DB = (-5.0, 0.0, 5.0)

# The units and masks of May, Bentsen and Dau (2015)
WINDOW_MS = 32
CRITERION_DB = -5.0
FLOOR = 0.1

# Generated noises
BABBLE_TALKERS = 8
MODULATION_HZ = 8.0
MODULATION_DEPTH = 1.0
