"""An evaluation's methods paragraph."""

from collections.abc import Mapping, Sequence

from unmask.core.defaults import MARGIN_S
from unmask.core.defaults import TEST_RATE_HZ as RATE_HZ
from unmask.models.model import Model
from unmask.reports.methods import describe_noise, describe_speech, listed, methods_paragraph
from unmask.studies.evaluation.material import Material


def methods(
    systems: Mapping[str, object],
    material: Material,
    snrs_db: Sequence[float],
    added: Sequence[str],
    notes: Sequence[str],
    seed: int,
) -> str:
    speech = describe_speech(material.sentences, RATE_HZ, talkers_known=material.talkers_known)
    models = [one for one in systems.values() if isinstance(one, Model)]
    has_record = any(model.training.get("speech") for model in models)
    measures = [
        "STOI (Taal et al., 2011)",
        "ESTOI (Jensen and Taal, 2016)",
        "SI-SDR (Le Roux et al., 2019)",
        *added,
    ]
    statements = [
        f"We scored {listed(_describe(*system) for system in systems.items())} on {speech}",
        "No test talker is named in a model's training record"
        if has_record and material.talkers_known
        else "",
        f"Each sentence was mixed at {RATE_HZ / 1000:g} kHz with a random stretch of the second "
        f"half of {listed(map(describe_noise, material.noises))}, at "
        f"{listed(f'{snr_db:g}' for snr_db in snrs_db)} dB SNR over the whole sentence",
        f"The noise began {1000 * MARGIN_S:g} ms before the speech and ended as long after it; "
        f"{listed(measures)} left these margins out",
        "HIT and FA (Kim et al., 2009) included them, and were counted against the ideal binary "
        "mask on each model's own units, beside the best mask that keeps fixed bands in that noise "
        "and at that SNR"
        if models
        else "",
        "Intervals are Student's 95 % intervals over sentences",
        "All systems met the same mixtures, and their differences are paired by mixture, with no "
        "correction for multiple comparisons"
        if len(systems) > 1
        else "",
        f"The run noted: {'; '.join(note.partition('. ')[0] for note in notes)}" if notes else "",
    ]
    return methods_paragraph(statements, seed)


def _describe(name: str, system: object) -> str:
    if not isinstance(system, Model):
        return f"{name} (a function)"
    facts = [
        f"{key} {system.training[key]}" for key in ("recipe", "seed") if key in system.training
    ]
    if isinstance(system.criterion_db, float | int):
        facts.append(f"local criterion {system.criterion_db:g} dB")
    return f"{name} ({', '.join(facts)})" if facts else name
