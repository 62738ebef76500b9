"""`unmask results`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.cli.common import Overwrite, Seed, aligned, print_notes
from unmask.cli.listen import StimulusFolder
from unmask.core.errors import UnmaskError
from unmask.listening.design import SIMULATED_SRT_DB


def results(
    folder: StimulusFolder,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="The folder to write.  [default: SET/results, or SET/simulated-results]",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="CODE", help="Leave a listener out of the group; repeat for several."),
    ] = None,
    simulate: Annotated[
        int | None, Option(min=1, metavar="N", help="Score N simulated listeners, not people.")
    ] = None,
    simulated_srt: Annotated[
        list[str] | None,
        Option(
            metavar="[TREATMENT=]DB",
            help="Their true threshold; repeat to set treatments apart.  "
            f"[default: {SIMULATED_SRT_DB:g}]",
        ),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score a listening test and find its thresholds.

    Writes words correct, speech reception thresholds with 95 % confidence intervals, and measured
    against STOI-predicted benefit, as tidy CSV files and report.html.
    """
    from unmask.listening.scoring.results import REPORT_FILE, listening_results
    from unmask.listening.scoring.wording import listener_cells, threshold_cells
    from unmask.listening.simulation import simulate_listeners
    from unmask.listening.stimulus_set import StimulusSet

    if simulated_srt and not simulate:
        raise UnmaskError("--simulated-srt needs --simulate N")
    output = output or folder / ("simulated-results" if simulate else "results")
    stimuli, listeners = StimulusSet(folder), None
    if simulate:
        thresholds_db = dict(
            _threshold(text, stimuli.plan.treatments) for text in simulated_srt or []
        )
        srt_db = thresholds_db.pop("", SIMULATED_SRT_DB)
        listeners = simulate_listeners(stimuli, simulate, srt_db, thresholds_db, seed=seed)
    found = listening_results(stimuli, listeners, exclude=exclude or ())
    found.save(output, overwrite=overwrite)
    print_notes(found.notes)
    print(f"{found.heading}; 95 % confidence intervals over {found.unit}s")
    print(aligned(threshold_cells(found.thresholds)))
    if not simulate:
        print(aligned(listener_cells(found.scores)))
    print(f"Wrote {output / REPORT_FILE}, with its tables beside it")


def _threshold(text: str, treatments: list[str]) -> tuple[str, float]:
    treatment, _, number = text.rpartition("=")
    spellings = {name.lower(): name for name in treatments}
    try:
        return spellings.get(treatment.strip().lower(), treatment.strip()), float(number)
    except ValueError:
        raise UnmaskError(f"--simulated-srt is {text!r}; give -5, or general=-8") from None
