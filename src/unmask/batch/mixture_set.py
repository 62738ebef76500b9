"""Writing a set of mixtures, with their stems and a manifest, to a folder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from unmask.audio.writing import write_blocks
from unmask.core.defaults import MARGIN_S, SNR_DB, TEST_HALF, Half
from unmask.core.errors import Tell, UnmaskError, warn
from unmask.core.files import PathLike
from unmask.core.long_arrays import Spool, mapped, pieces
from unmask.core.output_folder import output_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.corpus.mixing import Mixture, check_mixing, mix_long
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.sources import Source, files_of
from unmask.corpus.speech import Sentence, Utterance, draw_sentences, find_speech
from unmask.corpus.utterance import read_or_pass, readable

MANIFEST = "manifest.csv"
PARTS = ("noisy", "speech", "noise")
HALVES = {
    Half.FIRST: Noise.first_half,
    Half.SECOND: Noise.second_half,
    Half.BOTH: lambda both: both,
}
_HIGHEST_PEAK = 0.99


def write_mixtures(
    speech: Source,
    noise: Source,
    folder: PathLike,
    snrs_db: Iterable[float] = (SNR_DB,),
    *,
    sentences: int | None = None,
    half: str = TEST_HALF,
    rate_hz: int | None = None,
    margin_s: float = MARGIN_S,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    tell: Tell = warn,
) -> list[Row]:
    """Mix every utterance, or a draw of `sentences`, at every SNR. Gives the manifest's rows.

    A mixture and its stems are mono float WAV files of one name, in noisy/, speech/ and noise/.
    The noise comes from the half that training never sees, unless `half` says otherwise.
    The rate is the speech's highest unless given. One utterance has the same noise segment at
    every SNR. Where a peak would pass full scale all three files are turned down, by `gain_db`.
    A bad recording is named to `tell` and passed over.
    """
    folder, snrs_db = Path(folder), list(dict.fromkeys(snrs_db))
    for snr_db in snrs_db:
        check_mixing(snr_db, margin_s)
    if half not in HALVES:
        raise UnmaskError(f"half is {half!r}; choose from {', '.join(HALVES)}")
    inputs = [*files_of(speech), *files_of(noise)]
    _check_outside(folder, filter(Path.is_dir, inputs))
    with (
        output_folder(
            folder, "mix", [MANIFEST], overwrite=overwrite, inputs=inputs, unrecorded=_earlier_set
        ) as output,
        Spool(output.stage) as spool,
    ):
        utterances = find_speech(speech)
        if rate_hz is None:
            utterances = readable(utterances, tell)
            rate_hz = max(utterance.rate_hz for utterance in utterances)
        masker = HALVES[Half(half)](load_noise(noise, rate_hz, tell, spool=spool))
        utterances = masker.without_its_talkers(utterances, tell)
        sources: Iterable[Sentence | None] = _whole(utterances, rate_hz, output.stage, tell)
        if sentences is not None:
            sources = draw_sentences(utterances, sentences, rate_hz, seed, tell, spool=spool)

        rows: list[Row] = []
        usable = filter(None, progress(sources, "Mixing", sentences or len(utterances)))
        for index, source in enumerate(usable):
            for snr_db in snrs_db:
                rng = np.random.default_rng([seed, index])
                mixture = mix_long(source.samples, masker, snr_db, rng, margin_s)
                paths = _paths(index, source.name, snr_db)
                output.check(paths.values())
                gain = _write_parts(mixture, [output.stage / path for path in paths.values()])
                rows.append(
                    {
                        **paths,
                        "source": source.name,
                        "talker": source.talker,
                        "noise_source": masker.name,
                        "noise_half": str(half),
                        "snr_db": snr_db,
                        "gain_db": round(20 * float(np.log10(gain)), 3),
                        "rate_hz": rate_hz,
                        "speech_start": mixture.extent.start,
                        "speech_stop": mixture.extent.stop,
                        "seed": seed,
                    }
                )
        if not rows:
            raise UnmaskError("there is nothing to mix; give usable speech, and an SNR")
        write_csv(output.stage / MANIFEST, rows)
    return rows


def _whole(
    utterances: Sequence[Utterance], rate_hz: int, folder: Path, tell: Tell
) -> Iterator[Sentence | None]:
    """Each recording as one sentence, kept until the next is asked for; None for a bad one."""
    for one in utterances:
        with Spool(folder) as spool:
            samples = read_or_pass(one, rate_hz, tell, spool=spool)
            yield None if samples is None else Sentence(samples, one.name, one.talker)


def _write_parts(mixture: Mixture, paths: list[Path]) -> float:
    """Write the files of PARTS, and give the gain that keeps them all under full scale."""
    parts = mapped(np.add, mixture.speech, mixture.noise), mixture.speech, mixture.noise
    peak = max(float(np.abs(piece).max()) for part in parts for piece in pieces(part))
    gain = min(_HIGHEST_PEAK / peak, 1)
    for path, part in zip(paths, parts, strict=True):
        write_blocks(path, (gain * piece for piece in pieces(part)), mixture.rate_hz, 1)
    return gain


def _paths(index: int, source: str, snr_db: float) -> dict[str, str]:
    """Where a mixture's files go, relative to the set's folder."""
    stem = re.sub(r"\.[a-zA-Z]\w*(@[\d.]+)?$", "", source.rpartition("/")[2])
    safe = re.sub(r"[^\w-]+", "_", stem)[:50]
    return {part: f"{part}/{index + 1:04d}_{safe}_{snr_db:+.15g}dB.wav" for part in PARTS}


def _earlier_set(folder: Path) -> list[str]:
    """The files of a set without a record. The manifest came last, so a later file was changed."""
    names, latest = [], float("inf")
    if (manifest := folder / MANIFEST).is_file() and b"noise_half" in manifest.read_bytes():
        # Copying a folder gives its files new times, in any order.
        names, latest = [MANIFEST], manifest.stat().st_mtime + 60
    files = (file for part in PARTS for file in folder.glob(f"{part}/[0-9]*_*_[+-]*dB.wav"))
    return names + [f"{f.parent.name}/{f.name}" for f in files if f.stat().st_mtime <= latest]


def _check_outside(folder: Path, sources: Iterable[Path]) -> None:
    for source in sources:
        if any((folder / part).resolve().is_relative_to(source.resolve()) for part in PARTS):
            raise UnmaskError(
                f"writing to {folder} would put files inside the input {source}, where they would "
                "later be read as input; choose another output folder"
            )
