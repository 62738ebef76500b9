"""Cleaning an array with a GMM-SVM at 32 ms, against the same steps in plain libraries."""

from functools import partial

import unmask
from benchmarks import plain
from benchmarks.material import DURATIONS_S, RATE_HZ, mixture, noise, sentences
from benchmarks.timing import Case
from unmask.training import may2015


def cases(full):
    # A model's cost depends on its size alone, so both are barely trained but of full size:
    # each evaluates 16 components a class in every band.
    few = sentences(8)
    model = may2015.fit(few, noise(), may2015.Settings(svm_sentences=1, validation_sentences=1))
    samples = [sentence.samples for sentence in few]
    sets = samples[:-2], samples[-2:-1], samples[-1:]
    peer = plain.train(*sets, noise().recordings[0], iterations=1, vectors_per_parameter=0.1)
    assert {gmm.n_components for band in peer.gmms for gmm in (band.noise, band.speech)} == {16}
    for duration_s in DURATIONS_S:
        x = mixture(duration_s).noisy
        ours = partial(unmask.enhance, x, RATE_HZ, model=model)
        yield Case(
            "enhance", duration_s, ours, "SciPy, sklearn", partial(plain.enhance, x, peer), 10
        )
