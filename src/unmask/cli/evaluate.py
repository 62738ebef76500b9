"""`unmask evaluate`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unmask.cli.common import (
    OutputFolder,
    Overwrite,
    Seed,
    Speech,
    aligned,
    print_notes,
    progress_bar,
)
from unmask.core.defaults import TEST_SENTENCES, TEST_SNRS_DB

if TYPE_CHECKING:
    from unmask.metrics.summary import Interval
    from unmask.studies.evaluation.result import Evaluation


def evaluate(
    model: Annotated[
        list[str],
        Option("--model", metavar="MODEL", help="A model to score; repeat to compare several."),
    ],
    speech: Speech,
    noise: Annotated[
        list[Path],
        Option(metavar="FILE_OR_DIR", help="A noise, as a file or a folder; repeat for several."),
    ],
    output: OutputFolder,
    sentences: Annotated[int, Option(min=1, help="The most sentences to score.")] = TEST_SENTENCES,
    snr: Annotated[
        list[float], Option(metavar="DB", help="An SNR; repeat the option for several.")
    ] = [*TEST_SNRS_DB],  # noqa: B006 (it is never changed)
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score models on the same mixtures of speech and noise.

    Mixes each sentence with the second half of each noise at each SNR, and leaves out the talkers
    in a model's training record. Writes every score, means and paired differences with 95 %
    confidence intervals, a figure, and a methods paragraph.
    """
    from unmask.studies.evaluation import run

    result = run.evaluate(
        model,
        speech,
        noise,
        sentences=sentences,
        snrs_db=snr,
        seed=seed,
        output=output,
        overwrite=overwrite,
        progress=progress_bar,
    )
    print_notes(result.notes)
    count = len({row["sentence"] for row in result.rows})
    print(f"Means and 95 % confidence intervals over {count} sentence(s)")
    first, *others = result.models
    for name in result.models:
        columns = [*result.gains, "hit_fa", "hit_fa_fixed"]
        print(f"\n{name}\n{_table(result, columns, partial(result.interval, model=name))}")
    for name in others:
        difference = partial(result.difference, model=name, baseline=first)
        print(f"\n{name} minus {first}, paired\n{_table(result, result.gains, difference)}")
    print(f"\nWrote the tables, a figure and the methods to {output}")


def _table(result: "Evaluation", columns: Sequence[str], find: Callable[..., "Interval"]) -> str:
    from unmask.metrics.measures import title_of
    from unmask.reports.study import interval_text

    places = [(noise, snr_db) for noise in result.noises for snr_db in [*result.snrs_db, None]]
    rows = [["noise", "SNR dB", *map(title_of, columns)]]
    for noise, snr_db in [*places, (None, None)] if result.noises[1:] else places:
        cells = (interval_text(find(c, snr_db=snr_db, noise=noise), _form(c)) for c in columns)
        rows.append([noise or "all", "all" if snr_db is None else f"{snr_db:g}", *cells])
    return aligned(rows)


def _form(column: str) -> str:
    if column.startswith("hit_fa"):
        return ".1f"
    return "+.1f" if column.endswith("_db") else "+.3f"
