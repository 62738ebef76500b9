"""`unmask mix`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from unmask.cli.common import Noise, OutputFolder, Overwrite, Seed, Speech, progress_bar
from unmask.core.files import check_output


class Half(StrEnum):
    FIRST = "first"
    SECOND = "second"
    BOTH = "both"


def mix(
    speech: Speech,
    noise: Noise,
    output: OutputFolder,
    snr: Annotated[
        list[float] | None,
        Option(metavar="DB", help="SNR over the speech; repeat for several.  [default: 0]"),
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
    ] = Half.SECOND,
    margin: Annotated[
        float, Option(metavar="S", help="Noise before and after the speech, in seconds.")
    ] = 0.25,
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
    from unmask.batch.mixture_set import write_mixtures
    from unmask.core.tables import write_csv

    manifest = output / "manifest.csv"
    check_output(manifest, overwrite=overwrite, inputs=[speech, noise])
    rows = write_mixtures(
        speech,
        noise,
        output,
        snr or [0.0],
        sentences=sentences,
        half=half,
        rate_hz=rate,
        margin_s=margin,
        seed=seed,
        overwrite=overwrite,
        progress=progress_bar,
    )
    write_csv(manifest, rows)
    print(f"Wrote {len(rows)} mixture(s) with their stems, listed in {manifest}")
