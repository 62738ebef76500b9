"""Running the study and writing its folder."""

from dataclasses import asdict, replace
from typing import Any

from unmask.analysis import tsne
from unmask.core.files import PathLike
from unmask.core.progress import Progress, silent
from unmask.core.workers import check_workers
from unmask.corpus.sources import Source, files_of, name_of
from unmask.masks.local_snr import check_classes, snr_classes
from unmask.reports.study import Report
from unmask.studies.conditions import Condition
from unmask.studies.folder import RESULTS_FILE, study_folder
from unmask.studies.options import QUICK_SEPARABILITY, SEED, WORKERS, with_options
from unmask.studies.snr_separability.classifiers import classify
from unmask.studies.snr_separability.controls import enlarge, vary_inputs
from unmask.studies.snr_separability.design import FEATURES, TASKS, Data, Settings
from unmask.studies.snr_separability.distribution import Distribution
from unmask.studies.snr_separability.findings import Findings
from unmask.studies.snr_separability.fine import estimate
from unmask.studies.snr_separability.maps import VIEWS, map_band
from unmask.studies.snr_separability.material import gather
from unmask.studies.snr_separability.methods import LIBRARIES, methods
from unmask.studies.snr_separability.report import build_report, plate_names
from unmask.training.dbn import thresholds_for

TABLES = ("controls.csv", "table-1.csv", "snr-errors.csv", "maps.csv")


def separability_study(
    speech: Source,
    output: PathLike,
    *,
    noise: "Source | None" = None,
    babble_from: "Source | None" = None,
    quick: bool = False,
    seed: int = SEED,
    workers: int = WORKERS,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Test whether AMS features can tell the local SNR, and write the results into `output`.

    `speech`, and either `noise` or `babble_from`, are each a path, an (x, rate_hz) pair, or a list
    of those. From `babble_from` it makes a babble that holds no talker of `speech`. `quick` uses
    little data. `options` are `sentences` (the most to use), `snrs_db`, `rate_hz` (8000, 12000 or
    16000), `frames` and `mixtures` (to learn from), `map_bands` (from 1 to 25) and
    `map_samples`.

    Conditions run in `workers` processes, or on the Dask cluster at `scheduler`, and an
    interrupted study resumes. `overwrite` replaces another study in the folder. `seed` fixes
    every random choice, and `progress` wraps the long loops. The result's `lead` answers the
    paper's question, and each of its `claims` has a `verdict` and its `evidence`.

    >>> tiny = {"sentences": 10, "frames": 256, "mixtures": 1, "map_samples": 100, "rate_hz": 8000}
    >>> report = separability_study("talker.txt", "study", noise="cafe.wav", workers=1, **tiny)
    >>> report.claims[1].statement
    'AMS features carry information about the local SNR'
    """
    tsne.check_installed()
    check_workers(workers)
    settings = with_options(Settings(), (QUICK_SEPARABILITY if quick else {}) | options)
    material = gather(speech, noise, babble_from, settings, seed)
    training, validation, test = material.sets
    distribution = Distribution.of(training, seed)
    thresholds_db = {task: thresholds_for(distribution.bands_db, *task) for task in TASKS}
    for limits_db in thresholds_db.values():
        check_classes(snr_classes(distribution.bands_db, limits_db), limits_db)
    data = Data(training, validation, test, thresholds_db, seed)

    with study_folder(
        output,
        "separability",
        asdict(settings) | {"seed": seed, "speech": name_of(speech), "noise": test.noise.name},
        _conditions(data, settings),
        figures=plate_names(settings),
        tables=TABLES,
        libraries=LIBRARIES,
        overwrite=overwrite,
        inputs=files_of([one for one in (speech, noise, babble_from) if one is not None]),
    ) as study:
        results = iter(study.run(workers, scheduler, progress))
        varied, fine, larger = next(results), next(results), next(results)
        classified = {features: next(results) for features in FEATURES}
        maps = {band: [next(results) for _ in VIEWS] for band in settings.map_bands}
        findings = Findings(settings, data, distribution, classified, varied, larger, fine, maps)
        report = build_report(findings, material.notes, methods(material, settings, seed))
        others = (
            findings.control_rows(),
            distribution.table(settings.snrs_db),
            fine.rows,
            [result.rows[0] for views in maps.values() for result in views],
        )
        rows = [row for result in classified.values() for row in result.rows]
        study.write(report, {RESULTS_FILE: rows} | dict(zip(TABLES, others, strict=True)))
    return report


def _conditions(data: Data, settings: Settings) -> list[Condition]:
    """The longest come first, so that workers finish together."""
    # So that asking for other maps computes only those.
    shared = replace(settings, map_bands=Settings.map_bands, map_samples=Settings.map_samples)
    return [
        Condition(vary_inputs, (data, shared)),
        Condition(estimate, (data, settings.mixtures)),
        Condition(enlarge, (data, shared)),
        *(Condition(classify, (data, features, shared)) for features in FEATURES),
        *(
            Condition(map_band, (data, band, view, settings.map_samples))
            for band in settings.map_bands
            for view in VIEWS
        ),
    ]
