"""`unmask train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.cli.common import Noise, Overwrite, Seed, Speech, progress_bar


def train(
    speech: Speech,
    noise: Noise,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    recipe: Annotated[
        str, Option(help="may2015: paper A's GMMs and SVMs, for one noise.")
    ] = "may2015",
    window_ms: Annotated[
        float | None, Option(help="may2015: the analysis window.  [default: 32]")
    ] = None,
    criterion_db: Annotated[
        float | None, Option(help="The local SNR above which a unit is speech.  [default: -5]")
    ] = None,
    snr_db: Annotated[
        list[float] | None,
        Option("--snr", "--snr-db", help="An SNR to train at; repeat it.  [default: -5, 0, 5]"),
    ] = None,
    gmm_only: Annotated[
        bool | None, Option("--gmm-only", help="may2015: leave out the SVM layer.")
    ] = None,
    sentences: Annotated[
        int | None,
        Option(help="Sentences to train on, besides 20 for later layers.  [default: the paper's]"),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model from clean speech and noise.

    It uses the first half of each noise recording, which leaves the second for `evaluate`. Long
    utterances are cut to sentence length.
    """
    from unmask.files import check_output
    from unmask.models.file import save_model
    from unmask.training import recipes

    check_output(output, overwrite=overwrite, inputs=[speech, noise])
    options = {
        "window_ms": window_ms,
        "criterion_db": criterion_db,
        "snrs_db": tuple(snr_db) if snr_db else None,
        "gmm_only": gmm_only,
        "sentences": sentences,
    }
    given = {name: value for name, value in options.items() if value is not None}
    model = recipes.train(recipe, speech, noise, seed=seed, progress=progress_bar, **given)
    save_model(model, output)
    print(f"Wrote {output}")
