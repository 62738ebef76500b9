"""The study's methods paragraph."""

from unmask.estimators.svm import MOST_FRAMES, SIDE_BANDS
from unmask.reports.methods import describe_noise, describe_speech, listed, methods_paragraph
from unmask.studies.folder import LIBRARIES
from unmask.studies.verdicts import RULE
from unmask.studies.window_duration.design import (
    CONTROL_WINDOWS_MS,
    PAPER,
    PAPER_NAME,
    PAPER_WINDOW_MS,
    RATE_HZ,
    Design,
)
from unmask.studies.window_duration.material import Material
from unmask.studies.window_duration.noise_checks import PIECE_S


def methods(material: Material, design: Design) -> str:
    sets = material.training, material.test
    known = [all(one.talker in material.known_talkers for one in each) for each in sets]
    training, test = (
        describe_speech(each, RATE_HZ, talkers_known=is_known)
        for each, is_known in zip(sets, known, strict=True)
    )
    apart = "No talker was in both" if all(known) else "No recording was in both"
    paper = design.paper(PAPER_WINDOW_MS)
    counts = listed(design.paper(ms).gmm_sentences for ms in design.windows_ms)
    statements = [
        f"We repeated the experiment of {PAPER_NAME}, with windows of {listed(design.windows_ms)} "
        f"ms and a local criterion of {paper.criterion_db:g} dB",
        f"We trained on {training} and tested on {test}. {apart}",
        f"The GMMs learned from {counts} sentences in turn, the SVMs from "
        f"{design.later_sentences}, and their thresholds from {design.later_sentences} more",
        f"The noises were {listed(map(describe_noise, material.noises))}, at "
        f"{listed(f'{snr_db:g}' for snr_db in design.snrs_db)} dB SNR. Each had its own systems, "
        "trained on the first half of each recording and tested on the second",
        f"The multiscale system combined windows of {listed(design.multiscale.windows_ms)} ms in a "
        "network with a soft mask, trained on the mixtures of GMM-SVM at 32 ms. Its controls were "
        f"the same recipe with each of {listed(CONTROL_WINDOWS_MS)} ms alone",
        "HIT-FA pools each mixture's units, margins included. The fixed mask keeps the whole bands "
        "that score best on the test mixtures of each noise",
        "Intervals are 95 % Student intervals over test sentences, and differences are paired; "
        "they hold for this speech, these noises and one training run",
        RULE,
    ]
    departures = [
        "The paper used TIMIT, the ICRA recordings and a recording of an oak tree; a noise called "
        "an imitation or ICRA-like is not its recording",
        "Long utterances are cut into sentences",
        "" if design.sentences >= PAPER.sentences else "It trained on more sentences",
        "Each of the GMMs' sentences is mixed at one SNR, in turn",
        "Below 32 ms, the GMMs learn from one frame every 8 ms",
        f"The SVMs learn from evenly spaced frames, at most {MOST_FRAMES:,} a band, and weigh the "
        "two classes equally",
        "The synthesis equalises the filterbank's summed response",
        f"Modulation spectra are not zero-padded, and are averaged over pieces of {PIECE_S} s",
        f"Where the paper is silent, features are log-compressed and z-scored, each GMM has "
        f"up to {paper.components} components with full covariances, and the SVMs see "
        f"the unit with {SIDE_BANDS} bands and one frame on each side",
    ]
    return methods_paragraph(statements, design.seed, departures=departures, libraries=LIBRARIES)
