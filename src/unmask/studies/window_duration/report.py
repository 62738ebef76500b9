"""What the study's report says. Every verdict and number in it is computed from the results."""

from collections.abc import Sequence
from itertools import product

from unmask.reports.methods import listed
from unmask.reports.study import Claim, Plate, Report, Table, Verdict, interval_text
from unmask.studies.verdicts import interval_of, sentences, tally
from unmask.studies.window_duration import figures
from unmask.studies.window_duration.claims import claims, network_alone, questions, time_constants
from unmask.studies.window_duration.design import (
    CONTROL_WINDOWS_MS,
    GMM,
    GMM_SVM,
    IBM,
    IRM,
    LOG_MMSE,
    MULTISCALE,
    MULTISCALE_MS,
    NAMES,
    ONE_WINDOW,
    PAPER,
    PAPER_NAME,
    PAPER_WINDOW_MS,
    Design,
)
from unmask.studies.window_duration.material import Material
from unmask.studies.window_duration.methods import methods
from unmask.studies.window_duration.noise_checks import PIECE_S, modulations, noise_checks
from unmask.studies.window_duration.scores import FIXED_HIT_FA, HIT_FA, STOI_GAIN, Scores

FIGURES = ("figure-1", "figure-2", "figure-3", "time-constants")
_MEASURES = {
    STOI_GAIN: ("STOI gain", "+.3f"),
    "estoi_gain": ("ESTOI gain", "+.3f"),
    "si_sdr_gain_db": ("SI-SDR gain (dB)", "+.1f"),
    HIT_FA: ("HIT-FA (%)", ".1f"),
    FIXED_HIT_FA: ("A fixed mask's HIT-FA (%)", ".1f"),
}
_SYSTEMS = (
    *product((IBM, GMM, GMM_SVM, LOG_MMSE), [PAPER_WINDOW_MS]),
    *product((IRM, MULTISCALE), [MULTISCALE_MS]),
    *product([ONE_WINDOW], CONTROL_WINDOWS_MS),
)


def build_report(scores: Scores, material: Material, design: Design) -> Report:
    spectra = modulations(material)
    checks = noise_checks(spectra)
    judged, asked = claims(scores, checks), questions(scores)
    drawn = (
        figures.modulation_figure(spectra),
        figures.window_figure(scores),
        figures.sentence_figure(scores),
        figures.proposal_figure(scores),
    )
    captions = (
        f"Figure 1. Modulation spectra of the noises and the speech, in pieces of {PIECE_S} s.",
        "Figure 2. STOI gain and HIT-FA against the window duration, over all sentences and SNRs. "
        "The multiscale system and its ceiling, the ideal ratio mask, are drawn at the window with "
        "which they are applied. The fixed mask never hears the audio.",
        "Figure 3. Each mixture's STOI gain against its STOI before processing, with a "
        "least-squares line for each noise. The paper's three systems use a 32 ms window.",
        "What the multiscale system owes to its network and soft mask, and what to its several "
        "time constants: paired differences in STOI gain.",
    )
    notes = [
        "Brackets and bars are 95 % intervals over test sentences, and differences are paired. "
        "The methods, below, give the rule behind every verdict.",
        *sentences(material.notes),
    ]
    if design.sentences < PAPER.sentences:
        notes.insert(
            0,
            f"This is a first look: it trains on {design.sentences / PAPER.sentences:.0%} of the "
            "paper's sentences, so its verdicts are on weaker systems than the paper's.",
        )
    return Report(
        "The role of the window duration in speech segregation",
        lead(scores, judged, asked[0]),
        judged,
        asked,
        list(checks.values()),
        [Plate(*plate) for plate in zip(FIGURES, drawn, captions, strict=True)],
        [_systems(scores), _noises(scores), _windows(scores)],
        notes,
        methods(material, design),
    )


def lead(scores: Scores, judged: Sequence[Claim], proposal: Claim) -> str:
    finding = {
        Verdict.REPRODUCED: "raise the STOI gain on their own",
        Verdict.CONTRADICTED: "do worse than a single window",
    }.get(proposal.verdict or Verdict.INCONCLUSIVE, "are not shown to add anything on their own")
    leads = zip(time_constants(scores), CONTROL_WINDOWS_MS, strict=True)
    return (
        f"Of {len(judged)} claims of {PAPER_NAME}, this study finds {tally(judged)}. Several time "
        f"constants, which the paper only proposes, {finding}: with the same network and soft "
        f"mask, they add {listed(f'{one.text} to {ms} ms alone' for one, ms in leads)}. At 32 ms "
        f"alone, that network and mask add {network_alone(scores).text} to GMM-SVM."
    )


def _cell(scores: Scores, system: str, window_ms: int, noise: str | None, measure: str) -> str:
    values = scores(system, window_ms, noise, measure)
    return interval_text(interval_of(values), _MEASURES[measure][1])


def _systems(scores: Scores) -> Table:
    return Table(
        "Each system over all noises. HIT-FA is on each system's own units.",
        ["System", *(title for title, _ in _MEASURES.values())],
        [
            [f"{NAMES[one]}, {ms} ms", *(_cell(scores, one, ms, None, each) for each in _MEASURES)]
            for one, ms in _SYSTEMS
        ],
    )


def _noises(scores: Scores) -> Table:
    return Table(
        "STOI gain in each noise.",
        ["System", *scores.noises],
        [
            [
                f"{NAMES[system]}, {ms} ms",
                *(_cell(scores, system, ms, noise, STOI_GAIN) for noise in scores.noises),
            ]
            for system, ms in _SYSTEMS
        ],
    )


def _windows(scores: Scores) -> Table:
    columns = [(IBM, STOI_GAIN), *product((GMM, GMM_SVM), (STOI_GAIN, HIT_FA))]
    header = [f"{NAMES[system]}: {_MEASURES[measure][0]}" for system, measure in columns]
    columns.append((GMM, FIXED_HIT_FA))
    return Table(
        "Each window over all noises.",
        ["Window", *header, _MEASURES[FIXED_HIT_FA][0]],
        [
            [f"{ms} ms", *(_cell(scores, system, ms, None, measure) for system, measure in columns)]
            for ms in scores.windows_ms
        ],
    )
