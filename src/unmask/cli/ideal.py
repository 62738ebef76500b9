"""`unmask ideal`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmask.cli.common import Overwrite, Seed, warn_of_clipping


class MaskKind(StrEnum):
    binary = "binary"
    ratio = "ratio"


def ideal(
    speech: Annotated[Path, Argument(help="Clean speech.")],
    noise: Annotated[Path, Argument(help="Noise. A shorter one is looped.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The audio to write.")],
    mask: Annotated[MaskKind, Option(case_sensitive=False, help="The mask.")] = MaskKind.binary,
    snr_db: Annotated[
        float | None,
        Option(
            "--snr",
            "--snr-db",
            help="The SNR to mix at.  [default: as they are if equally long, else 0]",
        ),
    ] = None,
    window_ms: Annotated[float, Option(help="The mask's window.")] = 32,
    criterion_db: Annotated[
        float, Option(help="The local SNR above which the binary mask keeps a unit.")
    ] = -5,
    floor: Annotated[float, Option(help="The lowest gain, from 0 to 1.")] = 0.1,
    equalise: Annotated[bool, Option(help="Flatten the bank's ripple; the paper does not.")] = True,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Mix speech with noise and apply the ideal mask.

    The result is mono, and has the speech's rate, length and timing.
    """
    from unmask.audio.reading import AudioFile, find_audio, read_mono
    from unmask.audio.writing import write
    from unmask.core.files import check_output
    from unmask.corpus.mixing import mix
    from unmask.corpus.noise import load_noise
    from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
    from unmask.masks.ideal import ideal_binary_mask, ideal_ratio_mask
    from unmask.models.arrays import apply_mask

    check_output(output, overwrite=overwrite, inputs=[speech, *find_audio(noise)])
    rate_hz = AudioFile(speech).rate_hz
    target, recording = read_mono(speech, rate_hz), load_noise(noise, rate_hz)
    masker, extent = recording.recordings[0], slice(None)
    if snr_db is not None or len(masker) != len(target):
        margin_s = 0 if len(masker) == len(target) else 0.25
        mixture = mix(target, recording, rate_hz, snr_db or 0, seed=seed, margin_s=margin_s)
        target, masker, extent = mixture.speech, mixture.noise, mixture.extent
    units = GammatoneSynthesis(window_ms=window_ms, equalise=equalise)
    gains = (
        ideal_binary_mask(target, masker, rate_hz, units, criterion_db)
        if mask is MaskKind.binary
        else ideal_ratio_mask(target, masker, rate_hz, units)
    )
    masked = apply_mask(target + masker, rate_hz, gains, units, floor)
    warn_of_clipping(output, write(output, masked[extent], rate_hz))
    print(f"Wrote {output}")
