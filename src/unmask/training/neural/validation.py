"""Fixed mixtures of held-out material, one set for each thing that a model must get right."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.metrics.distortion import si_sdr
from unmask.metrics.intelligibility import StoiReference
from unmask.training.neural import noises, talkers
from unmask.training.neural.draw import Draw, at_unit_rms, gain, rms
from unmask.training.neural.material import Material
from unmask.training.neural.pool import RATE_HZ

Source = Callable[[Material, Draw], Array]
CLIP_S = 5
CLIPS = 12  # For each set, or a multiple of it.
LOUD_DB, MILD_DB, CLEAN_DB = (-5, 0, 5), (10, 20, 30), (60,)


def _talkers(count: int, material: Material, draw: Draw) -> Array:
    return np.sum([at_unit_rms(talkers.plain(material, draw)) for _ in range(count)], axis=0)


def _tones(material: Material, draw: Draw) -> Array:
    return noises.tones(draw)


# Each set's size, voice, noise and SNRs.
SETS: dict[str, tuple[int, Source, Source, tuple[float, ...]]] = {
    "loud": (6, talkers.plain, noises.plain, LOUD_DB),
    "babble": (2, talkers.plain, partial(_talkers, 8), LOUD_DB),
    "two_others": (1, talkers.plain, partial(_talkers, 2), LOUD_DB),
    "four_others": (1, talkers.plain, partial(_talkers, 4), LOUD_DB),
    "mild": (2, talkers.plain, noises.plain, MILD_DB),
    "tones": (1, talkers.plain, _tones, (25,)),
    "room": (2, talkers.plain, noises.plain, (20,)),
    "pause": (1, talkers.plain, noises.plain, (0,)),
    "clean": (1, talkers.plain, noises.plain, CLEAN_DB),
    "raised": (1, talkers.raised, noises.plain, CLEAN_DB),
    "unusual": (1, talkers.unusual, noises.plain, CLEAN_DB),
    "sung": (1, talkers.sung, noises.plain, CLEAN_DB),
    "held": (1, talkers.held, noises.plain, CLEAN_DB),
    "in_turns": (2, talkers.in_turns, noises.plain, (20, 60)),
}


def clips(name: str, material: Material) -> Iterator[tuple[Array, Array]]:
    """Noisy and clean audio, the same in every run."""
    size, voice, noise, snrs_db = SETS[name]
    rate_hz = material.speech.rate_hz
    draw = Draw(np.random.default_rng(list(name.encode())), CLIP_S * rate_hz, rate_hz)
    for index in range(size * CLIPS):
        heard = wanted = at_unit_rms(voice(material, draw)) * (name != "pause")
        if name == "room":
            talk = talkers.in_a_room(heard, material, draw)
            heard, wanted = talk.heard, talk.wanted
        level = gain(-snrs_db[index % len(snrs_db)])
        yield heard + at_unit_rms(noise(material, draw)) * level, wanted


def validate(clean: Callable[[Array], Array], material: Material) -> dict[str, dict[str, float]]:
    """Mean scores by set. `clean` takes and gives audio shaped (examples, samples)."""
    results = {}
    for name in SETS:
        noisy, wanted = np.array(list(clips(name, material)), np.float32).swapaxes(0, 1)
        output = np.concatenate([clean(batch) for batch in np.split(noisy, len(noisy) // CLIPS)])
        rows = [*filter(None, map(_scores, wanted, noisy, output))]
        if rows:
            results[name] = {
                key: round(float(np.mean([r[key] for r in rows])), 4) for key in rows[0]
            }
    return results


def _scores(wanted: Array, noisy: Array, output: Array) -> dict[str, float]:
    if not wanted.any():
        return {"fall_db": min(60, 20 * np.log10((rms(noisy) + 1e-9) / (rms(output) + 1e-9)))}
    if len(wanted) > CLIP_S * RATE_HZ:
        errors = np.fft.rfft([noisy - wanted, output - wanted])[:, CLIP_S * 8500 :]
        noise, error = np.sum(np.abs(errors) ** 2, 1) + 1e-9
        return {"treble_gain_db": 10 * np.log10(noise / error)}
    with suppress(UnmaskError):  # A piece that is mostly pause has no score.
        reference = StoiReference(wanted, len(wanted) // CLIP_S)
        (before, _), (stoi, estoi) = reference.both(noisy), reference.both(output)
        distortion_db = min(si_sdr(wanted, output), 40)
        return {
            "stoi": stoi,
            "stoi_gain": stoi - before,
            "estoi": estoi,
            "si_sdr_db": distortion_db,
        }
    return {}
