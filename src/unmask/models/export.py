"""What someone needs to port a network to a device."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.output_folder import output_folder
from unmask.core.types import Array
from unmask.models.arrays import enhance
from unmask.models.file import ModelSource, load_model
from unmask.stages import Exports, run_whole

RATE_HZ = 16000
SETTINGS, EXAMPLE = "settings.json", "example.npz"


def export_model(source: ModelSource, folder: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write a network's ONNX graph, the settings around it, and one input with its output.

    `source` is a shipped model's name, a model file or a `Model`. An earlier export in
    `folder` is replaced only with `overwrite`. Gives the paths written.

    >>> [path.name for path in export_model("live", "for-the-device")][:1]
    ['model.onnx']
    """
    model = load_model(source)
    if not (isinstance(model.estimator, Exports) and isinstance(model.synthesis, Exports)):
        raise UnmaskError(
            "only a network can be exported: the model live or general, or one like it"
        )
    audio = _example_audio()
    features = run_whole(model.features.start(RATE_HZ), audio)
    latency = model.latency_samples(RATE_HZ)
    settings = {"rate_hz": RATE_HZ, "latency_samples": latency, "floor": model.floor}
    example: dict[str, Any] = {"audio": audio, "cleaned": enhance(audio, RATE_HZ, model)}
    files: dict[str, bytes] = {}
    for stage in model.estimator, model.synthesis:
        part = stage.export(RATE_HZ, features)
        settings |= part.settings
        example |= part.example
        files |= part.files
    np.savez(arrays := io.BytesIO(), **example)
    files |= {SETTINGS: json.dumps(settings, indent=1).encode(), EXAMPLE: arrays.getvalue()}
    with output_folder(folder, "export", list(files), overwrite=overwrite) as output:
        for name, content in files.items():
            (output.stage / name).write_bytes(content)
    return [output.path / name for name in files]


def _example_audio() -> Array:
    """One second of a gliding, vowel-like sound in noise."""
    time_s = np.arange(RATE_HZ) / RATE_HZ
    harmonics = np.arange(1, 20)[:, None]
    voice = np.sum(np.sin(2 * np.pi * harmonics * (120 + 20 * time_s) * time_s) / harmonics, axis=0)
    noise = np.random.default_rng(0).standard_normal(RATE_HZ)
    return (0.1 * voice * np.sin(3 * np.pi * time_s) ** 2 + 0.02 * noise).astype(np.float32)
