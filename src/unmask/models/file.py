"""The model file: a ZIP archive of `model.json` and NumPy arrays. It holds no code.

The JSON mirrors the model's dataclasses. A stage is {"stage": NAME, "settings": {...}}, where NAME
is a key of STAGES; an array is {"array": MEMBER}; a record is {"record": {...}}.
"""

import dataclasses
import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import atomic_path
from unmask.core.types import Array
from unmask.estimators.onnx_runtime import trust
from unmask.models.model import Model
from unmask.models.registry import STAGES

FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
MAX_JSON_BYTES = 32 << 20
SHIPPED = Path(__file__).parent / "shipped"

BUILT_IN = {"logmmse": "unmask.models.built_in:LOG_MMSE"}

ModelSource = Model | str | os.PathLike[str]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model to the file `path`, atomically. Equal models give equal bytes.

    >>> save_model(load_model("logmmse"), "mine.unmask")
    >>> load_model("mine.unmask")
    <Model: Spectrum -> LogMmse -> Stft, floor 0>
    """
    members: dict[str, bytes] = {}
    document = {"format": "unmask", "version": FORMAT_VERSION, "model": _encode(model, members)}
    members["model.json"] = json.dumps(document, indent=1, default=_as_json).encode()
    with atomic_path(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in members.items():
            method = zipfile.ZIP_DEFLATED if name == "model.json" else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)


def check_record(record: dict[str, Any]) -> None:
    """Refuse a training record that could not be saved, before any time is spent on training."""
    try:
        json.dumps(record, default=_as_json)
    except TypeError as error:
        raise UnmaskError(f"the model's training record cannot be saved: {error}") from None


def fingerprint(model: Model) -> str:
    """A digest that equal models share. One that cannot be saved equals no other, nor itself."""
    members: dict[str, bytes] = {}
    try:
        digest = hashlib.sha256(json.dumps(_encode(model, members), default=_as_json).encode())
    except (UnmaskError, TypeError):
        return os.urandom(32).hex()
    for content in members.values():
        digest.update(content)
    return digest.hexdigest()


def load_model(source: ModelSource) -> Model:
    """Open `source`: "general", "live" or "logmmse", or the path of a model file.

    A `Model` is returned as it is. A file holds only data, and can name only registered stages.

    >>> load_model("logmmse").estimator
    LogMmse(hop_s=0.016, initial_s=0.25)
    """
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and source.lower() in BUILT_IN:
        return resolve_name(BUILT_IN[source.lower()])
    shipped = {path.stem: path for path in SHIPPED.glob("*.unmask")}
    path = shipped.get(source.lower(), Path(source)) if isinstance(source, str) else Path(source)
    if not path.is_file():
        names = ", ".join(sorted([*shipped, *BUILT_IN]))
        raise UnmaskError(f"{source} is neither a model file nor a shipped model ({names})")
    status = path.stat()
    return _read(path.resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, stamp: tuple[int, ...]) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_BYTES or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
                raise UnmaskError(f"it unpacks to {size >> 20} MB; the limit is {MAX_BYTES >> 20}")
            document = json.loads(_member(archive, "model.json"))
            if document["version"] > FORMAT_VERSION:
                raise UnmaskError(
                    f"it has format version {document['version']}, newer than this release's "
                    f"{FORMAT_VERSION}; upgrade unmask"
                )
            model = _decode(document["model"], archive)
            if not isinstance(model, Model):
                raise TypeError("it holds no model")
            return model
    except UnmaskError as error:
        raise UnmaskError(f"cannot open the model {path}: {error}") from error
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # From the archive.
        *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),  # From its content.
    ) as error:
        raise UnmaskError(f"{path} is damaged or is not an unmask model ({error})") from error


def _encode(value: Any, members: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        name, content = f"{len(members)}.npy", io.BytesIO()
        np.save(content, np.ascontiguousarray(value), allow_pickle=False)
        members[name] = content.getvalue()
        return {"array": name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {"record": value}
    if isinstance(value, tuple | list):
        return [_encode(item, members) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if (stage := STAGES.name_of(type(value))) is None:
        raise UnmaskError(
            f"{type(value).__name__} cannot be saved: a model file holds only numbers, text, "
            "arrays and registered stages, never code. See unmask.register_stage"
        )
    given = (
        field.name
        for field in dataclasses.fields(value)
        if field.init
        and not ("added" in field.metadata and getattr(value, field.name) == field.default)
    )
    settings = {name: _encode(getattr(value, name), members) for name in given}
    return {"stage": stage, "settings": settings}


def _as_json(value: Any) -> Any:
    """For the values in a training record that JSON does not know."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range | set):
        return sorted(value)
    raise UnmaskError(f"the model's training record holds {value!r:.60}, which cannot be saved")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": name}:
            array = _array(_member(archive, name))
            is_shipped = Path(str(archive.filename)).parent == SHIPPED.resolve()
            return trust(array) if is_shipped else array
        case {"record": record}:
            return record
        case {"stage": name, "settings": settings}:
            if name not in STAGES:
                raise UnmaskError(
                    f"its stage {name!r} is unknown; upgrade unmask, or install or import the "
                    "package that registers it"
                )
            decoded = {key: _decode(item, archive) for key, item in settings.items()}
            return STAGES[name](**decoded)
        case list():
            return tuple(_decode(item, archive) for item in value)
    return value


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _array(content: bytes) -> Array:
    """As `np.load`, which would allocate whatever size the header claims before checking it."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(content, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()
