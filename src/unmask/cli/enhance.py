"""`unmask enhance`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmask.cli.common import Overwrite, warn_of_clipping


def enhance(
    source: Annotated[Path, Argument(metavar="IN", help="A noisy recording.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The file to write.")],
    model: Annotated[str, Option(help="A model file.")],
    max_attenuation_db: Annotated[
        float | None, Option(min=0, help="Turn nothing down by more; 0 returns the input.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Clean a recording."""
    from unmask.audio.reading import AudioFile
    from unmask.audio.writing import write_blocks
    from unmask.files import check_output
    from unmask.models.driver import enhance_blocks
    from unmask.models.file import load_model

    check_output(output, overwrite=overwrite, inputs=[source, model])
    file = AudioFile(source)
    shape = file.rate_hz, file.channels
    blocks = enhance_blocks(file.blocks, *shape, load_model(model), max_attenuation_db)
    warn_of_clipping(output, write_blocks(output, blocks, *shape, like=file))
