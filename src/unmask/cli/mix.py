"""`unmask mix`."""

from typing import Annotated

from typer import Option

from unmask.cli.common import Noise, OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.core.defaults import MARGIN_S, SNR_DB, TEST_HALF, Half


def mix(
    speech: Speech,
    noise: Noise,
    output: OutputFolder,
    snr: Annotated[
        list[float] | None,
        Option(
            metavar="DB", help=f"SNR over the speech; repeat for several.  [default: {SNR_DB:g}]"
        ),
    ] = None,
    sentences: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Draw N sentences of about 4 s, not every file whole."),
    ] = None,
    half: Annotated[
        Half,
        Option(
            case_sensitive=False,
            help="Which half of each noise recording to use. Models are trained on the first.",
        ),
    ] = TEST_HALF,
    margin: Annotated[
        float, Option(metavar="S", help="Noise before and after the speech, in seconds.")
    ] = MARGIN_S,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="Sample rate.  [default: that of the speech]")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Mix speech with noise at exact SNRs.

    Writes each mixture and its two stems, in mono and under one name, to noisy/, speech/ and
    noise/, and lists them in manifest.csv.
    """
    from unmask.batch.mixture_set import MANIFEST, write_mixtures

    rows = write_mixtures(
        speech,
        noise,
        output,
        snr or [SNR_DB],
        sentences=sentences,
        half=half,
        rate_hz=rate,
        margin_s=margin,
        seed=seed,
        overwrite=overwrite,
        progress=progress_bar,
    )
    print(f"Wrote {len(rows)} mixture(s) with their stems, listed in {output / MANIFEST}")
