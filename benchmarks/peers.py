"""The open noise reducers that can be installed, as functions of one channel and its rate."""

import numpy as np
from scipy import signal


def rnnoise_frames(x, rate_hz):
    from pyrnnoise import RNNoise

    samples = (x[None] * 16000 / np.abs(x).max()).astype(np.int16)
    return [frame[0] for _, frame in RNNoise(rate_hz).denoise_chunk(samples, partial=True)]


def rnnoise(x, rate_hz):
    """With its delay removed."""
    reach = rate_hz // 20
    y = np.concatenate(rnnoise_frames(np.pad(x, (0, 2 * reach)), rate_hz)).astype(np.float32)
    lag = signal.correlate(y[: len(x) + reach], x, "valid").argmax()
    return y[lag : lag + len(x)] * (np.abs(x).max() / 16000)


def noisereduce(x, rate_hz):
    from noisereduce import reduce_noise

    return reduce_noise(x, rate_hz)


PEERS = {"rnnoise": rnnoise, "noisereduce": noisereduce}
