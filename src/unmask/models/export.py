"""What someone needs to port a network to a device."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, atomic_path, check_output
from unmask.core.types import Array
from unmask.filterbanks.stft import Stft
from unmask.models.arrays import enhance
from unmask.models.file import ModelSource, load_model
from unmask.stages import run_whole

RATE_HZ = 16000
GRAPH, SETTINGS, EXAMPLE = "model.onnx", "settings.json", "example.npz"


def export_model(source: ModelSource, folder: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write the ONNX graph, the settings around it, and one input with its expected output."""
    model = load_model(source)
    stft, session = model.synthesis, getattr(model.estimator, "session", None)
    if session is None or not isinstance(stft, Stft):
        raise UnmaskError(
            "only a network can be exported: the model live or general, or one like it"
        )
    paths = [Path(folder, name) for name in (GRAPH, SETTINGS, EXAMPLE)]
    for path in paths:
        check_output(path, overwrite=overwrite)

    audio = _example_audio()
    magnitudes = run_whole(model.features.start(RATE_HZ), audio).T[:, None]
    inputs = {"magnitudes": np.ascontiguousarray(magnitudes)}
    inputs |= {state.name: np.zeros(state.shape, np.float32) for state in session.get_inputs()[1:]}
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
    analysis, synthesis, hop = stft.windows(RATE_HZ)
    settings = {
        "rate_hz": RATE_HZ,
        "fft_size": len(analysis),
        "hop": hop,
        "synthesis_window_length": len(synthesis),
        "latency_samples": stft.lookahead(RATE_HZ) + hop * model.estimator.lookahead_frames,
        "floor": model.floor,
        "inputs": {port.name: port.shape for port in session.get_inputs()},
        "outputs": {name: ["frames", 1, stft.bins] for name in names[:1]}
        | {name: list(outputs[name].shape) for name in names[1:]},
        "network": {
            key: value for key, value in vars(model.estimator).items() if type(value) is int
        },
        "analysis_window": analysis.tolist(),
        "synthesis_window": synthesis.tolist(),
    }
    example: dict[str, Any] = inputs | outputs
    example |= {"audio": audio, "cleaned": enhance(audio, RATE_HZ, model)}
    with (
        atomic_path(paths[0]) as graph,
        atomic_path(paths[1]) as text,
        atomic_path(paths[2]) as data,
    ):
        graph.write_bytes(vars(model.estimator)["graph"].tobytes())
        text.write_text(json.dumps(settings, indent=1))
        np.savez(data, **example)
    return paths


def _example_audio() -> Array:
    """One second of a gliding, vowel-like sound in noise."""
    time_s = np.arange(RATE_HZ) / RATE_HZ
    harmonics = np.arange(1, 20)[:, None]
    voice = np.sum(np.sin(2 * np.pi * harmonics * (120 + 20 * time_s) * time_s) / harmonics, axis=0)
    noise = np.random.default_rng(0).standard_normal(RATE_HZ)
    return (0.1 * voice * np.sin(3 * np.pi * time_s) ** 2 + 0.02 * noise).astype(np.float32)
