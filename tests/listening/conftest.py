"""A small corpus, a set made from it, and a server on loopback."""

import shutil
import threading
from contextlib import contextmanager

import pytest

import unmask
from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.audio.writing import write
from unmask.core.tables import write_csv
from unmask.demo.material import SPEECH
from unmask.listening.answers import Answer
from unmask.listening.design import Design
from unmask.listening.running.server import ListeningServer
from unmask.listening.running.session import Sessions
from unmask.listening.stimulus_set import StimulusSet

RATE_HZ = 16000


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """speech/ has 22 one-second recordings of two talkers; text.csv, their transcripts."""
    root, rows = tmp_path_factory.mktemp("corpus"), []
    for number, path in enumerate(find_audio(SPEECH / "train")[:22]):
        name = f"{('ann', 'bob')[number % 2]}/{number:02d}.wav"
        write(root / "speech" / name, read_mono(path, RATE_HZ)[:RATE_HZ], RATE_HZ)
        rows.append({"file": name, "transcript": AudioFile(path).tags["title"]})
    write_csv(root / "text.csv", rows)
    for name, kind in ("steady", "speech-shaped"), ("pulsing", "modulated-pink"):
        write(root / f"{name}.wav", unmask.generate_noise(kind, 6, RATE_HZ).recordings[0], RATE_HZ)
    return root


@pytest.fixture(scope="session")
def make(corpus):
    def made(folder, speech=None, noise=None, overwrite=False, **choices):
        small = {"snrs_db": [0], "treatments": ["unprocessed"], "sentences": 4, "practice": 1}
        return unmask.make_stimuli(
            speech or corpus / "speech",
            noise or corpus / "steady.wav",
            folder,
            transcripts=corpus / "text.csv",
            design=Design(**small | choices),
            overwrite=overwrite,
        )

    return made


@pytest.fixture(scope="session")
def full_set(make, tmp_path_factory):
    """20 sentences at 5 SNRs with 2 treatments. Tests must not change it."""
    choices = {"snrs_db": None, "treatments": ["unprocessed", "ideal"], "sentences": 20}
    return make(tmp_path_factory.mktemp("full"), **choices)


@pytest.fixture(scope="session")
def _small_set(make, tmp_path_factory):
    return make(tmp_path_factory.mktemp("small"), snrs_db=[-5, 5]).folder


@pytest.fixture
def small_set(_small_set, tmp_path):
    """The folder of a set with one practice and four test sentences, at two SNRs."""
    return shutil.copytree(_small_set, tmp_path / "set")


@pytest.fixture(scope="session")
def _adaptive_set(make, tmp_path_factory):
    choices = {"snrs_db": range(-10, 11, 5), "treatments": ["unprocessed", "ideal"]}
    folder = tmp_path_factory.mktemp("adaptive")
    return make(folder, adaptive=True, fixed_level="noise", practice=0, **choices).folder


@pytest.fixture
def adaptive_set(_adaptive_set, tmp_path):
    """The folder of a set with two tracks of two sentences, in noise of a fixed level."""
    return shutil.copytree(_adaptive_set, tmp_path / "set")


@pytest.fixture
def sit():
    """Lets a listener, new or not, type these texts for the next trials."""

    def answer(folder, code, texts=(), interrupted=()):
        sessions = Sessions(StimulusSet(folder))
        is_new = not (folder / f"answers/listener-{code}.jsonl").exists()
        state = sessions.enter(code, "seat", is_new=is_new)
        if state["level_db"] is None:
            sessions.set_level(code, "seat", -10)
        for trial, text in enumerate(texts, state["trial"]):
            sessions.play(code, "seat", trial)
            sessions.answer(code, "seat", trial, Answer(text, trial in interrupted))
        return sessions

    return answer


@pytest.fixture
def serving():
    @contextmanager
    def serve(folder, port=0):
        with ListeningServer(folder, port) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                yield server
            finally:
                server.shutdown()

    return serve
