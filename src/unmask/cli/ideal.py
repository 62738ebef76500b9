"""`unmask ideal`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmask.cli.common import Overwrite, Seed, warn_of_clipping
from unmask.core.defaults import CRITERION_DB, FLOOR, SNR_DB, WINDOW_MS, MaskKind


def ideal(
    speech: Annotated[Path, Argument(help="Clean speech.")],
    noise: Annotated[Path, Argument(help="Noise. A shorter one is looped.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The audio to write.")],
    mask: Annotated[MaskKind, Option(case_sensitive=False, help="The mask.")] = MaskKind.BINARY,
    snr_db: Annotated[
        float | None,
        Option(
            "--snr",
            "--snr-db",
            help=f"The SNR to mix at.  [default: as they are if equally long, else {SNR_DB:g}]",
        ),
    ] = None,
    window_ms: Annotated[float, Option(help="The mask's window.")] = WINDOW_MS,
    criterion_db: Annotated[
        float, Option(help="The local SNR above which the binary mask keeps a unit.")
    ] = CRITERION_DB,
    floor: Annotated[float, Option(help="The lowest gain, from 0 to 1.")] = FLOOR,
    equalise: Annotated[bool, Option(help="Flatten the bank's ripple; the paper does not.")] = True,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Mix speech with noise and apply the ideal mask.

    The result is mono, and has the speech's rate, length and timing.
    """
    from unmask.batch.ideal import write_ideal
    from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis

    clipped = write_ideal(
        speech,
        noise,
        output,
        mask=mask,
        snr_db=snr_db,
        units=GammatoneSynthesis(window_ms=window_ms, equalise=equalise),
        criterion_db=criterion_db,
        floor=floor,
        seed=seed,
        overwrite=overwrite,
    )
    warn_of_clipping(output, clipped)
    print(f"Wrote {output}")
