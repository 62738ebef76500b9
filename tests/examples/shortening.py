"""Making long jobs short, for tests that run them whole."""

from unmask.estimators.dbn import Schedule
from unmask.reports.study import write_report
from unmask.studies.snr_separability import run as separability
from unmask.studies.window_duration import run as window_duration
from unmask.studies.window_duration.design import Design


def shorten(monkeypatch):
    for name in "PAPER", "QUICK":
        tiny = Design(1, 1, 2, snrs_db=(0.0,), windows_ms=(32,))
        monkeypatch.setattr(window_duration, name, tiny)
    monkeypatch.setattr("unmask.studies.window_duration.material.GENERATED_S", 6)
    brief = Schedule((4, 4), 1, 1)
    small = {"sentences": 10, "frames": 256, "mixtures": 1, "map_samples": 100}
    small |= dict.fromkeys(("schedule", "all_bands", "larger"), brief)
    monkeypatch.setattr(separability, "QUICK_SEPARABILITY", small)
    monkeypatch.setattr("unmask.training.local_snr.POOL_SENTENCES", 6)
    monkeypatch.setattr("socketserver.BaseServer.serve_forever", lambda *_: None)
    monkeypatch.setattr("unmask.studies.folder.write_report", _write_with_blank_figures)


def _write_with_blank_figures(folder, report, *rest):
    """Drawing is half of a tiny study's time, and the studies' own tests cover it."""
    for plate in report.plates:
        plate.figure.clear()
    write_report(folder, report, *rest)


def shorten_networks(monkeypatch):
    from unmask.training.neural import scenes, validation

    monkeypatch.setattr(scenes, "BATCH_SHAPES", [(4, 0.768)])
    monkeypatch.setattr(scenes, "STEM_S", 2.048)
    monkeypatch.setattr(scenes, "STEMS_IN_USE", 8)
    monkeypatch.setattr(validation, "CLIPS", 1)
    monkeypatch.setattr(validation, "SETS", {"mild": validation.SETS["mild"]})
