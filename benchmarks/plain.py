"""The system of May, Bentsen and Dau (2015) in plain SciPy and scikit-learn, at 16 kHz.

Its front end also runs at higher rates.

It is the baseline of the speed ratios and a reference for tests, so it imports nothing from
`unmask`. It is written as a careful user of those libraries would write it: filters are designed
once, and every loop over samples or frames runs inside a library. Filters work at the precision of
their input: float32 in the benchmarks, float64 where accuracy matters.
"""

import warnings
from dataclasses import dataclass
from functools import cache
from itertools import cycle, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

RATE_HZ = 16000
ERB_CORNER_HZ = 24.7 * 9.265
CENTRES_HZ = (80 + ERB_CORNER_HZ) * np.exp(np.arange(31) / 9.265) - ERB_CORNER_HZ
TAIL = RATE_HZ // 10
NEIGHBOUR_BANDS = 4
KMEANS_VECTORS = 8192


@cache
def gammatone_filters(rate_hz=RATE_HZ):
    """Twice the real part of four complex one-pole stages, as four real biquads: (31, 4, 6)."""
    radius = np.exp(-2 * np.pi * 1.018 * (24.7 + 0.108 * CENTRES_HZ) / rate_hz)[:, None]
    pole = radius * np.exp(2j * np.pi * CENTRES_HZ[:, None] / rate_hz)
    fourth_roots_of_minus_one = np.exp(1j * np.pi * np.array([1, 3, 5, 7]) / 4)
    zeros = (pole - fourth_roots_of_minus_one * pole.conj()) / (1 - fourth_roots_of_minus_one)
    gain = 2**0.25 * (1 - radius)
    columns = gain, -gain * zeros.real, 0, 1, -2 * pole.real, radius**2
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@cache
def envelope_filter(rate_hz):
    return signal.butter(2, 1000, fs=rate_hz, output="sos")


@cache
def modulation_filters(window_ms, rate_hz=RATE_HZ):
    """A first-order low-pass, then octave-spaced band-passes with Q = 1 up to 1024 Hz."""
    low_hz = 1024 / window_ms
    centres_hz = low_hz * 2 ** np.arange(1, round(np.log2(window_ms)) + 1)
    edges = np.sqrt(1.25) + np.array([-0.5, 0.5])
    return [signal.butter(1, low_hz, fs=rate_hz, output="sos")] + [
        signal.butter(1, hz * edges, "bandpass", fs=rate_hz, output="sos") for hz in centres_hz
    ]


@cache
def equaliser():
    """A linear-phase filter that undoes the ripple of the bank, run forwards and backwards."""
    hz = np.linspace(0, RATE_HZ / 2, 2049)
    power = sum(abs(signal.sosfreqz(sos, hz, fs=RATE_HZ)[1]) ** 2 for sos in gammatone_filters())
    return signal.firwin2(2049, hz, 1 / np.maximum(power, 0.5), fs=RATE_HZ, window="boxcar")


def filtered(sos, x):
    return signal.sosfilt(sos.astype(x.dtype), x)


def gammatone(x, rate_hz=RATE_HZ):
    """(samples,) to (bands, samples)."""
    return np.stack([filtered(sos, x) for sos in gammatone_filters(rate_hz)])


def envelopes(subbands, rate_hz=RATE_HZ):
    return filtered(envelope_filter(rate_hz), np.maximum(subbands, 0))


def window_and_hop(window_ms, rate_hz=RATE_HZ):
    window = round(window_ms * rate_hz / 1000)
    return window, window // 4


def frame_power(x, window_ms, rate_hz=RATE_HZ):
    """The mean square of each frame: (..., samples) to (..., frames)."""
    window, hop = window_and_hop(window_ms, rate_hz)
    frames = sliding_window_view(x, window, axis=-1)[..., ::hop, :]
    return np.einsum("...i,...i->...", frames, frames) / window


def ams(x, window_ms=32, rate_hz=RATE_HZ):
    """(samples,) to (bands, modulation filters, frames), normalised and uncompressed."""
    return subband_ams(gammatone(x, rate_hz), window_ms, rate_hz)


def subband_ams(subbands, window_ms, rate_hz=RATE_HZ):
    envelope = envelopes(subbands, rate_hz)
    least = 1e-4 * np.abs(envelope).mean(axis=-1) + 1e-20
    envelope /= np.maximum(np.median(envelope, axis=-1), least)[:, None]
    power = [
        frame_power(filtered(sos, envelope), window_ms, rate_hz)
        for sos in modulation_filters(window_ms, rate_hz)
    ]
    return np.sqrt(np.stack(power, axis=1))


def ideal_binary_mask(speech, noise, window_ms=32, criterion_db=-5):
    """(bands, frames): true where the local SNR exceeds the criterion."""
    speech_power, noise_power = (frame_power(gammatone(x), window_ms) for x in (speech, noise))
    return speech_power > 10 ** (criterion_db / 10) * noise_power


def sample_gains(mask, length, window_ms):
    """Overlap-add a Hann window for each frame, and hold the ends: (bands, length)."""
    window, hop = window_and_hop(window_ms)
    hann = signal.get_window("hann", window).astype(mask.dtype)[1:]  # Its first value is zero.
    weighted = signal.upfirdn(hann, mask, up=hop)
    gains = weighted / signal.upfirdn(hann, np.ones_like(mask[0]), up=hop)
    return np.pad(gains, ((0, 0), (1, length - 1 - gains.shape[-1])), "edge")


def synthesise(x, mask, window_ms=32, floor=0.1, equalise=True):
    """Apply a mask, (bands, frames), to (samples,)."""
    return subband_synthesis(gammatone(np.pad(x, (0, TAIL))), mask, window_ms, floor, equalise)


def subband_synthesis(subbands, mask, window_ms, floor, equalise):
    """Weight subbands that run `TAIL` samples past the input, align their phases, and sum."""
    floored = np.maximum(mask, floor).astype(subbands.dtype)
    backwards = (subbands * sample_gains(floored, subbands.shape[-1], window_ms))[:, ::-1]
    y = sum(map(filtered, gammatone_filters(), backwards))[::-1]
    if equalise:
        y = signal.oaconvolve(y, equaliser().astype(y.dtype), "same")
    return y[:-TAIL]


@dataclass
class BandGmms:
    """One band's first layer: the probability of speech, from that band's features."""

    mean: np.ndarray
    deviation: np.ndarray
    noise: GaussianMixture
    speech: GaussianMixture
    prior_log_odds: float

    def posterior(self, features):
        scaled = (features - self.mean) / self.deviation
        log_ratio = self.speech.score_samples(scaled) - self.noise.score_samples(scaled)
        return expit(log_ratio + self.prior_log_odds)


@dataclass
class Model:
    window_ms: float
    gmms: list[BandGmms]
    svms: list[LinearSVC]
    thresholds: list[float]


def log_features(subbands, window_ms):
    """(bands, frames, modulation filters)."""
    return np.log(subband_ams(subbands, window_ms) + 1e-6).transpose(0, 2, 1)


def svm_inputs(gmms, features):
    """The posteriors in a plus shape around each unit: (bands, frames, 11)."""
    posteriors = np.stack([band.posterior(x) for band, x in zip(gmms, features, strict=True)])
    across = np.pad(posteriors, ((NEIGHBOUR_BANDS, NEIGHBOUR_BANDS), (0, 0)))
    along = np.pad(posteriors, ((0, 0), (1, 1)), "edge")
    return np.concatenate(
        [
            sliding_window_view(across, 2 * NEIGHBOUR_BANDS + 1, axis=0),
            sliding_window_view(along, 3, axis=1)[..., ::2],
        ],
        axis=-1,
    )


def estimate_mask(subbands, model):
    """(bands, frames), from the subbands of the noisy signal."""
    inputs = svm_inputs(model.gmms, log_features(subbands, model.window_ms))
    scores = [svm.decision_function(x) for svm, x in zip(model.svms, inputs, strict=True)]
    return np.stack(scores) >= np.array(model.thresholds)[:, None]


def enhance(x, model, floor=0.1):
    subbands = gammatone(np.pad(x, (0, TAIL)))
    mask = estimate_mask(subbands[:, : len(x)], model)
    return subband_synthesis(subbands, mask, model.window_ms, floor, equalise=True)


def mix(speech, noise, snr_db, rng, margin=RATE_HZ // 4):
    """The two stems, with the SNR set over the extent of the speech."""
    length = len(speech) + 2 * margin
    segment = noise[rng.integers(len(noise) - length + 1) :][:length]
    gain = np.linalg.norm(speech) / np.linalg.norm(segment[margin:-margin]) / 10 ** (snr_db / 20)
    return np.pad(speech, margin), segment * gain


def fit_gmm(vectors, components, iterations, vectors_per_parameter, rng):
    """Start from k-means on a sample, then run EM on all of (vectors, dimensions)."""
    count, dimensions = vectors.shape
    parameters = (dimensions + 1) * (dimensions + 2) // 2
    supported = int(np.clip(count // (vectors_per_parameter * parameters), 1, components))
    gmm = GaussianMixture(supported, tol=0, reg_covar=1e-4, warm_start=True, random_state=0)
    sample = rng.choice(vectors, min(count, KMEANS_VECTORS), replace=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return gmm.set_params(max_iter=0).fit(sample).set_params(max_iter=iterations).fit(vectors)


def fit_band(features, labels, *settings):
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    scaled = (features - mean) / deviation
    noise, speech = (fit_gmm(scaled[members], *settings) for members in (~labels, labels))
    return BandGmms(mean, deviation, noise, speech, float(np.log(labels.sum() / (~labels).sum())))


def best_threshold(scores, labels, all_labels):
    """For the highest HIT - FA over the units of all bands."""
    false_alarms, hits, thresholds = roc_curve(labels, scores)
    share = labels.mean() / all_labels.mean(), (~labels).mean() / (~all_labels).mean()
    return thresholds[np.argmax(share[0] * hits - share[1] * false_alarms)]


def train(
    gmm_sentences,
    svm_sentences,
    validation_sentences,
    noise,
    snrs_db=(-5, 0, 5),
    window_ms=32,
    criterion_db=-5,
    components=16,
    iterations=25,
    vectors_per_parameter=10,
    seed=0,
):
    """Fit the GMMs, the SVMs and the thresholds, each to its own list of (samples,).

    A sentence for the GMMs is mixed at one SNR, in turn, and the others at every SNR.
    """
    rng = np.random.default_rng(seed)

    def examples(conditions):
        stems = [mix(speech, noise, snr_db, rng) for speech, snr_db in conditions]
        features = [log_features(gammatone(sum(pair)), window_ms) for pair in stems]
        labels = [ideal_binary_mask(*pair, window_ms, criterion_db) for pair in stems]
        return features, np.concatenate(labels, axis=1)

    def second_layer_examples(sentences):
        features, labels = examples(product(sentences, snrs_db))
        inputs = np.concatenate([svm_inputs(gmms, x) for x in features], axis=1)
        return zip(inputs, labels, strict=True)

    features, labels = examples(zip(gmm_sentences, cycle(snrs_db)))
    bands = zip(np.concatenate(features, axis=1), labels, strict=True)
    gmms = [fit_band(x, y, components, iterations, vectors_per_parameter, rng) for x, y in bands]
    svms = [
        LinearSVC(class_weight="balanced", dual=False, tol=1e-3).fit(x, y)
        for x, y in second_layer_examples(svm_sentences)
    ]
    validation = list(second_layer_examples(validation_sentences))
    all_labels = np.array([y for _, y in validation])
    thresholds = [
        best_threshold(svm.decision_function(x), y, all_labels)
        for svm, (x, y) in zip(svms, validation, strict=True)
    ]
    return Model(window_ms, gmms, svms, thresholds)
