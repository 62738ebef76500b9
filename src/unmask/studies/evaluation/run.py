"""Running models on the same mixtures."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isnan, nan
from numbers import Integral
from pathlib import Path

from unmask.core.defaults import TEST_SENTENCES, TEST_SNRS_DB
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.progress import Progress, silent
from unmask.core.types import Array, Row
from unmask.corpus.mixing import check_mixing
from unmask.corpus.noise import Noise
from unmask.corpus.sources import Source, files_of, separate
from unmask.metrics.classification import band_worth, fixed_mask_scores
from unmask.metrics.measures import BUILT_IN, Measure, added_measures, column_of
from unmask.models.file import ModelSource, load_model
from unmask.models.model import Model
from unmask.studies.evaluation.material import Material, Noises, distinct, gather, noise_sources
from unmask.studies.evaluation.result import Evaluation, evaluation_folder, write_files
from unmask.studies.evaluation.wording import methods
from unmask.studies.trial import NO_LABELS, Function, Trial

System = ModelSource | Function
Systems = System | Sequence[System] | Mapping[str, System]


def evaluate(
    model: Systems,
    speech: Source,
    noise: Noises,
    *,
    sentences: int = TEST_SENTENCES,
    snrs_db: Iterable[float] | float = TEST_SNRS_DB,
    seed: int = 0,
    output: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Score models on up to `sentences` sentences, each mixed with every noise at every SNR in dB.

    `model` is a shipped model's name, a model file, a `Model`, or any function `f(x, rate_hz)` that
    takes and returns audio shaped (samples,). `speech` is a path, an (x, rate_hz) pair or a list of
    those; talkers that a model was trained on are left out. `noise` is the same or a `Noise`, and
    only the second half of each recording is used. For several models or noises, give a list, or a
    dict that names them. `seed` picks the sentences and the stretches of noise.

    `output` is a folder to save into, which is checked before the work; `overwrite` replaces an
    earlier result there. `progress` wraps the mixtures, as `rich.progress.track` does.

    >>> speech, hiss = np.random.default_rng(0).normal(size=(2, 64000))
    >>> def quieter(x, rate_hz):
    ...     return x / 2
    >>> result = evaluate(["logmmse", quieter], (speech, 16000), (hiss, 16000), snrs_db=[0, 5])
    >>> result
    <Evaluation of logmmse, quieter on 1 sentence(s) in array at 2 SNR(s)>
    >>> result.interval("stoi_gain", snr_db=0, model="quieter").mean
    0.0
    """
    given, snrs_db = _named(model), _checked(sentences, snrs_db, seed)
    systems = {name: one if callable(one) else load_model(one) for name, one in given.items()}
    if output is None:
        return _run(systems, speech, noise, sentences, snrs_db, seed, progress)
    speech, noise = separate(speech), noise if isinstance(noise, Mapping) else noise_sources(noise)
    sources = [speech, *(one for one in noise_sources(noise) if not isinstance(one, Noise))]
    inputs = [one for one in given.values() if isinstance(one, str | os.PathLike)]
    inputs += [path for source in sources for path in files_of(source)]
    with evaluation_folder(output, overwrite, inputs) as folder:
        result = _run(systems, speech, noise, sentences, snrs_db, seed, progress)
        write_files(result, folder.stage)
    return result


def _run(
    systems: Mapping[str, Model | Function],
    speech: Source,
    noise: Noises,
    sentences: int,
    snrs_db: Sequence[float],
    seed: int,
    progress: Progress,
) -> Evaluation:
    notes: list[str] = []
    added = added_measures()
    models = {name: one for name, one in systems.items() if isinstance(one, Model)}
    material = gather(speech, noise, models, sentences, seed, notes)
    rows = _score(systems, material, snrs_db, seed, added, notes, progress)
    for name in systems:
        titles = {"hit_fa": "HIT-FA"} if name in models else {}
        titles |= {column_of(one, "gain"): BUILT_IN.get(one, one) for one in [*BUILT_IN, *added]}
        notes += [
            f"{title} is undefined for {count} mixture(s) of {name}, which its means leave out"
            for column, title in titles.items()
            if (count := sum(isnan(row[column]) for row in rows if row["model"] == name))
        ]
    said = tuple(dict.fromkeys(notes))
    return Evaluation(rows, said, methods(systems, material, snrs_db, list(added), said, seed))


def _score(
    systems: Mapping[str, Model | Function],
    material: Material,
    snrs_db: Sequence[float],
    seed: int,
    added: Mapping[str, Measure],
    notes: list[str],
    progress: Progress,
) -> list[Row]:
    rows = []
    conditions: dict[tuple[object, ...], list[tuple[Row, Array]]] = defaultdict(list)
    count = len(material.sentences) * len(material.noises) * len(snrs_db)
    for labels, mixture in progress(material.mixtures(snrs_db, seed), "Evaluating", count):
        trial = Trial(mixture, added, notes.append)
        for name, system in systems.items():
            row = dict(labels)
            if isinstance(system, Model):
                row |= trial.score_model(system)
                condition = name, row["noise"], row["snr_db"], mixture.rate_hz
                conditions[condition].append((row, band_worth(trial.labels(system))))
            else:
                row |= trial.score_function(system, name) | NO_LABELS._asdict()
            row |= {"hit_fa_fixed": nan, "model": name, "rate_hz": mixture.rate_hz}
            rows.append(row)
    for members in conditions.values():
        fixed = fixed_mask_scores([worth for _, worth in members])
        for (row, _), hit_fa in zip(members, fixed, strict=True):
            row["hit_fa_fixed"] = hit_fa
    return rows


def _named(model: Systems) -> dict[str, System]:
    if isinstance(model, Mapping):
        names, systems = [*map(str, model)], list(model.values())
    else:
        systems = list(model) if isinstance(model, list | tuple) else [model]  # type: ignore[list-item]
        names = [*map(_name_of, systems)]
    if not systems:
        raise UnmaskError("the list of models is empty; give at least one")
    for one in systems:
        if not (callable(one) or isinstance(one, str | os.PathLike | Model)):
            raise UnmaskError(
                "a model is a name, a file, a Model or a function f(x, rate_hz), "
                f"not a {type(one).__name__}"
            )
    return dict(zip(distinct(names), systems, strict=True))


def _name_of(system: System) -> str:
    if isinstance(system, str | os.PathLike):
        return Path(system).stem
    if isinstance(system, Model):
        return str(system.training.get("recipe", "model"))
    function = getattr(system, "func", system)  # That of a functools.partial.
    return getattr(function, "__name__", type(function).__name__).replace("<lambda>", "function")


def _checked(sentences: int, snrs_db: Iterable[float] | float, seed: int) -> list[float]:
    each = snrs_db if isinstance(snrs_db, Iterable) else [snrs_db]
    snrs_db = list(dict.fromkeys(map(float, each)))
    for snr_db in snrs_db:
        check_mixing(snr_db)
    if not (isinstance(sentences, Integral) and sentences >= 1 and snrs_db):
        raise UnmaskError(
            f"{sentences} sentence(s) at {len(snrs_db)} SNR(s) leave nothing to score; "
            "ask for a whole number of each, and at least one"
        )
    if not (isinstance(seed, Integral) and seed >= 0):
        raise UnmaskError(f"seed={seed} must be a whole number, 0 or more")
    return snrs_db
