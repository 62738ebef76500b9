"""Finding a set's speech and noise again. What was not given as a path is copied into the set."""

from pathlib import Path

from unmask.audio.writing import write
from unmask.core.errors import UnmaskError
from unmask.corpus.noise import load_noise
from unmask.corpus.utterance import Utterance, fingerprint
from unmask.listening.making.mixtures import Mixer
from unmask.listening.plan import Plan
from unmask.listening.stimulus_set import INPUTS_FOLDER
from unmask.models.record import noise_fingerprints


def copy_inputs(mixer: Mixer, folder: Path) -> None:
    plan = mixer.plan
    for file in {item.file for item in plan.practice + plan.sentences if item.copied}:
        write(_speech_copy(folder, file), mixer.recordings[file].read(plan.rate_hz), plan.rate_hz)
    for name in (noise.name for noise in plan.noises if not noise.path):
        for number, samples in enumerate(mixer.noises[name].recordings, 1):
            write(_noise_copy(folder, name) / f"{number:06d}.wav", samples, plan.rate_hz)


def find_inputs(plan: Plan, folder: Path) -> Mixer:
    """The mixer of the set in `folder`, if its inputs are as they were."""
    recordings, noises = {}, {}
    for item in plan.practice + plan.sentences:
        path = Path(plan.speech_folder, item.file)
        path = _speech_copy(folder, item.file) if item.copied else path
        one = recordings[item.file] = Utterance(path, item.talker)
        if not (path.is_file() and (item.copied or fingerprint(one) == item.fingerprint)):
            raise _changed(path)
    for noise in plan.noises:
        path = Path(noise.path or _noise_copy(folder, noise.name))
        if not path.exists() or (noise.path and noise_fingerprints(path) != noise.fingerprints):
            raise _changed(path)
        # The plan's notes have named any bad recording.
        noises[noise.name] = load_noise(path, plan.rate_hz, lambda _: None)
    return Mixer(plan, recordings, noises)


def _speech_copy(folder: Path, file: str) -> Path:
    return folder / INPUTS_FOLDER / "speech" / f"{Path(file).name}.wav"


def _noise_copy(folder: Path, name: str) -> Path:
    return folder / INPUTS_FOLDER / "noise" / name


def _changed(path: Path) -> UnmaskError:
    return UnmaskError(
        f"{path} is missing or has changed since the set was made; restore it or, "
        "if it has moved, correct its path in settings.json"
    )
