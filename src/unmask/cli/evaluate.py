"""`unmask evaluate`."""

from math import isnan
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unmask.cli.common import (
    Noise,
    OutputFolder,
    Overwrite,
    Seed,
    Speech,
    aligned,
    print_notes,
    progress_bar,
)

if TYPE_CHECKING:
    from unmask.studies.evaluation import Evaluation

COLUMNS = {
    "stoi_gain": ("STOI gain", "+.3f"),
    "estoi_gain": ("ESTOI gain", "+.3f"),
    "si_sdr_gain_db": ("SI-SDR gain dB", "+.1f"),
    "hit_fa": ("HIT-FA %", ".1f"),
}


def evaluate(
    model: Annotated[str, Option("--model", metavar="MODEL", help="The model to score.")],
    speech: Speech,
    noise: Noise,
    output: OutputFolder,
    sentences: Annotated[int, Option(min=1, help="The most sentences to score.")] = 60,
    snr: Annotated[
        list[float] | None,
        Option(metavar="DB", help="An SNR; repeat the option for several.  [default: -5, 0, 5]"),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on speech and noise that it has not heard.

    Mixes each sentence with the second half of the noise at each SNR, and leaves out talkers that
    the model was trained on. Writes results.csv, with a row for each mixture, and summary.csv,
    with means and 95 % confidence intervals over sentences.
    """
    from unmask.studies import evaluation

    evaluation.check_folder(output, overwrite=overwrite, inputs=[model, speech, noise])
    result = evaluation.evaluate(
        model,
        speech,
        noise,
        sentences=sentences,
        snrs_db=snr or evaluation.SNRS_DB,
        seed=seed,
        progress=progress_bar,
    )
    result.save(output, overwrite=overwrite)
    print_notes(result.notes)
    count, talkers = (len({row[key] for row in result.rows}) for key in ("sentence", "talker"))
    print(f"Means and 95 % confidence intervals over {count} sentence(s) of {talkers} talker(s)")
    print(_table(result))
    print(f"Wrote {output / evaluation.RESULTS_FILE} and {output / evaluation.SUMMARY_FILE}")


def _table(result: "Evaluation") -> str:
    rows = [["SNR dB", *(title for title, _ in COLUMNS.values())]]
    for snr_db in [*result.snrs_db, None]:
        cells = (_cell(*result.interval(key, snr_db), form) for key, (_, form) in COLUMNS.items())
        rows.append(["all" if snr_db is None else f"{snr_db:g}", *cells])
    return aligned(rows)


def _cell(mean: float, low: float, high: float, form: str) -> str:
    if isnan(mean):
        return "missing"
    return f"{mean:{form}}" + ("" if isnan(low) else f" [{low:{form}}, {high:{form}}]")
