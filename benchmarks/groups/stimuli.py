"""Unprocessed and log-MMSE stimuli with their scores, against a script of the usual packages."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import logmmse
import numpy as np
import pystoi
import soundfile

from benchmarks.material import RATE_HZ, noise, sentences
from benchmarks.timing import Case
from unmask.listening.design import Design
from unmask.listening.making.stimuli import make_stimuli

EACH_S = 3
MARGIN = RATE_HZ // 2


def cases(full):
    np.seterr(all="ignore")  # Importing logmmse makes every underflow an error.
    for count in (1, 6):
        with TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "speech").mkdir()
            for sentence in sentences(count, EACH_S):
                soundfile.write(folder / f"speech/{sentence.name}.wav", sentence.samples, RATE_HZ)
            soundfile.write(folder / "noise.wav", noise().recordings[0], RATE_HZ)
            design = Design(treatments=("unprocessed", "logmmse"), sentences=count, practice=0)
            paths = folder / "speech", folder / "noise.wav", folder / "set"
            ours = partial(make_stimuli, *paths, design=design, overwrite=True)
            audio_s = count * (EACH_S + 1) * 2 * len(design.tested_snrs_db)
            peer = partial(_script, folder, design.tested_snrs_db)
            yield Case("stimuli", audio_s, ours, "logmmse, pystoi", peer, 2)


def _script(folder, snrs_db):
    masker = soundfile.read(folder / "noise.wav")[0]
    for path in (folder / "speech").iterdir():
        clean = soundfile.read(path)[0]
        padded = np.pad(clean, MARGIN)
        for snr_db in snrs_db:
            noisy = padded + masker[: len(padded)] * clean.std() / masker.std() / 10 ** (
                snr_db / 20
            )
            cleaned = logmmse.logmmse(
                (noisy / np.abs(noisy).max() * 30000).astype("int16"), RATE_HZ
            )
            for sound in noisy, cleaned / 32768:
                for extended in False, True:
                    pystoi.stoi(clean, sound[MARGIN : MARGIN + len(clean)], RATE_HZ, extended)
                soundfile.write(folder / "stimulus.wav", sound, RATE_HZ, "FLOAT")
