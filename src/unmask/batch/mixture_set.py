"""Writing a set of mixtures, with their stems, to a folder."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.audio.writing import write
from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike, check_output
from unmask.core.progress import Progress, silent
from unmask.corpus.mixing import MARGIN_S, check_mixing, mix
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.speech import Sentence, draw_sentences, find_speech

PARTS = ("noisy", "speech", "noise")
HALVES = {"first": Noise.first_half, "second": Noise.second_half, "both": lambda whole: whole}
_HIGHEST_PEAK = 0.99


def write_mixtures(
    speech: PathLike,
    noise: PathLike,
    folder: PathLike,
    snrs_db: Iterable[float] = (0.0,),
    *,
    sentences: int | None = None,
    half: str = "second",
    rate_hz: int | None = None,
    margin_s: float = MARGIN_S,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[dict[str, object]]:
    """Mix every utterance, or a draw of `sentences`, at every SNR. Returns a row for each mixture.

    A mixture and its stems are mono float WAV files of one name, in noisy/, speech/ and noise/.
    The noise comes from the half that training never sees, unless `half` says otherwise.
    The rate is the speech's highest unless given. One utterance has the same noise segment at
    every SNR. Where a peak would pass full scale all three files are turned down, by `gain_db`.
    """
    folder, snrs_db = Path(folder), list(dict.fromkeys(snrs_db))
    for snr_db in snrs_db:
        check_mixing(snr_db, margin_s)
    if half not in HALVES:
        raise UnmaskError(f"half is {half!r}; choose from {', '.join(HALVES)}")
    _check_outside(folder, Path(speech), Path(noise))
    utterances = find_speech(speech)
    if rate_hz is None:
        rate_hz = max(AudioFile(utterance.path).rate_hz for utterance in utterances)
    masker = HALVES[half](load_noise(noise, rate_hz))

    sources: Iterable[Sentence]
    if sentences is None:
        names = [utterance.name for utterance in utterances]
        sources = (Sentence(read_mono(u.path, rate_hz), u.name, u.talker) for u in utterances)
    else:
        sources = draw_sentences(utterances, sentences, rate_hz, seed)
        names = [sentence.name for sentence in sources]
    inputs = [*(utterance.path for utterance in utterances), *find_audio(noise)]
    _check_outputs(folder, names, snrs_db, overwrite, inputs)

    rows: list[dict[str, object]] = []
    for index, source in enumerate(progress(sources, "Mixing", len(names))):
        if not source.samples.any():
            raise UnmaskError(f"{source.name} is silent, so it has no SNR; leave it out")
        for snr_db in snrs_db:
            rng = np.random.default_rng([seed, index])
            mixture = mix(source.samples, masker, rate_hz, snr_db, seed=rng, margin_s=margin_s)
            parts = np.stack([getattr(mixture, part) for part in PARTS])
            gain = min(_HIGHEST_PEAK / float(np.abs(parts).max()), 1)
            paths = _paths(index, source.name, snr_db)
            for path, samples in zip(paths.values(), gain * parts, strict=True):
                write(folder / path, samples, rate_hz)
            rows.append(
                {
                    **paths,
                    "source": source.name,
                    "talker": source.talker,
                    "noise_source": masker.name,
                    "noise_half": half,
                    "snr_db": snr_db,
                    "gain_db": round(20 * float(np.log10(gain)), 3),
                    "rate_hz": rate_hz,
                    "speech_start": mixture.extent.start,
                    "speech_stop": mixture.extent.stop,
                    "seed": seed,
                }
            )
    return rows


def _paths(index: int, source: str, snr_db: float) -> dict[str, str]:
    """Where a mixture's files go, relative to the set's folder."""
    stem = re.sub(r"\.[a-zA-Z]\w*(@[\d.]+)?$", "", source.rpartition("/")[2])
    safe = re.sub(r"[^\w-]+", "_", stem)[:50]
    return {part: f"{part}/{index + 1:04d}_{safe}_{snr_db:+.15g}dB.wav" for part in PARTS}


def _check_outside(folder: Path, *sources: Path) -> None:
    for source in sources:
        if any((folder / part).resolve().is_relative_to(source.resolve()) for part in PARTS):
            raise UnmaskError(
                f"writing to {folder} would put files inside the input {source}, where they would "
                "later be read as input; choose another output folder"
            )


def _check_outputs(
    folder: Path, names: Sequence[str], snrs_db: list[float], overwrite: bool, inputs: list[Path]
) -> None:
    # Inputs are looked up by identity, since comparing each with each output is quadratic.
    by_inode = {path.stat().st_ino: path for path in inputs}
    for index, name in enumerate(names):
        for snr_db in snrs_db:
            for path in _paths(index, name, snr_db).values():
                if (output := folder / path).exists():
                    twin = by_inode.get(output.stat().st_ino)
                    check_output(output, overwrite=overwrite, inputs=[twin] if twin else [])
