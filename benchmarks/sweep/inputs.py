"""One length of audio at one rate, in each form that a job may take. Each is made on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

import unmask
from benchmarks import material
from unmask.audio.header import quantise
from unmask.audio.resampling import resample
from unmask.core.tables import write_csv
from unmask.listening.design import Design

SENTENCE_S, SENTENCES_PER_TALKER, MASKER_S = 4, 3, 60


@dataclass
class Inputs:
    duration_s: int
    rate_hz: int
    scratch: Path

    @cached_property
    def folder(self):
        (folder := self.scratch / f"{self.duration_s}-{self.rate_hz}").mkdir()
        return folder

    @property
    def output(self):
        """A folder that is empty when a job starts."""
        return self.scratch / "output"

    @cached_property
    def stems(self):
        pair = material.mixture(self.duration_s)
        gain = 0.5 / np.abs(pair.noisy).max()
        return [self._at_rate(gain * one) for one in (pair.speech, pair.noise)]

    @cached_property
    def noisy(self):
        return np.add(*self.stems)

    @property
    def heard(self):
        return self.noisy, self.rate_hz

    @property
    def compared(self):
        return self.stems[0], self.noisy, self.rate_hz

    @cached_property
    def mask(self):
        return unmask.ideal_binary_mask(*self.stems, self.rate_hz)

    @cached_property
    def snr_db(self):
        return unmask.ideal_local_snr(*self.stems, self.rate_hz)

    @cached_property
    def labelled(self):
        """One band's features, (frames, features), and whether each frame's SNR is high."""
        features, snr_db = unmask.linear_ams(*self.heard)[5].T, self.snr_db.values[5]
        return features, snr_db > np.median(snr_db)

    @cached_property
    def speech_file(self):
        return self._written("speech.wav", self.stems[0])

    @cached_property
    def noise_file(self):
        return self._written("noise.wav", self.stems[1])

    @cached_property
    def noisy_file(self):
        return self._written("noisy.wav", self.noisy)

    @cached_property
    def raw_file(self):
        quantise(self.noisy, "PCM_16").tofile(self.folder / "noisy.raw")
        return self.folder / "noisy.raw"

    @cached_property
    def masker(self):
        """The noise for a corpus, which does not grow with it."""
        samples = np.resize(np.hstack(material.noise().recordings), MASKER_S * material.RATE_HZ)
        return self._written("masker.wav", self._at_rate(0.5 * samples / np.abs(samples).max()))

    @property
    def sentences(self):
        return max(self.duration_s // SENTENCE_S, 1)

    @cached_property
    def corpus(self):
        """The speech in files of one sentence. A few that follow each other stand for a talker."""
        for index, piece in enumerate(np.array_split(self.stems[0], self.sentences)):
            self._written(f"corpus/{index // SENTENCES_PER_TALKER}/take{index}.wav", piece)
        return self.folder / "corpus"

    @cached_property
    def transcripts(self):
        """They need only differ, since simulated listeners hear nothing."""
        files = enumerate(sorted(self.corpus.rglob("*.wav")))
        rows = ({"file": file, "transcript": f"this is sentence {n} here"} for n, file in files)
        write_csv(self.folder / "transcripts.csv", rows)
        return self.folder / "transcripts.csv"

    @property
    def listening_test(self):
        """The arguments of a test in which every sentence is mixed once and cleaned once."""
        design = Design([0], ["unprocessed", "logmmse"], self.sentences, practice=0)
        return {"speech": self.corpus, "noises": self.masker} | {
            "transcripts": self.transcripts,
            "design": design,
        }

    @cached_property
    def stimuli(self):
        unmask.make_stimuli(folder=self.folder / "stimuli", **self.listening_test)
        return self.folder / "stimuli"

    @cached_property
    def evaluation(self):
        return unmask.evaluate(
            "logmmse", self.corpus, self.masker, sentences=self.sentences, snrs_db=0
        )

    def _at_rate(self, x):
        return resample(x, material.RATE_HZ, self.rate_hz)

    def _written(self, name, samples):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, self.rate_hz, "PCM_16")
        return path
