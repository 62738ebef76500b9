"""`unmask snr` and `unmask features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from unmask.cli.common import Overwrite, progress_bar
from unmask.core.defaults import WINDOW_MS, FeatureKind
from unmask.core.locks import locked_file

if TYPE_CHECKING:
    from unmask.analysis.units import UnitBlocks

Recording = Annotated[Path, Argument(metavar="FILE", help="A recording.")]
Output = Annotated[
    Path,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="The file to write: .png, .pdf, .svg, .csv, .npz or .mat.",
    ),
]
AnalysisRate = Annotated[
    int | None,
    Option(
        "--rate-hz",
        help="Analyse at 8000, 12000 or 16000 Hz.  [default: the highest within the file's rate]",
    ),
]


def snr(
    source: Recording,
    output: Output,
    model: Annotated[
        str,
        Option("--model", metavar="MODEL", help="general, logmmse, or a file with a soft mask."),
    ] = "general",
    rate_hz: AnalysisRate = None,
    overwrite: Overwrite = False,
) -> None:
    """Map the local SNR of a noisy recording, in dB.

    The map has 25 mel bands and a frame every 16 ms. For a noise that you have a recording of,
    `unmask train --recipe local-snr` makes a model.
    """
    from unmask.analysis.snr import snr_blocks
    from unmask.audio.reading import AudioFile
    from unmask.filterbanks.mel import MelBank
    from unmask.models.file import load_model

    with locked_file(output, overwrite=overwrite, inputs=[source, model]):
        file, bank = AudioFile(source), None if rate_hz is None else MelBank(rate_hz)
        units = snr_blocks(file.blocks, file.rate_hz, file.channels, load_model(model), bank)
        _write(output, units, file.duration_s)


def features(
    source: Recording,
    output: Output,
    kind: Annotated[
        FeatureKind,
        Option(
            case_sensitive=False,
            help="linear: 25 mel bands x 15 features. log: 31 gammatone bands x 6.",
        ),
    ] = FeatureKind.LINEAR,
    deltas: Annotated[
        bool, Option("--deltas", help="Add differences across frames and across bands.")
    ] = False,
    window_ms: Annotated[float, Option(help="log: the analysis window.")] = WINDOW_MS,
    rate_hz: AnalysisRate = None,
    overwrite: Overwrite = False,
) -> None:
    """Export a recording's AMS features, with their axes.

    The features of several channels are pooled by their RMS.
    """
    from unmask.analysis.units import ams_blocks
    from unmask.audio.reading import AudioFile

    with locked_file(output, overwrite=overwrite, inputs=[source]):
        file = AudioFile(source)
        audio = file.blocks, file.rate_hz, file.channels
        units = ams_blocks(*audio, kind, deltas=deltas, window_ms=window_ms, analysis_hz=rate_hz)
        _write(output, units, file.duration_s)


def _write(output: Path, units: "UnitBlocks", duration_s: float) -> None:
    from unmask.analysis.unit_files import write_units

    write_units(output, units, duration_s, progress_bar)
    print(f"Wrote {output}")
