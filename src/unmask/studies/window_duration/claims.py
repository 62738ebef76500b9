"""The paper's claims, each put to a stated test on the results."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np

from unmask.core.types import Array
from unmask.features.modulation_spectrum import CENTRES_HZ
from unmask.filterbanks.framing import WINDOWS_MS
from unmask.metrics.summary import mean_interval
from unmask.reports.study import Claim, interval_text
from unmask.studies.window_duration.design import GMM, GMM_SVM, IBM, LOG_MMSE, MULTISCALE, NAMES
from unmask.studies.window_duration.scores import (
    HIT_FA,
    SPEECH,
    STOI_GAIN,
    Modulation,
    Scores,
    ratio_interval,
    sentence_means,
)

NEGLIGIBLE_STOI = 0.01
COMPROMISE_SHARE = 0.8
ICRA_1, ICRA_5, PINK, TREE = "ICRA-1", "ICRA-5", "modulated pink", "crackling"
_PATTERNS = {
    ICRA_1: r"icra[\W_]*(no|noise|track)?[\W_]*0?1(?!\d)|speech[\W_]*shaped",
    ICRA_5: r"icra[\W_]*(no|noise|track)?[\W_]*0?5(?!\d)|speech[\W_]*modulated",
    PINK: r"psam|pink.*(modulated|8[\W_]*hz)|(modulated|8[\W_]*hz).*pink",
    TREE: r"crack|(?<![a-z])tree",
}
_FORMS = {STOI_GAIN: "+.3f", HIT_FA: "+.1f"}

Check = tuple[bool, str]
"""Whether one part of a claim holds, and the evidence."""


class _UntestableError(Exception):
    """The study lacks what a claim is about; the message says what."""


def claims(scores: Scores, modulations: Mapping[str, Modulation]) -> list[Claim]:
    tests = _Tests(scores, modulations)
    above_zero = "Each interval must lie above zero."
    plateau = "The better of 32 and 64 ms must beat every other window, averaged over the noises."
    listed: list[tuple[str, Callable[[], Iterator[Check]], str]] = [
        (
            "ICRA-5 noise is modulated most at about 4 Hz, as speech is",
            tests.speech_like_peak,
            "Both peaks must lie within an octave of 4 Hz.",
        ),
        (
            "The modulation spectrum of ICRA-1 noise is flat",
            tests.flat_spectrum,
            "Its range over the octaves must be under half of the peak of speech.",
        ),
        ("The modulated pink noise peaks at 8 Hz", tests.pink_peak, ""),
        (
            "The crackling noise is strongly modulated at both low and high rates",
            tests.broad_spectrum,
            "It must exceed ICRA-1 noise in the lowest and the highest octave.",
        ),
        ("The ideal mask gives the largest STOI gain", tests.ideal_is_best, above_zero),
        ("The ideal mask gains more with each shorter window", tests.ideal_rises, above_zero),
        (
            "HIT-FA rises almost continuously with the window",
            tests.hit_fa_rises,
            "For each system and noise, at most one doubling may lower the mean, and the whole "
            "rise must lie above zero.",
        ),
        ("The GMM's STOI gain is highest at 32-64 ms", partial(tests.plateau, GMM), plateau),
        ("GMM-SVM's STOI gain is highest at 32-64 ms", partial(tests.plateau, GMM_SVM), plateau),
        ("In ICRA-5 noise, 32 ms is clearly better than 16 ms", tests.icra_5_step, above_zero),
        ("The SVM layer raises HIT-FA", partial(tests.svm_helps, HIT_FA), above_zero),
        ("The SVM layer raises the STOI gain", partial(tests.svm_helps, STOI_GAIN), above_zero),
        (
            "The SVM layer shortens the window that is needed",
            tests.svm_shortens,
            f"At half the GMM's best window, it must come within {NEGLIGIBLE_STOI} of that best.",
        ),
        ("In 8 Hz modulated noise, the GMM is best at 128 ms", tests.pink_best, ""),
        (
            "In 8 Hz modulated noise, GMM-SVM at 32 ms matches the GMM at 128 ms",
            tests.pink_match,
            f"The interval must lie above -{NEGLIGIBLE_STOI}.",
        ),
        ("GMM-SVM at 32 ms improves STOI in every noise", tests.improves, above_zero),
        ("It gains most where the noisy STOI is below 0.7", tests.helps_the_worst, above_zero),
        (
            "It gains more in ICRA-5 and crackling noise than in ICRA-1 and pink noise",
            tests.noise_order,
            above_zero,
        ),
        ("Log-MMSE improves STOI a little in ICRA-1 noise", tests.baseline_helps, above_zero),
        (
            "Log-MMSE gains nothing, or loses, in fluctuating noise",
            tests.baseline_fails,
            f"Each interval must lie below +{NEGLIGIBLE_STOI}.",
        ),
        ("The highest HIT-FA does not give the highest STOI gain", tests.measures_part, above_zero),
        (
            "32 ms is a good compromise whatever the noise",
            tests.compromise,
            f"GMM-SVM must keep {COMPROMISE_SHARE:.0%} of its best mean gain in each noise.",
        ),
        (
            "Several time constants, combined, do better than one (the paper's proposal)",
            tests.proposal,
            f"{above_zero} The multiscale system also has a stronger combiner and a soft mask.",
        ),
    ]
    return [_judge(*claim) for claim in listed]


def _judge(statement: str, test: Callable[[], Iterator[Check]], rule: str) -> Claim:
    try:
        checks = list(test())
    except _UntestableError as lack:
        return Claim(statement, None, [f"It needs {lack}."])
    evidence = [text if holds else f"{text} (fails)" for holds, text in checks]
    return Claim(statement, all(holds for holds, _ in checks), evidence, rule)


def _above(label: str, values: Array, measure: str = STOI_GAIN, bound: float = 0) -> Check:
    interval = mean_interval(values)
    return interval.low > bound, f"{label}: {interval_text(interval, _FORMS[measure])}"


class _Tests:
    def __init__(self, scores: Scores, modulations: Mapping[str, Modulation]) -> None:
        self._scores, self._modulations = scores, modulations

    def _noises(self, *kinds: str) -> list[str]:
        pattern = "|".join(_PATTERNS[kind] for kind in kinds)
        if found := [one for one in self._scores.noises if re.search(pattern, one, re.IGNORECASE)]:
            return found
        raise _UntestableError(f"a noise that is named as {' or '.join(kinds)}")

    def _all_windows(self) -> Scores:
        if self._scores.windows_ms != list(WINDOWS_MS):
            raise _UntestableError("all seven windows")
        return self._scores

    def _peak(self, sound: str, lowest_hz: float, highest_hz: float) -> Check:
        top, hz = max(zip(self._modulations[sound].intervals, CENTRES_HZ, strict=True))
        return lowest_hz <= hz <= highest_hz, f"{sound}: {interval_text(top, '.2f')} at {hz:g} Hz"

    def speech_like_peak(self) -> Iterator[Check]:
        return (self._peak(sound, 2, 8) for sound in [*self._noises(ICRA_5), SPEECH])

    def pink_peak(self) -> Iterator[Check]:
        return (self._peak(noise, 8, 8) for noise in self._noises(PINK))

    def flat_spectrum(self) -> Iterator[Check]:
        speech = max(self._modulations[SPEECH].intervals)
        for noise in self._noises(ICRA_1):
            spread = mean_interval(np.ptp(self._modulations[noise].pieces, axis=1))
            yield spread.high < speech.mean / 2, f"{noise}, range: {interval_text(spread, '.2f')}"
        yield True, f"{SPEECH}, peak: {interval_text(speech, '.2f')}"

    def broad_spectrum(self) -> Iterator[Check]:
        for noise, steady, octave in product(self._noises(TREE), self._noises(ICRA_1), (0, -1)):
            own, other = (self._modulations[name].intervals[octave] for name in (noise, steady))
            text = f"{interval_text(own, '.2f')} against {interval_text(other, '.2f')}"
            yield own.low > other.high, f"{noise} at {CENTRES_HZ[octave]:g} Hz: {text}"

    def ideal_is_best(self) -> Iterator[Check]:
        scores = self._scores
        for noise in scores.noises:
            rivals = [*product((GMM, GMM_SVM), scores.windows_ms), (LOG_MMSE, 32)]
            leads = [scores(IBM, ms, noise) - scores(system, ms, noise) for system, ms in rivals]
            least = int(np.mean(leads, axis=1).argmin())
            system, ms = rivals[least]
            yield _above(f"{noise}, least lead (over {NAMES[system]} at {ms} ms)", leads[least])

    def ideal_rises(self) -> Iterator[Check]:
        steps = -np.diff(self._all_windows().curve(IBM), axis=0)
        for ms, step in zip(WINDOWS_MS, steps, strict=False):
            yield _above(f"{ms} minus {2 * ms} ms", step)

    def hit_fa_rises(self) -> Iterator[Check]:
        scores = self._all_windows()
        for system, noise in product((GMM, GMM_SVM), scores.noises):
            curve = scores.curve(system, noise, HIT_FA)
            rises = int(np.sum(np.diff(np.nanmean(curve, axis=1)) > 0))
            label = f"{NAMES[system]}, {noise}: {rises} of 6 doublings raise it; 256 minus 4 ms"
            holds, text = _above(label, curve[-1] - curve[0], HIT_FA)
            yield holds and rises >= 5, text

    def plateau(self, system: str) -> Iterator[Check]:
        scores = self._all_windows()
        best = max((32, 64), key=lambda ms: scores(system, ms).mean())
        for ms in sorted({*WINDOWS_MS} - {32, 64}):
            yield _above(f"{best} minus {ms} ms", scores(system, best) - scores(system, ms))

    def icra_5_step(self) -> Iterator[Check]:
        scores, titles = self._all_windows(), {HIT_FA: "HIT-FA", STOI_GAIN: "STOI gain"}
        for noise, system, measure in product(self._noises(ICRA_5), (GMM, GMM_SVM), titles):
            step = scores(system, 32, noise, measure) - scores(system, 16, noise, measure)
            yield _above(f"{noise}, {NAMES[system]}, {titles[measure]}", step, measure)

    def svm_helps(self, measure: str) -> Iterator[Check]:
        for noise in self._scores.noises:
            one, two = (self._scores.curve(system, noise, measure) for system in (GMM, GMM_SVM))
            yield _above(f"{noise}, mean of the windows", (two - one).mean(axis=0), measure)

    def svm_shortens(self) -> Iterator[Check]:
        scores = self._all_windows()
        for noise in scores.noises:
            best = scores.best_window_ms(GMM, noise)
            if best == WINDOWS_MS[0]:
                yield False, f"{noise}: the GMM is already best at {best} ms"
            else:
                yield self._matches(noise, best // 2, best)

    def _matches(self, noise: str, two_layer_ms: int, one_layer_ms: int) -> Check:
        lead = self._scores(GMM_SVM, two_layer_ms, noise) - self._scores(GMM, one_layer_ms, noise)
        label = f"{noise}, GMM-SVM at {two_layer_ms} minus GMM at {one_layer_ms} ms"
        return _above(label, lead, bound=-NEGLIGIBLE_STOI)

    def pink_best(self) -> Iterator[Check]:
        scores = self._all_windows()
        for noise in self._noises(PINK):
            rival = max({*WINDOWS_MS} - {128}, key=lambda ms: scores(GMM, ms, noise).mean())
            lead = scores(GMM, 128, noise) - scores(GMM, rival, noise)
            yield _above(f"{noise}, 128 ms minus the best other window, {rival} ms", lead)

    def pink_match(self) -> Iterator[Check]:
        self._all_windows()
        return (self._matches(noise, 32, 128) for noise in self._noises(PINK))

    def improves(self) -> Iterator[Check]:
        return (_above(noise, self._scores(GMM_SVM, noise=noise)) for noise in self._scores.noises)

    def helps_the_worst(self) -> Iterator[Check]:
        gains = self._scores.mixtures(GMM_SVM)
        is_low = self._scores.mixtures(GMM_SVM, measure="stoi_noisy") < 0.7
        low, high = (sentence_means(np.where(side, gains, np.nan)) for side in (is_low, ~is_low))
        if np.isfinite(low - high).sum() < 2:
            raise _UntestableError("sentences with mixtures on both sides of 0.7")
        yield _above("Gain below 0.7 minus gain above, within a sentence", low - high)

    def noise_order(self) -> Iterator[Check]:
        gain = partial(self._scores, GMM_SVM, 32)
        for more, less in product(self._noises(ICRA_5, TREE), self._noises(ICRA_1, PINK)):
            yield _above(f"{more} minus {less}", gain(more) - gain(less))

    def baseline_helps(self) -> Iterator[Check]:
        return (_above(one, self._scores(LOG_MMSE, noise=one)) for one in self._noises(ICRA_1))

    def baseline_fails(self) -> Iterator[Check]:
        for noise in self._noises(ICRA_5, PINK, TREE):
            gain = mean_interval(self._scores(LOG_MMSE, noise=noise))
            yield gain.high < NEGLIGIBLE_STOI, f"{noise}: {interval_text(gain)}"

    def measures_part(self) -> Iterator[Check]:
        scores = self._all_windows()
        for system in GMM, GMM_SVM:
            clearest, surest = (scores.best_window_ms(system, None, one) for one in _FORMS)
            label = f"{NAMES[system]}, STOI gain at {clearest} ms minus that at {surest} ms"
            lead = scores(system, clearest) - scores(system, surest)
            yield _above(f"{label}, where HIT-FA is highest", lead)

    def compromise(self) -> Iterator[Check]:
        scores = self._all_windows()
        for noise in scores.noises:
            best = scores.best_window_ms(GMM_SVM, noise)
            share = ratio_interval(scores(GMM_SVM, 32, noise), scores(GMM_SVM, best, noise))
            text = f"{noise}, share of the gain at {best} ms: {interval_text(share, '.0%')}"
            yield share.mean >= COMPROMISE_SHARE, text

    def proposal(self) -> Iterator[Check]:
        scores = self._scores
        for noise in scores.noises:
            lead = scores(MULTISCALE, noise=noise) - scores(GMM_SVM, noise=noise)
            yield _above(f"{noise}, multiscale minus GMM-SVM at 32 ms", lead)
        ratio = ratio_interval(scores(MULTISCALE), scores(GMM_SVM))
        if np.isfinite(ratio.mean):
            yield True, f"Ratio of their mean STOI gains: {interval_text(ratio, '.2f')}"
