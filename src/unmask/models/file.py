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
from unmask.models.model import Model

FORMAT_VERSION = 1
MAX_BYTES = 256 << 20
MAX_JSON_BYTES = 32 << 20
SHIPPED = Path(__file__).parent / "shipped"

# Names and their settings are part of the format: a change needs a new version and a migration.
STAGES = {
    "model": "unmask.models.model:Model",
    "gammatone-bank": "unmask.filterbanks.gammatone:GammatoneBank",
    "gammatone-synthesis": "unmask.filterbanks.gammatone_synthesis:GammatoneSynthesis",
    "log-ams": "unmask.features.log_ams:LogAms",
    "stft": "unmask.filterbanks.stft:Stft",
    "spectrum": "unmask.features.spectrum:Spectrum",
    "recurrent-network": "unmask.estimators.recurrent_network:RecurrentNetwork",
    "windowed-network": "unmask.estimators.windowed_network:WindowedNetwork",
    "mel-bank": "unmask.filterbanks.mel:MelBank",
    "mel-synthesis": "unmask.filterbanks.mel_synthesis:MelSynthesis",
    "linear-ams": "unmask.features.linear_ams:LinearAms",
    "layers": "unmask.learning.layers:Layers",
    "standardiser": "unmask.learning.layers:Standardiser",
    "dbn": "unmask.estimators.dbn:Dbn",
    "snr-network": "unmask.estimators.snr_network:SnrNetwork",
    "gmm": "unmask.estimators.gmm:Gmm",
    "gmm-svm": "unmask.estimators.svm:GmmSvm",
    "multiscale-ams": "unmask.features.multiscale_ams:MultiscaleAms",
    "multiscale": "unmask.estimators.multiscale:Multiscale",
    "combiner": "unmask.estimators.multiscale:Combiner",
    "log-mmse": "unmask.estimators.logmmse:LogMmse",
}
BUILT_IN = {"logmmse": "unmask.models.built_in:LOG_MMSE"}

ModelSource = Model | str | os.PathLike[str]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model atomically. Equal models give equal bytes."""
    members: dict[str, bytes] = {}
    document = {"format": "unmask", "version": FORMAT_VERSION, "model": _encode(model, members)}
    members["model.json"] = json.dumps(document, indent=1).encode()
    with atomic_path(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in members.items():
            method = zipfile.ZIP_DEFLATED if name == "model.json" else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)


def fingerprint(model: Model) -> str:
    """A digest that equal models share. One that cannot be saved equals no other, nor itself."""
    members: dict[str, bytes] = {}
    try:
        digest = hashlib.sha256(json.dumps(_encode(model, members)).encode())
    except (UnmaskError, TypeError):
        return os.urandom(32).hex()
    for content in members.values():
        digest.update(content)
    return digest.hexdigest()


def load_model(source: ModelSource) -> Model:
    """Open a shipped model by name, or a model file. A `Model` is returned as it is."""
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
    names = {target: name for name, target in STAGES.items()}
    target = f"{type(value).__module__}:{type(value).__name__}"
    if target not in names:
        raise UnmaskError(f"{target} cannot be saved: a model file holds only known stages")
    fields = dataclasses.fields(value)
    settings = {field.name: _encode(getattr(value, field.name), members) for field in fields}
    return {"stage": names[target], "settings": settings}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": name}:
            return _array(_member(archive, name))
        case {"record": record}:
            return record
        case {"stage": name, "settings": settings}:
            if name not in STAGES:
                raise UnmaskError(f"its stage {name!r} is from a newer release; upgrade unmask")
            decoded = {key: _decode(item, archive) for key, item in settings.items()}
            return resolve_name(STAGES[name])(**decoded)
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
