"""What the study's report says."""

from itertools import product

from unmask.metrics.summary import mean_interval
from unmask.reports.study import Plate, Report, Table, interval_text
from unmask.studies.window_duration import figures
from unmask.studies.window_duration.claims import claims
from unmask.studies.window_duration.design import GMM, GMM_SVM, IBM, NAMES, PAPER, Design
from unmask.studies.window_duration.material import Material
from unmask.studies.window_duration.scores import HIT_FA, STOI_GAIN, Scores, modulations

FIGURES = ("figure-1", "figure-2", "figure-3")
_MEASURES = {
    STOI_GAIN: ("STOI gain", "+.3f"),
    "estoi_gain": ("ESTOI gain", "+.3f"),
    "si_sdr_gain_db": ("SI-SDR gain (dB)", "+.1f"),
    HIT_FA: ("HIT-FA (%)", ".1f"),
}


def report(scores: Scores, material: Material, design: Design) -> Report:
    spectra = modulations(material)
    drawn = (
        figures.modulation_figure(spectra),
        figures.window_figure(scores),
        figures.sentence_figure(scores),
    )
    captions = (
        "Figure 1. Modulation spectra of the noises and the speech, in pieces of about 5 s.",
        "Figure 2. STOI gain and HIT-FA against the window duration, over all sentences and SNRs. "
        "The multiscale system is drawn at the window with which its mask is applied.",
        "Figure 3. Each mixture's STOI gain against its STOI before processing, with a "
        "least-squares line for each noise. The paper's three systems use a 32 ms window.",
    )
    talkers = len({sentence.talker for sentence in material.test})
    notes = [
        f"Intervals are 95 % confidence intervals over {len(material.test)} test sentences of "
        f"{talkers} talker(s). Comparisons are paired, and not corrected for their number. "
        "Training used other talkers, and the other half of each noise.",
        *material.notes,
    ]
    if design.sentences < PAPER.sentences:
        notes.insert(
            0,
            f"This is a first look: it trains on {design.sentences / PAPER.sentences:.0%} of the "
            "paper's sentences, so gains are lower and a claim may fail for lack of data.",
        )
    if any("imitation" in noise or "like" in noise for noise in scores.noises):
        notes.append("A noise called an imitation, or ICRA-like, is not the paper's recording.")
    return Report(
        "The role of the window duration in speech segregation",
        "The experiment of May, Bentsen and Dau (Interspeech 2015), repeated with unmask.",
        claims(scores, spectra),
        [Plate(*plate) for plate in zip(FIGURES, drawn, captions, strict=True)],
        [_systems(scores), _noises(scores), _windows(scores)],
        notes,
    )


def _cell(scores: Scores, system: str, window_ms: int, noise: str | None, measure: str) -> str:
    values = scores(system, window_ms, noise, measure)
    return interval_text(mean_interval(values), _MEASURES[measure][1])


def _systems(scores: Scores) -> Table:
    return Table(
        "Each system over all noises; the paper's at 32 ms. Log-MMSE's HIT-FA is on its own units.",
        ["System", *(title for title, _ in _MEASURES.values())],
        [
            [name, *(_cell(scores, system, 32, None, measure) for measure in _MEASURES)]
            for system, name in NAMES.items()
        ],
    )


def _noises(scores: Scores) -> Table:
    return Table(
        "STOI gain in each noise; the paper's systems at 32 ms.",
        ["Noise", *NAMES.values()],
        [
            [noise, *(_cell(scores, system, 32, noise, STOI_GAIN) for system in NAMES)]
            for noise in scores.noises
        ],
    )


def _windows(scores: Scores) -> Table:
    columns = [(IBM, STOI_GAIN), *product((GMM, GMM_SVM), (STOI_GAIN, HIT_FA))]
    return Table(
        "Each window over all noises.",
        ["Window", *(f"{NAMES[system]}: {_MEASURES[measure][0]}" for system, measure in columns)],
        [
            [f"{ms} ms", *(_cell(scores, system, ms, None, measure) for system, measure in columns)]
            for ms in scores.windows_ms
        ],
    )
