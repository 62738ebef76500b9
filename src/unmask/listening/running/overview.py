"""What the experimenter sees while a test runs."""

from unmask.core.errors import UnmaskError
from unmask.listening.answers import AnswerStore
from unmask.listening.running.calibration import Calibration
from unmask.listening.scoring.listeners import listener_rows
from unmask.listening.scoring.track_picture import track_pictures
from unmask.listening.scoring.trials import score_trials
from unmask.listening.scoring.wording import listener_cells
from unmask.listening.stimulus_set import StimulusSet
from unmask.reports.pages import render_page


def overview(stimuli: StimulusSet, calibration: Calibration | None) -> dict[str, str]:
    """Pieces of HTML, by the id of the element that each belongs in."""
    store, notes = AnswerStore(stimuli), []
    listeners = store.all()
    try:
        trials = score_trials(stimuli, listeners)
    except UnmaskError as error:
        trials, notes = [], [f"There are no scores yet: {error}."]
    header, *rows = listener_cells(listener_rows(stimuli, listeners, trials))
    times = (f"{store.last_change(one.code):%d %b %H:%M}" for one in listeners)
    cells = [[*header, "Last active"], *([*r, time] for r, time in zip(rows, times, strict=True))]
    tracks = track_pictures(stimuli.plan, trials)
    levels = _level_cells(stimuli, calibration.level_db_spl) if calibration else []
    return {
        "progress": render_page("listen_progress.html", cells=cells, notes=notes, tracks=tracks),
        "levels": render_page("listen_levels.html", calibration=calibration, cells=levels),
    }


def _level_cells(stimuli: StimulusSet, level_db_spl: float) -> list[list[str]]:
    plan, cells = stimuli.plan, [["SNR (dB)", "Speech", "Noise", "Softest", "Loudest"]]
    for snr_db in plan.snrs_db:
        heard = [one.level_db for one in stimuli.stimuli if one.condition.snr_db == snr_db]
        levels_db = *plan.levels_db(snr_db), min(heard), max(heard)
        cells.append([f"{snr_db:g}", *(f"{level_db_spl + one:.1f}" for one in levels_db)])
    return cells
