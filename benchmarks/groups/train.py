"""Training a GMM-SVM at 32 ms on decoded sentences, against the same steps in plain libraries."""

from functools import partial

from benchmarks import plain
from benchmarks.material import noise, sentences
from benchmarks.timing import Case
from unmask.training import may2015


def cases(full):
    yield _case(for_gmms=4, for_each_later_set=1, each_s=0.5, slow=False)  # It warms up the rest.
    yield _case(for_gmms=13, for_each_later_set=1, each_s=4, slow=True)
    if full:
        yield _case(for_gmms=120, for_each_later_set=10, each_s=4, slow=True)


def _case(for_gmms, for_each_later_set, each_s, slow):
    drawn = sentences(for_gmms + 2 * for_each_later_set, each_s)
    settings = may2015.Settings(
        svm_sentences=for_each_later_set, validation_sentences=for_each_later_set
    )
    samples = [sentence.samples for sentence in drawn]
    sets = samples[:for_gmms], samples[for_gmms:-for_each_later_set], samples[-for_each_later_set:]
    ours = partial(may2015.fit, drawn, noise(), settings)
    peer = partial(plain.train, *sets, noise().recordings[0])
    return Case("train", len(drawn) * each_s, ours, "SciPy, sklearn", peer, 5, slow)
