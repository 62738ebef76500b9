"""Writing a planned set: its sounds under blinded names, and its tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmask.audio.writing import write
from unmask.core.output_folder import OutputFolder
from unmask.core.progress import Progress
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.listening import stimulus_set as layout
from unmask.listening.making.inputs import copy_inputs
from unmask.listening.making.lists import counterbalance
from unmask.listening.making.mixtures import Mixer, decibels, rms
from unmask.listening.making.recipes import Steps, model_file, models_of
from unmask.listening.making.rendering import Renderer
from unmask.listening.making.set_folder import check_room, checksum
from unmask.listening.plan import Condition, Item, Plan, save_plan
from unmask.models.file import save_model

# Sets this stream of random numbers apart from the set's others.
_NAMING_STREAM = 2
_NAME_BITS = 48


class _Draft(NamedTuple):
    """A sentence's sounds, (conditions, samples), waiting on disk for the set's gain."""

    sounds: Path
    peak: float
    rows: list[Row]


def write_set(
    mixer: Mixer,
    treatments: Mapping[str, Steps],
    output: OutputFolder,
    workers: int,
    progress: Progress,
) -> None:
    """Stage all of a set but its answer key."""
    from joblib import Parallel, delayed

    plan, jobs, stage = mixer.plan, mixer.jobs(), output.stage
    renderer = Renderer(mixer, treatments)
    rng = np.random.default_rng([plan.seed, _NAMING_STREAM])
    codes = iter(rng.choice(1 << _NAME_BITS, sum(len(own) for _, own in jobs), replace=False))
    files = [[f"{layout.STIMULI_FOLDER}/{next(codes):012x}.wav" for _ in own] for _, own in jobs]
    models = {model_file(name): model for name, model in models_of(treatments).items()}
    processed = [path for one in renderer.processed.values() for path in one.paths]
    output.check([*(file for own in files for file in own), *models], mixer.inputs + processed)
    check_room(output.path, sum(4 * mixer.samples(item) * len(own) for item, own in jobs))
    for file, model in models.items():
        save_model(model, stage / file)

    parallel = Parallel(workers, backend="threading", return_as="generator")
    drafting = parallel(delayed(_draft)(renderer, plan, *job, stage) for job in jobs)
    drafts: list[_Draft] = list(progress(drafting, "Processing", len(jobs)))
    for one in renderer.processed.values():
        one.check_levels()
    calibration = renderer.calibration()
    peak = max(float(np.abs(calibration).max()), *(draft.peak for draft in drafts))
    gain = min(10 ** (plan.peak_dbfs / 20) / peak, 1)
    write(stage / layout.CALIBRATION_FILE, gain * calibration, plan.rate_hz)
    named = progress(zip(drafts, files, strict=True), "Writing", len(jobs))
    rows = [_finish(draft, names, gain, plan.rate_hz, stage) for draft, names in named]
    _write_tables(plan, rows, stage)
    for item in plan.sentences:
        if not item.transcript:
            path = stage / layout.TRANSCRIBE_FOLDER / f"{item.name}.wav"
            write(path, gain * mixer.speech(item), plan.rate_hz)
    copy_inputs(mixer, stage)
    gain_db = round(decibels(gain), 2)
    levels = {"gain_db": gain_db, "calibration_dbfs": round(plan.speech_dbfs + gain_db, 2)}
    save_plan(plan, stage, levels)


def _draft(
    renderer: Renderer, plan: Plan, item: Item, conditions: Sequence[Condition], stage: Path
) -> _Draft:
    path, peak = stage / f"{item.name}.f32", 0.0
    rows: list[Row] = []
    with path.open("wb") as file:
        versions = renderer.versions(item, conditions)
        for condition, (sound, stoi, estoi) in zip(conditions, versions, strict=True):
            file.write(sound.data)
            peak = max(peak, float(np.abs(sound).max()))
            level_db = decibels(rms(sound)) - plan.speech_dbfs
            rows.append(
                {
                    "sentence": item.name,
                    **condition._asdict(),
                    "stoi": round(stoi, 4),
                    "estoi": round(estoi, 4),
                    "level_db": round(level_db, 2),
                    "duration_s": round(len(sound) / plan.rate_hz, 3),
                    "talker": item.talker,
                    "source": item.file,
                }
            )
    return _Draft(path, peak, rows)


def _finish(draft: _Draft, files: list[str], gain: float, rate_hz: int, stage: Path) -> list[Row]:
    sounds = np.fromfile(draft.sounds, np.float32).reshape(len(files), -1)
    draft.sounds.unlink()
    rows = []
    for file, sound, row in zip(files, sounds, draft.rows, strict=True):
        write(stage / file, gain * sound, rate_hz)
        rows.append({"file": file, **row, "sha256": checksum(stage / file)})
    return rows


def _write_tables(plan: Plan, rows: list[list[Row]], stage: Path) -> None:
    """`rows` is indexed by sentence, the practice first, and then by condition."""
    practice, tested = rows[: len(plan.practice)], rows[len(plan.practice) :]
    write_csv(stage / layout.PRACTICE_FILE, (row for own in practice for row in own))
    write_csv(stage / layout.MANIFEST_FILE, (row for own in tested for row in own))
    listed = plan.listed_conditions
    columns = [*map(plan.conditions.index, listed)]
    # In an adaptive test, the listener's answers decide the SNR and so the file.
    shown = "file", "sentence", *Condition._fields
    empty = {"file": None, "snr_db": None} if plan.adaptive else {}
    write_csv(
        stage / layout.LISTS_FILE,
        (
            {"list": number, "trial": trial, **{k: row[k] for k in shown}} | empty
            for number, order in enumerate(counterbalance(len(tested), len(listed), plan.seed), 1)
            for trial, row in enumerate((tested[one][columns[own]] for one, own in order), 1)
        ),
    )
