"""Writing a set of stimuli: sentences by noise by SNR by treatment."""

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmask.audio.reading import AudioFile
from unmask.audio.writing import write
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.corpus.speech import Utterance, fingerprint
from unmask.listening import stimulus_set as layout
from unmask.listening.design import Design, make_plan
from unmask.listening.making.lists import counterbalance
from unmask.listening.making.rendering import Renderer, rms
from unmask.listening.making.set_folder import check_set_folder, staged
from unmask.listening.plan import Condition, Item, Plan, load_plan, save_plan
from unmask.listening.stimulus_set import StimulusSet
from unmask.listening.treatments import WITHOUT_MODEL
from unmask.models.file import load_model, save_model
from unmask.models.model import Model
from unmask.models.record import noise_fingerprints

# Sets this stream of random numbers apart from the set's others.
_NAMING_STREAM = 2
_NAME_BITS = 48


class _Draft(NamedTuple):
    """A sentence's sounds, (conditions, samples), waiting on disk for the set's gain."""

    sounds: Path
    peak: float
    rows: list[Row]


def make_stimuli(
    speech: PathLike,
    noises: PathLike | Sequence[PathLike],
    folder: PathLike,
    *,
    transcripts: PathLike | None = None,
    design: Design | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> StimulusSet:
    """Write a listening test to `folder`. Each of `noises`, a file or folder, is one masker."""
    design, folder = design or Design(), Path(folder)
    many = isinstance(noises, Sequence) and not isinstance(noises, str)
    maskers = [*map(Path, noises if many else [noises])]  # type: ignore[arg-type]
    table = None if transcripts is None else Path(transcripts)
    model_files = filter(Path.is_file, map(Path, design.treatments))
    inputs = [Path(speech), *maskers, *model_files, *([table] if table else [])]
    check_set_folder(folder, inputs, overwrite=overwrite)
    plan, models = make_plan(Path(speech), maskers, table, design)
    check_set_folder(folder, _inputs(plan), overwrite=overwrite)
    return _write_set(plan, models, folder, workers, progress)


def rebuild_stimuli(
    source: PathLike,
    folder: PathLike,
    *,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[StimulusSet, list[str]]:
    """Make a set again from its settings. Also gives the files whose bytes came out differently."""
    source, folder = Path(source), Path(folder)
    plan = load_plan(source)
    check_set_folder(folder, [source, *_inputs(plan)], overwrite=overwrite)
    _check_unchanged(plan)
    names = [name for name in plan.treatments if name not in WITHOUT_MODEL]
    models = {name: load_model(_model_path(source, name)) for name in names}
    rebuilt = _write_set(plan, models, folder, workers, progress)
    if (source / layout.TRANSCRIPTS_FILE).is_file():  # It may have been corrected since.
        shutil.copy(source / layout.TRANSCRIPTS_FILE, folder)
    # The checksums are found in the text, so tables that a spreadsheet has saved again still serve.
    tables = filter(Path.is_file, (source / layout.MANIFEST_FILE, source / layout.PRACTICE_FILE))
    known = set(re.findall(rb"[0-9a-f]{64}", b" ".join(map(Path.read_bytes, tables))))
    everything = rebuilt.practice + rebuilt.stimuli
    return rebuilt, [one.file for one in everything if one.sha256.encode() not in known]


def _inputs(plan: Plan) -> list[Path]:
    speech = [Path(plan.speech_folder, item.file) for item in plan.practice + plan.sentences]
    return [*speech, *(Path(noise.path) for noise in plan.noises)]


def _check_unchanged(plan: Plan) -> None:
    changed = [
        path
        for item in plan.practice + plan.sentences
        if not (path := Path(plan.speech_folder, item.file)).is_file()
        or fingerprint(Utterance(path, item.talker)) != item.fingerprint
    ]
    changed += [
        path
        for noise in plan.noises
        if not (path := Path(noise.path)).exists() or noise_fingerprints(path) != noise.fingerprints
    ]
    if changed:
        raise UnmaskError(
            f"{changed[0]} is missing or has changed since the set was made; restore it or, "
            "if it has moved, correct its path in settings.json"
        )


def _model_path(folder: Path, name: str) -> Path:
    return folder / layout.MODELS_FOLDER / f"{name}.unmask"


def _write_set(
    plan: Plan, models: Mapping[str, Model], folder: Path, workers: int, progress: Progress
) -> StimulusSet:
    from joblib import Parallel, delayed

    renderer, conditions = Renderer(plan, models), plan.conditions
    easiest = [one for one in conditions if one.snr_db == max(plan.snrs_db)]
    jobs = [(item, [easiest[n % len(easiest)]]) for n, item in enumerate(plan.practice)]
    jobs += [(item, conditions) for item in plan.sentences]
    rng = np.random.default_rng([plan.seed, _NAMING_STREAM])
    codes = iter(rng.choice(1 << _NAME_BITS, sum(len(own) for _, own in jobs), replace=False))
    files = [[f"{layout.STIMULI_FOLDER}/{next(codes):012x}.wav" for _ in own] for _, own in jobs]

    with staged(folder, _size_bytes(plan, jobs)) as stage:
        parallel = Parallel(workers, backend="threading", return_as="generator")
        drafting = parallel(delayed(_draft)(renderer, plan, *job, stage) for job in jobs)
        drafts: list[_Draft] = list(progress(drafting, "Processing", len(jobs)))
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
                write(path, gain * renderer.speech(item), plan.rate_hz)
        for name, model in models.items():
            save_model(model, _model_path(stage, name))
        gain_db = round(20 * float(np.log10(gain)), 2)
        levels = {"gain_db": gain_db, "calibration_dbfs": round(plan.speech_dbfs + gain_db, 2)}
        save_plan(plan, stage, levels)
    return StimulusSet(folder)


def _size_bytes(plan: Plan, jobs: Sequence[tuple[Item, Sequence[Condition]]]) -> int:
    def samples(item: Item) -> float:
        if item.span:
            return item.span[1] - item.span[0]
        return AudioFile(Path(plan.speech_folder, item.file)).duration_s * plan.rate_hz

    margins = 2 * plan.margin_s * plan.rate_hz
    return round(sum(4 * (samples(item) + margins) * len(own) for item, own in jobs))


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
            level_db = 20 * float(np.log10(max(rms(sound), 1e-10))) - plan.speech_dbfs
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
        checksum = hashlib.sha256((stage / file).read_bytes()).hexdigest()
        rows.append({"file": file, **row, "sha256": checksum})
    return rows


def _write_tables(plan: Plan, rows: list[list[Row]], stage: Path) -> None:
    """`rows` is indexed by sentence, the practice first, and then by condition."""
    practice, tested = rows[: len(plan.practice)], rows[len(plan.practice) :]
    write_csv(stage / layout.PRACTICE_FILE, (row for own in practice for row in own))
    write_csv(stage / layout.MANIFEST_FILE, (row for own in tested for row in own))
    lists = counterbalance(len(tested), len(plan.conditions), plan.seed)
    shown = "file", "sentence", *Condition._fields
    write_csv(
        stage / layout.LISTS_FILE,
        (
            {"list": number, "trial": trial, **{k: tested[sentence][condition][k] for k in shown}}
            for number, order in enumerate(lists, 1)
            for trial, (sentence, condition) in enumerate(order, 1)
        ),
    )
    texts = ({"file": item.name, "transcript": item.transcript} for item in plan.sentences)
    write_csv(stage / layout.TRANSCRIPTS_FILE, texts)
