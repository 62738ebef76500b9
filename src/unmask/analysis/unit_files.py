"""Writing an SNR map or features with their axes: a picture, CSV, NPZ or MAT, by suffix.

Blocks go to the disk as they come, so the length of a recording costs no memory.
"""

import math
import shutil
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from unmask.analysis.units import UnitBlocks
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path
from unmask.core.progress import Progress, silent
from unmask.core.types import Array
from unmask.stages import Grid, TimeFrequency, join

PICTURES = ("png", "pdf", "svg")
FORMATS = (*PICTURES, "csv", "npz", "mat")
MAX_MAT_BYTES = 2_000_000_000
PICTURE_COLUMNS = 1500
# Data types and an array class of the level 5 MAT format.
_MI_INT8, _MI_INT32, _MI_UINT32, _MI_SINGLE, _MI_MATRIX, _MX_SINGLE = 1, 5, 6, 7, 14, 7


def format_of(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise UnmaskError(f"cannot tell what to write to {path}; end it in .{', .'.join(FORMATS)}")
    return suffix


def write_units(
    path: PathLike, units: UnitBlocks, duration_s: float, progress: Progress = silent
) -> None:
    """Write atomically. `duration_s` may be an estimate."""
    kind, frames = format_of(path), duration_s / units.grid.hop_s
    if kind == "mat":
        _check_mat(4 * math.prod(units.shape) * frames)
    blocks = iter(units)
    if (first := next(blocks, None)) is None:
        raise UnmaskError(f"the recording lasts {duration_s:.3f} s, too short for a single frame")
    count = math.ceil(frames / first.shape[-1])
    units = replace(units, blocks=progress(chain([first], blocks), "Analysing", count))
    with atomic_path(path) as partial, partial.open("wb") as file:
        if kind in PICTURES:
            from unmask.analysis.unit_pictures import ams_picture, snr_picture

            coarse = _pooled(units, max(1, math.ceil(frames / PICTURE_COLUMNS)))
            if units.modulation_hz is None:
                snr_picture(coarse).savefig(file, format=kind)
            else:
                ams_picture(coarse, units.modulation_hz, units.suffixes).savefig(file, format=kind)
        elif kind == "csv":
            _write_csv(file, units)
        else:
            with tempfile.TemporaryFile(dir=partial.parent) as spool:
                _write_arrays(file, units, kind, spool)


def _check_mat(size: float) -> None:
    if size > MAX_MAT_BYTES:
        raise UnmaskError(
            f"the values take {size / 1e9:.1f} GB, and a MAT file holds {MAX_MAT_BYTES / 1e9:g}; "
            "write .npz, or split the recording"
        )


def _pooled(units: UnitBlocks, size: int) -> TimeFrequency:
    """The means of every `size` frames."""

    def means() -> Iterator[Array]:
        waiting = np.empty((*units.shape, 0), np.float32)
        for block in units:
            waiting = join(waiting, block)
            whole, waiting = np.split(waiting, [waiting.shape[-1] // size * size], axis=-1)
            yield whole.reshape(*units.shape, -1, size).mean(axis=-1)
        if waiting.size:
            yield waiting.mean(axis=-1, keepdims=True)

    grid = units.grid
    start_s = grid.start_s + (size - 1) / 2 * grid.hop_s
    return TimeFrequency(join(*means()), Grid(grid.centres_hz, start_s, size * grid.hop_s))


def _write_csv(file: BinaryIO, units: UnitBlocks) -> None:
    """A row for each frame, and a column for each band, or each band's features in turn."""
    bands = [f"{hz:.0f}Hz" for hz in units.grid.centres_hz]
    if units.modulation_hz is None:
        columns, form = [f"snr_db_{band}" for band in bands], "%.2f"
    else:
        pairs = list(zip(units.modulation_hz, units.suffixes, strict=True))
        columns = [f"ams_{band}_{hz:.0f}Hz{end}" for band in bands for hz, end in pairs]
        form = "%.6g"
    file.write(",".join(["time_s", *columns]).encode() + b"\n")
    line, done = ",".join(["%.5f", *[form] * len(columns)]).encode() + b"\n", 0
    for block in units:
        times_s = units.grid.times_s(block.shape[-1]) + done * units.grid.hop_s
        rows = np.vstack([times_s, block.reshape(len(columns), -1)]).T.tolist()
        file.writelines(line % tuple(row) for row in rows)
        done += len(rows)


def _write_arrays(file: BinaryIO, units: UnitBlocks, kind: str, spool: Any) -> None:
    # In Fortran order time varies slowest, so blocks simply follow one another.
    frames = 0
    for block in units:
        spool.write(block.astype(np.float32, copy=False).tobytes("F"))
        frames += block.shape[-1]
    spool.seek(0)
    name, shape = "snr_db", (*units.shape, frames)
    axes = {"centres_hz": units.grid.centres_hz, "times_s": units.grid.times_s(frames)}
    if units.modulation_hz is not None:
        name, axes = "ams", {"modulation_hz": units.modulation_hz, **axes}
    (_write_npz if kind == "npz" else _write_mat)(file, axes, name, shape, spool)


# NumPy and SciPy write only arrays that are in memory. So they write the axes, and the values
# are copied in after them.
def _write_npz(
    file: BinaryIO, axes: dict[str, Any], name: str, shape: tuple[int, ...], values: BinaryIO
) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for axis, array in axes.items():
            with archive.open(f"{axis}.npy", "w") as member:
                np.save(member, array)
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            header = {"descr": np.dtype(np.float32).str, "fortran_order": True, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            shutil.copyfileobj(values, member)


def _write_mat(
    file: BinaryIO, axes: dict[str, Any], name: str, shape: tuple[int, ...], values: BinaryIO
) -> None:
    from scipy.io import savemat

    def element(kind: int, content: bytes) -> bytes:
        return struct.pack("II", kind, len(content)) + content + bytes(-len(content) % 8)

    size = 4 * math.prod(shape)
    _check_mat(size)
    savemat(file, axes)
    head = b"".join(
        [
            element(_MI_UINT32, struct.pack("II", _MX_SINGLE, 0)),
            element(_MI_INT32, np.array(shape, np.int32).tobytes()),
            element(_MI_INT8, name.encode()),
            struct.pack("II", _MI_SINGLE, size),
        ]
    )
    file.write(struct.pack("II", _MI_MATRIX, len(head) + size + -size % 8) + head)
    shutil.copyfileobj(values, file)
    file.write(bytes(-size % 8))
