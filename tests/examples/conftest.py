"""A folder of small stand-ins for the files that examples name."""

import shutil

import numpy as np
import pytest

import unmask
from unmask.audio.reading import AudioFile, find_audio, read_mono
from unmask.audio.writing import write
from unmask.core.tables import write_csv
from unmask.demo.material import SPEECH

RATE_HZ = 16000


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """speech/ has 56 one-second recordings, by four talkers in train/ and four in test/."""
    root, rows = tmp_path_factory.mktemp("stand-ins"), []
    sources = [(read_mono(one, RATE_HZ), AudioFile(one).tags) for one in find_audio(SPEECH)[:28]]
    for number in range(56):
        samples, tags = sources[number // 2]
        talker = number // 7
        name = f"{'train' if talker < 4 else 'test'}/talker{talker}/{number:02d}.wav"
        write(root / "speech" / name, samples[number % 2 * RATE_HZ :][:RATE_HZ], RATE_HZ)
        rows.append({"file": name, "transcript": f"{tags['title']} {'again' * (number % 2)}"})
    write_csv(root / "sentences.csv", rows)
    (root / "talker.txt").write_text("".join(f"speech/{row['file']}\n" for row in rows[:28]))

    hum = unmask.generate_noise("speech-shaped", 14, RATE_HZ).recordings[0]
    for name in "cafe", "fan", "factory", "ICRA_01", "ICRA_05", "babble/a", "noise/train/a":
        write(root / f"{name}.wav", hum, RATE_HZ)
    for name in "train/icra1_like", "train/icra5_like", "test/crackling":
        write(root / f"corpus/noise/{name}/a.wav", hum, RATE_HZ)
    for name in "TIMIT", "corpus/speech":
        shutil.copytree(root / "speech", root / name)
    clean = sources[0][0][: 2 * RATE_HZ] / 2
    noisy = clean + hum[: len(clean)] * clean.std() / hum.std() / 2
    for name in "sentence.wav", "talk.flac":
        write(root / name, clean, RATE_HZ)
    for name in "noisy.wav", "interviews/a.wav":
        write(root / name, noisy, RATE_HZ)
    write(root / "hearing-aid.wav", np.pad(noisy, (80, 0)), RATE_HZ)
    return root


@pytest.fixture
def among_stand_ins(stand_ins, tmp_path, monkeypatch):
    """Run in a fresh copy of them."""
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "here"))
