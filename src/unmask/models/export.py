"""What someone needs to port a network to a device."""

import io
import json
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.output_folder import output_folder
from unmask.core.types import Array
from unmask.models import pauses
from unmask.models.arrays import enhance, estimate_mask
from unmask.models.driver import for_features
from unmask.models.file import SHIPPED, ModelSource, load_model
from unmask.stages import Exports, join, run_whole

RATE_HZ = 16000
SETTINGS, EXAMPLE = "settings.json", "example.npz"
CREDITS = SHIPPED / "CREDITS.md"


def export_model(
    source: ModelSource,
    folder: PathLike,
    *,
    overwrite: bool = False,
    delay_ms: float | None = None,
) -> list[Path]:
    """Write a network's ONNX graph and settings, an example after each stage, and the licence.

    `source` is a shipped model's name, a model file or a `Model`, and `delay_ms` is as for
    `Stream`. An earlier export in `folder` is replaced only with `overwrite`. Gives the paths
    written.

    >>> [path.name for path in export_model("live", "for-the-device")][:1]
    ['model.onnx']
    """
    model = load_model(source)
    model = model if delay_ms is None else model.within(delay_ms, RATE_HZ)
    if not (isinstance(model.estimator, Exports) and isinstance(model.synthesis, Exports)):
        raise UnmaskError(
            "only a network can be exported: the model live or general, or one like it"
        )
    audio = _example_audio()
    prefiltered = join(*for_features(model, lambda: [audio[None]], RATE_HZ, 1)())[0]
    features = run_whole(model.features.start(RATE_HZ), prefiltered)
    settings: dict[str, Any] = {
        "rate_hz": RATE_HZ,
        "latency_samples": model.latency_samples(RATE_HZ),
        "floor": model.floor,
        "pause_floor": pauses.SETTINGS if model.steady_pauses else None,
    }
    example: dict[str, Any] = {
        "audio": audio,
        "prefiltered": prefiltered,
        "gains": np.maximum(estimate_mask(audio, RATE_HZ, model).values.T, model.floor),
        "cleaned": enhance(audio, RATE_HZ, model),
    }
    files: dict[str, bytes] = {}
    for stage in model.estimator, model.synthesis:
        part = stage.export(RATE_HZ, features)
        settings |= part.settings
        example |= part.example
        files |= part.files
    np.savez(arrays := io.BytesIO(), **example)
    files |= {SETTINGS: json.dumps(settings, indent=1).encode(), EXAMPLE: arrays.getvalue()}
    files["LICENSE"] = (distribution("unmask").read_text("licenses/LICENSE") or "").encode()
    files[CREDITS.name] = CREDITS.read_bytes()
    with output_folder(folder, "export", list(files), overwrite=overwrite) as output:
        for name, content in files.items():
            (output.stage / name).write_bytes(content)
    return [output.path / name for name in files]


def _example_audio() -> Array:
    """Two seconds of a gliding, vowel-like sound in noise and hum."""
    time_s = np.arange(2 * RATE_HZ) / RATE_HZ
    harmonics = np.arange(1, 20)[:, None]
    voice = np.sum(np.sin(2 * np.pi * harmonics * (120 + 20 * time_s) * time_s) / harmonics, axis=0)
    hum = np.sum(np.sin(2 * np.pi * harmonics[:3] * 50 * time_s), axis=0)
    noise = np.random.default_rng(0).standard_normal(len(time_s)) + hum / 2
    return (0.1 * voice * np.sin(3 * np.pi * time_s) ** 4 + 0.01 * noise).astype(np.float32)
