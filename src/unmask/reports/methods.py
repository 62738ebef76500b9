"""A paragraph for a paper's methods section: the data, the seed and the versions."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata

from unmask import __version__
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence

LIBRARIES = ("numpy", "scipy", "numba", "soxr", "soundfile", "scikit-learn", "onnxruntime")


def methods_paragraph(
    statements: Iterable[str],
    seed: int,
    *,
    departures: Sequence[str] = (),
    libraries: Sequence[str] = LIBRARIES,
) -> str:
    """Whole sentences on the data and the design, then departures from a paper, seed, versions."""
    found = [f"{name} {number}" for name, number in versions(libraries).items()]
    sentences = [
        *statements,
        *(["The departures from the paper were these.", *departures] if departures else []),
        f"Every random choice followed from seed {seed}",
        f"The software was {found[0]}, with {listed(found[1:])}",
    ]
    return " ".join(one[0].upper() + one[1:].rstrip(".") + "." for one in sentences if one)


def versions(libraries: Sequence[str] = LIBRARIES) -> dict[str, str]:
    """Of unmask, Python and those of `libraries` that are installed."""
    found = {"unmask": __version__, "Python": platform.python_version()}
    for name in libraries:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def describe_speech(sentences: Sequence[Sentence], rate_hz: int, *, talkers_known: bool) -> str:
    """Such as "60 sentences (4.1 minutes) of 10 talkers"."""
    minutes = sum(len(sentence.samples) for sentence in sentences) / rate_hz / 60
    groups = len({sentence.talker for sentence in sentences})
    who = f"of {counted(groups, 'talker')}" if talkers_known else "by unidentified talkers"
    return f"{counted(len(sentences), 'sentence')} ({minutes:.1f} minutes) {who}"


def describe_noise(noise: Noise) -> str:
    """Such as "cafe (2 recordings, 310 s)"."""
    return f"{noise.name} ({counted(len(noise.recordings), 'recording')}, {noise.duration_s:.0f} s)"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    """As "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
