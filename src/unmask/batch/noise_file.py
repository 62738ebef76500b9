"""Writing a generated noise of any length to a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unmask.audio.reading import AUDIO_SUFFIXES
from unmask.audio.writing import write_blocks
from unmask.core.files import PathLike, check_output
from unmask.core.locks import locked_file
from unmask.core.long_arrays import Spool, pieces
from unmask.core.types import Array
from unmask.corpus.babble import is_written_table, talkers_path, write_talkers
from unmask.corpus.generated import generate_noise
from unmask.corpus.noise_kinds import NoiseKind
from unmask.corpus.sources import files_of


def write_noise(
    path: PathLike,
    kind: str,
    duration_s: float,
    rate_hz: int,
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write what `generate_noise` gives, and beside a babble the table of its talkers."""
    path = Path(path)
    inputs = files_of(options["speech"]) if "speech" in options else []
    with locked_file(path, overwrite=overwrite, inputs=inputs), Spool(path.parent) as spool:
        table = talkers_path(path)
        is_ours = table.is_file() and is_written_table(table)
        # Recordings whose names differ only in the suffix have one table between them.
        is_shared = any(
            path.with_suffix(end).exists() for end in AUDIO_SUFFIXES - {path.suffix.lower()}
        )
        if kind == NoiseKind.BABBLE and (is_shared or (table.exists() and not is_ours)):
            check_output(table, overwrite=overwrite and is_ours)
        noise = generate_noise(kind, duration_s, rate_hz, spool=spool, **options)

        def blocks() -> Iterator[Array]:
            yield from pieces(noise.recordings[0])
            # Just before the sound takes its place, so that a finished babble never lacks it.
            if noise.speech:
                write_talkers(path, noise.speech)
            elif is_ours and not is_shared:
                table.unlink()

        write_blocks(path, blocks(), rate_hz, 1)
