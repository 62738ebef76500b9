"""RMS levels in dB re full scale."""

import numpy as np


def level_db(x):
    return 10 * np.log10(np.mean(np.square(x, dtype=float)) + 1e-30)


def at_level(x, decibels):
    return (x * 10 ** ((decibels - level_db(x)) / 20)).astype(np.float32)
