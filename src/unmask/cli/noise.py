"""`unmask noise`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unmask.cli.common import Overwrite, Seed
from unmask.core.defaults import BABBLE_TALKERS, MODULATION_DEPTH, MODULATION_HZ
from unmask.core.errors import UnmaskError
from unmask.corpus.noise_kinds import LABELS, NoiseKind


def noise(
    kind: Annotated[
        NoiseKind, Argument(metavar="KIND", case_sensitive=False, help="One of the kinds above.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
    duration: Annotated[float, Option(metavar="S", help="Length in seconds.")] = 120,
    rate: Annotated[int, Option(metavar="HZ", help="Sample rate.")] = 16000,
    speech: Annotated[
        Path | None,
        Option(metavar="DIR_OR_LIST", help="Speech to make babble or speech-modulated noise from."),
    ] = None,
    talkers: Annotated[
        int | None, Option(metavar="N", help=f"Talkers in the babble.  [default: {BABBLE_TALKERS}]")
    ] = None,
    modulation: Annotated[
        float | None,
        Option(metavar="HZ", help=f"Modulation rate of pink noise.  [default: {MODULATION_HZ:g}]"),
    ] = None,
    depth: Annotated[
        float | None,
        Option(
            metavar="0..1", help=f"Modulation depth of pink noise.  [default: {MODULATION_DEPTH:g}]"
        ),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Generate a noise. Each is an imitation, not a standard recording.

    \b
    speech-shaped     stationary, with the spectrum of male speech (like ICRA track 1)
    speech-modulated  fluctuates as one talker does (like ICRA track 5); --speech is optional
    modulated-pink    pink noise with a sinusoidal envelope
    babble            several talkers at once; needs --speech
    crackling         clusters of clicks, like a fire
    """
    from unmask.batch.noise_file import write_noise

    options: dict[str, Any] = {}
    for flag, name, value, kinds in (
        ("--speech", "speech", speech, [NoiseKind.BABBLE, NoiseKind.SPEECH_MODULATED]),
        ("--talkers", "talkers", talkers, [NoiseKind.BABBLE]),
        ("--modulation", "modulation_hz", modulation, [NoiseKind.MODULATED_PINK]),
        ("--depth", "depth", depth, [NoiseKind.MODULATED_PINK]),
    ):
        if value is not None:
            if kind not in kinds:
                raise UnmaskError(f"{flag} is for {' and '.join(kinds)}, not {kind}; leave it out")
            options[name] = value
    if speech is None and kind is NoiseKind.BABBLE:
        raise UnmaskError("babble is made from real speech; give --speech with a folder of talkers")
    write_noise(output, kind, duration, rate, seed=seed, overwrite=overwrite, **options)
    print(f"Wrote {output}: {duration:g} s of {LABELS[kind]} at {rate} Hz")
