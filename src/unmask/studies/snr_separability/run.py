"""Running the study and writing its folder."""

from dataclasses import asdict, replace
from pathlib import Path

from unmask.analysis import tsne
from unmask.core.files import PathLike, check_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.masks.local_snr import check_classes, snr_classes
from unmask.reports.study import Report
from unmask.studies.conditions import Condition
from unmask.studies.folder import StudyFolder
from unmask.studies.snr_separability.classifiers import check, classify
from unmask.studies.snr_separability.design import FEATURES, TASKS, Data, Settings
from unmask.studies.snr_separability.distribution import Distribution
from unmask.studies.snr_separability.findings import Findings
from unmask.studies.snr_separability.fine import estimate
from unmask.studies.snr_separability.maps import VIEWS, map_band
from unmask.studies.snr_separability.report import build_report, plate_names
from unmask.training.dbn import thresholds_for
from unmask.training.snr_data import load_material

TABLES = ("table-1.csv", "snr-errors.csv", "maps.csv")


def separability_study(
    speech: PathLike,
    noise: PathLike,
    folder: PathLike,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Write results.csv, three more tables, the figures and report.html to `folder`.

    Finished conditions are kept there, so an interrupted study resumes.
    """
    tsne.check_installed()
    check_folder(folder)
    settings = settings or Settings()
    snrs_db = tuple(dict.fromkeys(map(float, settings.snrs_db)))
    settings = replace(
        settings, snrs_db=snrs_db, map_bands=tuple(dict.fromkeys(settings.map_bands))
    )
    (training, validation, test), _ = load_material(
        Path(speech), Path(noise), settings, seed, test=True
    )
    distribution = Distribution.of(training, seed)
    thresholds_db = {task: thresholds_for(distribution.bands_db, *task) for task in TASKS}
    for limits_db in thresholds_db.values():
        check_classes(snr_classes(distribution.bands_db, limits_db), limits_db)
    data = Data(training, validation, test, thresholds_db, seed)

    study = StudyFolder(
        folder,
        "separability",
        asdict(settings) | {"seed": seed, "speech": Path(speech).name, "noise": test.noise.name},
        _conditions(data, settings),
        figures=plate_names(settings),
        tables=TABLES,
        libraries=["openTSNE"],
        overwrite=overwrite,
        inputs=[speech, noise],
    )
    results = iter(study.run(workers, scheduler, progress))
    classified = {features: next(results) for features in FEATURES}
    fine, larger, context = next(results), next(results), next(results)
    maps = {band: [next(results) for _ in VIEWS] for band in settings.map_bands}
    findings = Findings(settings, data, distribution, classified, larger, context, fine, maps)

    report = build_report(findings)
    study.write([row for result in classified.values() for row in result.rows], report)
    map_rows = [result.rows[0] for views in maps.values() for result in views]
    for name, rows in zip(TABLES, (distribution.table(snrs_db), fine.rows, map_rows), strict=True):
        write_csv(study.path / name, rows)
    return report


def _conditions(data: Data, settings: Settings) -> list[Condition]:
    """The longest come first, so that workers finish together."""
    frames, schedule = settings.frames, settings.schedule
    return [
        *(Condition(classify, (data, features, frames, schedule)) for features in FEATURES),
        Condition(estimate, (data, settings.mixtures)),
        Condition(check, (data, "linear", None, settings.larger)),
        Condition(check, (data, "context", frames, schedule)),
        *(
            Condition(map_band, (data, band, view, settings.map_samples))
            for band in settings.map_bands
            for view in VIEWS
        ),
    ]
