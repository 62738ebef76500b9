"""The paper's claims, and questions that go beyond it, as comparisons of the results."""

from collections.abc import Iterator, Mapping
from itertools import pairwise, product

import numpy as np

from unmask.core.types import Array
from unmask.filterbanks.framing import WINDOWS_MS
from unmask.reports.study import Claim, Verdict
from unmask.studies.verdicts import Comparison, UntestableError, judge
from unmask.studies.window_duration.design import (
    CONTROL_WINDOWS_MS,
    GMM,
    GMM_SVM,
    IBM,
    LOG_MMSE,
    MULTISCALE,
    NAMES,
    ONE_WINDOW,
)
from unmask.studies.window_duration.noise_checks import ICRA_1, ICRA_5, PINK, TREE, named
from unmask.studies.window_duration.scores import (
    FIXED_HIT_FA,
    HIT_FA,
    STOI_GAIN,
    Scores,
    sentence_means,
)

NEGLIGIBLE_STOI, NEGLIGIBLE_HIT_FA = 0.01, 2
COMPROMISE_SHARE = 0.8
_POSITIVE = "Each must lie above zero."
_ESTIMATED = GMM, GMM_SVM
Comparisons = Iterator[Comparison]


def claims(scores: Scores, checks: Mapping[str, Claim]) -> list[Claim]:
    """What the paper says it found. `checks` are those of each kind of noise."""

    def unlike(*kinds: str) -> list[str]:
        return [
            f"This study's {kind} noise was not shown to be modulated as the paper's is."
            for kind in kinds
            if checks[kind].verdict in (Verdict.CONTRADICTED, Verdict.INCONCLUSIVE)
        ]

    plateau = "The mean of 32 and 64 ms must beat every other window, averaged over the noises."
    return [
        judge("The ideal mask gives the largest STOI gain", _ideal_is_best(scores), _POSITIVE),
        judge(
            "The ideal mask gains more with each shorter window", _ideal_rises(scores), _POSITIVE
        ),
        judge(
            "HIT-FA rises almost continuously with the window",
            _hit_fa_rises(scores),
            f"For each system and noise, no doubling may cost {NEGLIGIBLE_HIT_FA} points, and the "
            "whole rise must lie above zero.",
            _falls(scores),
        ),
        judge("The GMM's STOI gain is highest at 32-64 ms", _plateau(scores, GMM), plateau),
        judge("GMM-SVM's STOI gain is highest at 32-64 ms", _plateau(scores, GMM_SVM), plateau),
        judge(
            "In ICRA-5 noise, 32 ms is clearly better than 16 ms",
            _icra_5_step(scores),
            _POSITIVE,
            unlike(ICRA_5),
        ),
        judge("The SVM layer raises HIT-FA", _svm_helps(scores, HIT_FA), _POSITIVE),
        judge("The SVM layer raises the STOI gain", _svm_helps(scores, STOI_GAIN), _POSITIVE),
        judge(
            "The SVM layer shortens the window that is needed",
            _svm_shortens(scores),
            f"At half the GMM's best window, it must come within {NEGLIGIBLE_STOI} of that best.",
        ),
        judge(
            "In 8 Hz modulated noise, the GMM is best at 128 ms",
            _pink_best(scores),
            _POSITIVE,
            unlike(PINK),
        ),
        judge(
            "In 8 Hz modulated noise, GMM-SVM at 32 ms does as well as the GMM at 128 ms",
            _pink_match(scores),
            f"It must lie above -{NEGLIGIBLE_STOI}.",
            unlike(PINK),
        ),
        judge("GMM-SVM at 32 ms improves STOI in every noise", _improves(scores), _POSITIVE),
        judge("It gains most where the noisy STOI is below 0.7", _helps_worst(scores), _POSITIVE),
        judge(
            "It gains more in ICRA-5 and crackling noise than in ICRA-1 and pink noise",
            _noise_order(scores),
            _POSITIVE,
            unlike(ICRA_1, ICRA_5, PINK, TREE),
        ),
        judge(
            "Log-MMSE improves STOI a little in ICRA-1 noise",
            _baseline_helps(scores),
            _POSITIVE,
            unlike(ICRA_1),
        ),
        judge(
            "Log-MMSE gains nothing, or loses, in fluctuating noise",
            _baseline_fails(scores),
            f"Each must lie below +{NEGLIGIBLE_STOI}.",
            unlike(ICRA_5, PINK, TREE),
        ),
        judge(
            "The highest HIT-FA does not give the highest STOI gain",
            _measures_part(scores),
            "Some other window must gain more than the one with the highest HIT-FA.",
        ),
        judge(
            "32 ms is a good compromise whatever the noise",
            _compromise(scores),
            f"In each noise, GMM-SVM must keep {COMPROMISE_SHARE:.0%} of the gain at the best "
            "other window.",
        ),
    ]


def questions(scores: Scores) -> list[Claim]:
    """The first is what the paper proposes and does not try."""
    return [
        judge(
            "Do several time constants raise the STOI gain on their own?",
            time_constants(scores),
            "Over all noises, the multiscale system must beat the same network and soft mask on "
            "each single window.",
        ),
        judge(
            "Do they in every noise?",
            (one for noise in scores.noises for one in time_constants(scores, noise)),
            _POSITIVE,
        ),
        judge(
            "On one window, do the network and its soft mask beat GMM-SVM?",
            (network_alone(scores, noise) for noise in scores.noises),
            _POSITIVE,
        ),
        judge(
            "At 32 ms, is HIT-FA above that of a fixed mask that never hears the audio?",
            _beats_fixed(scores),
            _POSITIVE,
        ),
    ]


def time_constants(scores: Scores, noise: str | None = None) -> list[Comparison]:
    return [
        Comparison(
            f"{noise or 'All noises'}, multiscale minus {ms} ms alone",
            scores(MULTISCALE, noise=noise) - scores(ONE_WINDOW, ms, noise),
        )
        for ms in CONTROL_WINDOWS_MS
    ]


def network_alone(scores: Scores, noise: str | None = None) -> Comparison:
    lead = scores(ONE_WINDOW, noise=noise) - scores(GMM_SVM, noise=noise)
    return Comparison(f"{noise or 'All noises'}, both at 32 ms", lead)


def _beats_fixed(scores: Scores) -> Comparisons:
    for system, noise in product(_ESTIMATED, scores.noises):
        lead = scores(system, 32, noise, HIT_FA) - scores(system, 32, noise, FIXED_HIT_FA)
        yield _above(f"{NAMES[system]}, {noise}", lead, HIT_FA)


def _above(label: str, values: Array, measure: str, bound: float = 0) -> Comparison:
    return Comparison(label, values, bound, form="+.1f" if measure == HIT_FA else "+.3f")


def _need_all_windows(scores: Scores) -> None:
    if scores.windows_ms != list(WINDOWS_MS):
        raise UntestableError("all seven windows")


def _best_other_ms(scores: Scores, system: str, window_ms: int, noise: str | None = None) -> int:
    others = (ms for ms in WINDOWS_MS if ms != window_ms)
    return max(others, key=lambda ms: scores(system, ms, noise).mean())


def _ideal_is_best(scores: Scores) -> Comparisons:
    rivals = [*product(_ESTIMATED, scores.windows_ms), (LOG_MMSE, 32)]
    for noise, (system, ms) in product(scores.noises, rivals):
        lead = scores(IBM, ms, noise) - scores(system, ms, noise)
        yield Comparison(f"{noise}, lead over {NAMES[system]} at {ms} ms", lead)


def _ideal_rises(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    for short, long in pairwise(WINDOWS_MS):
        yield Comparison(f"{short} minus {long} ms", scores(IBM, short) - scores(IBM, long))


def _doublings(scores: Scores) -> Comparisons:
    for system, noise in product(_ESTIMATED, scores.noises):
        steps = np.diff(scores.curve(system, noise, HIT_FA), axis=0)
        for (short, long), step in zip(pairwise(scores.windows_ms), steps, strict=True):
            label = f"{NAMES[system]}, {noise}, {short} to {long} ms"
            yield _above(label, step, HIT_FA, -NEGLIGIBLE_HIT_FA)


def _hit_fa_rises(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    yield from _doublings(scores)
    for system, noise in product(_ESTIMATED, scores.noises):
        curve = scores.curve(system, noise, HIT_FA)
        yield _above(f"{NAMES[system]}, {noise}, whole rise", curve[-1] - curve[0], HIT_FA)


def _falls(scores: Scores) -> list[str]:
    """Every fall that the figure shows is named, however small."""
    means = {step.label: step.interval.mean for step in _doublings(scores)}
    falls = [f"{label} ({mean:+.1f})" for label, mean in means.items() if mean < 0]
    summary = f"The mean falls at {len(falls)} of {len(means)} doublings"
    return [f"{summary}: {'; '.join(falls)}." if falls else f"{summary}."]


def _plateau(scores: Scores, system: str) -> Comparisons:
    _need_all_windows(scores)
    plateau = (scores(system, 32) + scores(system, 64)) / 2
    for ms in sorted({*WINDOWS_MS} - {32, 64}):
        yield Comparison(f"32-64 minus {ms} ms", plateau - scores(system, ms))


def _icra_5_step(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    titles = {HIT_FA: "HIT-FA", STOI_GAIN: "STOI gain"}
    for noise, system, measure in product(named(scores.noises, ICRA_5), _ESTIMATED, titles):
        step = scores(system, 32, noise, measure) - scores(system, 16, noise, measure)
        yield _above(f"{noise}, {NAMES[system]}, {titles[measure]}", step, measure)


def _svm_helps(scores: Scores, measure: str) -> Comparisons:
    for noise in scores.noises:
        one, two = (scores.curve(system, noise, measure) for system in _ESTIMATED)
        yield _above(f"{noise}, mean of the windows", (two - one).mean(axis=0), measure)


def _svm_shortens(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    for noise in scores.noises:
        best = scores.best_window_ms(GMM, noise)
        if best == WINDOWS_MS[0]:
            yield Comparison(f"{noise}, where the GMM is best at the shortest window", np.empty(0))
        else:
            yield _matches(scores, noise, best // 2, best)


def _matches(scores: Scores, noise: str, two_layer_ms: int, one_layer_ms: int) -> Comparison:
    lead = scores(GMM_SVM, two_layer_ms, noise) - scores(GMM, one_layer_ms, noise)
    label = f"{noise}, GMM-SVM at {two_layer_ms} minus GMM at {one_layer_ms} ms"
    return Comparison(label, lead, -NEGLIGIBLE_STOI)


def _pink_best(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    for noise, ms in product(named(scores.noises, PINK), sorted({*WINDOWS_MS} - {128})):
        lead = scores(GMM, 128, noise) - scores(GMM, ms, noise)
        yield Comparison(f"{noise}, 128 minus {ms} ms", lead)


def _pink_match(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    for noise in named(scores.noises, PINK):
        yield _matches(scores, noise, 32, 128)


def _improves(scores: Scores) -> Comparisons:
    for noise in scores.noises:
        yield Comparison(noise, scores(GMM_SVM, noise=noise))


def _helps_worst(scores: Scores) -> Comparisons:
    gains = scores.mixtures(GMM_SVM)
    is_low = scores.mixtures(GMM_SVM, measure="stoi_noisy") < 0.7
    low, high = (sentence_means(np.where(side, gains, np.nan)) for side in (is_low, ~is_low))
    if np.isfinite(low - high).sum() < 2:
        raise UntestableError("sentences with mixtures on both sides of 0.7")
    yield Comparison("Gain below 0.7 minus gain above, within a sentence", low - high)


def _noise_order(scores: Scores) -> Comparisons:
    noises = scores.noises
    for more, less in product(named(noises, ICRA_5, TREE), named(noises, ICRA_1, PINK)):
        lead = scores(GMM_SVM, noise=more) - scores(GMM_SVM, noise=less)
        yield Comparison(f"{more} minus {less}", lead)


def _baseline_helps(scores: Scores) -> Comparisons:
    for noise in named(scores.noises, ICRA_1):
        yield Comparison(noise, scores(LOG_MMSE, noise=noise))


def _baseline_fails(scores: Scores) -> Comparisons:
    for noise in named(scores.noises, ICRA_5, PINK, TREE):
        yield Comparison(noise, scores(LOG_MMSE, noise=noise), NEGLIGIBLE_STOI, below=True)


def _measures_part(scores: Scores) -> Comparisons:
    _need_all_windows(scores)
    for system in _ESTIMATED:
        surest = scores.best_window_ms(system, measure=HIT_FA)
        other = _best_other_ms(scores, system, surest)
        yield Comparison(
            f"{NAMES[system]}, STOI gain at {other} ms minus that at {surest} ms, where HIT-FA is "
            "highest",
            scores(system, other) - scores(system, surest),
            picked_from=len(WINDOWS_MS) - 1,
        )


def _compromise(scores: Scores) -> Comparisons:
    """As a difference, since a share of a gain near zero has no interval."""
    _need_all_windows(scores)
    for noise in scores.noises:
        other = _best_other_ms(scores, GMM_SVM, 32, noise)
        own, best = scores(GMM_SVM, 32, noise), scores(GMM_SVM, other, noise)
        share = f" (it keeps {own.mean() / best.mean():.0%})" if best.mean() > 0 else ""
        label = f"{noise}, 32 ms minus {COMPROMISE_SHARE:.0%} of {other} ms{share}"
        yield Comparison(label, own - COMPROMISE_SHARE * best)
