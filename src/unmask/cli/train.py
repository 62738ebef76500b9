"""`unmask train`."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from unmask.cli.common import Noise, Overwrite, Seed, Speech, progress_bar


def train(
    speech: Speech,
    noise: Noise,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    recipe: Annotated[
        str | None,
        Option(
            help="may2015: paper A's GMMs and SVMs, for one noise. "
            "multiscale: several windows at once, combined into a soft mask. "
            "dbn: paper B's deep belief networks. local-snr: a fine-grained SNR estimator. "
            "general: a network for any noise. live: a causal one, for streaming.  "
            "[default: may2015, or that of --from]"
        ),
    ] = None,
    window_ms: Annotated[
        float | None, Option(help="may2015: the analysis window.  [default: 32]")
    ] = None,
    criterion_db: Annotated[
        float | None,
        Option(
            help="The local SNR above which a unit is speech.  [default: -5; dbn: --thresholds]"
        ),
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
    features: Annotated[
        str | None, Option(help="dbn: linear, linear+deltas or context.  [default: context]")
    ] = None,
    thresholds: Annotated[
        str | None,
        Option(help="dbn: balanced (equal classes) or fixed (-8 and -16 dB).  [default: balanced]"),
    ] = None,
    classes: Annotated[int | None, Option(help="dbn: 2 or 4 SNR classes.  [default: 2]")] = None,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Adapt this general or live model to the noise."),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(help="general, live: how long to train.  [default: 120; 5 with --from]"),
    ] = None,
    steps: Annotated[
        int | None, Option(help="general, live: train for so many steps, which is repeatable.")
    ] = None,
    whole_noise: Annotated[
        bool | None, Option("--whole-noise", help="general, live: use the second halves too.")
    ] = None,
    checkpoints: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="general, live: keep decoded audio and progress here.  "
            "[default: beside the output, until training ends]",
        ),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model from clean speech and noise.

    It uses the first half of each noise recording, which leaves the second for `evaluate`. Long
    utterances are cut to sentence length. If a network's training is interrupted, the same command
    resumes it.
    """
    from unmask.files import check_output
    from unmask.models.file import load_model, save_model
    from unmask.training import recipes

    check_output(output, overwrite=overwrite, inputs=[speech, noise, start_from or speech])
    if recipe is None:
        recipe = (
            load_model(start_from).training.get("recipe", "general") if start_from else "may2015"
        )
    scratch = output.with_name(f".{output.name}.unmask-training")
    if checkpoints is None and "checkpoints" in recipes.options_of(recipe):
        checkpoints = scratch
    options = {
        "window_ms": window_ms,
        "criterion_db": criterion_db,
        "snrs_db": tuple(snr_db) if snr_db else None,
        "gmm_only": gmm_only,
        "sentences": sentences,
        "features": features,
        "thresholds": thresholds,
        "classes": classes,
        "start_from": start_from,
        "minutes": minutes,
        "steps": steps,
        "whole_noise": whole_noise,
        "checkpoints": checkpoints,
    }
    given = {name: value for name, value in options.items() if value is not None}
    model = recipes.train(recipe, speech, noise, seed=seed, progress=progress_bar, **given)
    save_model(model, output)
    shutil.rmtree(scratch, ignore_errors=True)
    print(f"Wrote {output}")
