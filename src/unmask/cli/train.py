"""`unmask train`."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from unmask.cli.common import Noise, Overwrite, Seed, Speech, progress_bar
from unmask.core.errors import UnmaskError


def train(
    context: Context,
    speech: Speech,
    noise: Noise,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help="One of those above.  [default: may2015, or that of --from]"),
    ] = None,
    window_ms: Annotated[float | None, Option(help="The analysis window.  [default: 32]")] = None,
    criterion_db: Annotated[
        float | None,
        Option(
            help="The local SNR above which a unit is speech.  [default: -5; dbn: --thresholds]"
        ),
    ] = None,
    snrs_db: Annotated[
        list[float] | None,
        Option("--snr", "--snr-db", help="An SNR to train at; repeat it.  [default: -5, 0, 5]"),
    ] = None,
    gmm_only: Annotated[bool | None, Option("--gmm-only", help="Leave out the SVM layer.")] = None,
    sentences: Annotated[
        int | None,
        Option(
            help="Sentences to train on; may2015 and multiscale take 20 more.  [default: 120, "
            "or more for a longer --window-ms; dbn: up to 200; local-snr: up to 400]"
        ),
    ] = None,
    features: Annotated[
        str | None, Option(help="AMS inputs: linear, linear+deltas or context.  [default: context]")
    ] = None,
    thresholds: Annotated[
        str | None,
        Option(help="balanced (equal classes) or fixed (-8 and -16 dB).  [default: balanced]"),
    ] = None,
    classes: Annotated[int | None, Option(help="2 or 4 SNR classes.  [default: 2]")] = None,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Adapt this general or live model to the noise."),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(help="How long to train.  [default: 120; 5 with --from]"),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            help="Train for so many steps, which is repeatable; --minutes then has no effect.  "
            "[default: multiscale: 25 a sentence]"
        ),
    ] = None,
    whole_noise: Annotated[
        bool | None, Option("--whole-noise", help="Use the second halves too.")
    ] = None,
    checkpoints: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Keep decoded audio and progress here.  "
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

    \b
    The recipes, and the options that each takes besides --seed:
    may2015     paper A's GMMs and SVMs, for one noise
                --snr --sentences --criterion-db --window-ms --gmm-only
    multiscale  several windows at once, combined into a soft mask, for one noise
                --snr --sentences --criterion-db --steps
    dbn         paper B's deep belief networks, for one noise
                --snr --sentences --criterion-db --features --thresholds --classes
    local-snr   a fine-grained SNR estimator for `unmask snr`, for one noise
                --snr --sentences
    general     a network for any noise; needs the train extra
                --from --minutes --steps --whole-noise --checkpoints
    live        a causal network for streaming; needs the train extra
                --from --minutes --steps --whole-noise --checkpoints
    """
    from unmask.core.files import check_output
    from unmask.corpus.speech import find_speech
    from unmask.models.file import save_model
    from unmask.training import recipes

    recordings = (one.path for source in (speech, noise) for one in find_speech(source))
    inputs = [speech, noise, start_from or speech, *recordings]
    check_output(output, overwrite=overwrite, inputs=inputs)
    recipe = recipe or (recipes.adapting_recipe(start_from) if start_from else "may2015")
    known, scratch = recipes.options_of(recipe), output.with_name(f".{output.name}.unmask-training")
    if checkpoints is None and "checkpoints" in known:
        checkpoints = scratch
    options = {
        "window_ms": window_ms,
        "criterion_db": criterion_db,
        "snrs_db": tuple(snrs_db) if snrs_db else None,
        "gmm_only": gmm_only,
        "sentences": sentences,
        "features": features and features.lower(),
        "thresholds": thresholds and thresholds.lower(),
        "classes": classes,
        "start_from": start_from,
        "minutes": minutes,
        "steps": steps,
        "whole_noise": whole_noise,
        "checkpoints": checkpoints,
    }
    given = {name: value for name, value in options.items() if value is not None}
    flags = {parameter.name: parameter.opts[0] for parameter in context.command.params}
    if foreign := [flags[name] for name in given if name not in known]:
        own = ", ".join(flags[name] for name in options if name in known)
        raise UnmaskError(f"the recipe {recipe} has no option {', '.join(foreign)}; it has {own}")
    model = recipes.train(recipe, speech, noise, seed=seed, progress=progress_bar, **given)
    save_model(model, output)
    shutil.rmtree(scratch, ignore_errors=True)
    print(f"Wrote {output}")
