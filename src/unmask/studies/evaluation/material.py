"""The sentences and noises of an evaluation: unheard, apart from each other, and in one band."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from unmask.audio.resampling import resample
from unmask.core.defaults import TEST_RATE_HZ as RATE_HZ
from unmask.core.errors import UnmaskError
from unmask.core.types import Row
from unmask.corpus.bandwidth import content_rate_hz
from unmask.corpus.likeness import NoiseSearch
from unmask.corpus.mixing import Mixture
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.sources import Source, find_speech, separate
from unmask.corpus.speech import Sentence, Utterance, all_sentences, source_of
from unmask.corpus.talkers import some
from unmask.corpus.utterance import readable
from unmask.models.model import Model
from unmask.models.record import has_heard_whole, noise_fingerprints, unheard_speech
from unmask.studies.trial import mixtures_of, scorable

Noises = Source | Noise | Sequence[Source | Noise] | Mapping[str, Source | Noise]


@dataclass(frozen=True, eq=False)
class Material:
    """Sentences and whole noises at 16 kHz, each with the rate whose band it really fills."""

    sentences: list[Sentence]
    sentence_rates_hz: list[int]
    noises: list[Noise]
    noise_rates_hz: list[int]
    talkers_known: bool

    def mixtures(self, snrs_db: Sequence[float], seed: int) -> Iterator[tuple[Row, Mixture]]:
        """Each sentence in each noise at each SNR, in the band that both have, with its labels."""
        for noise, noise_hz in zip(self.noises, self.noise_rates_hz, strict=True):
            masker_at = cache(noise.second_half().at_rate)
            for index, sentence in enumerate(self.sentences):
                rate_hz = min(self.sentence_rates_hz[index], noise_hz)
                target = replace(sentence, samples=resample(sentence.samples, RATE_HZ, rate_hz))
                yield from mixtures_of(target, index, masker_at(rate_hz), snrs_db, seed)


def gather(
    speech: Source,
    noise: Noises,
    models: Mapping[str, Model],
    count: int,
    seed: int,
    notes: list[str],
) -> Material:
    """Up to `count` sentences that no model was trained on and no noise holds, as far as known."""
    utterances = find_speech(speech)
    for name, model in models.items():
        try:
            utterances, said = unheard_speech(utterances, model.training.get("speech", {}))
        except UnmaskError as error:
            raise UnmaskError(f"{name}: {error}") from None
        notes += [f"{name}: {note}" for note in said]
    noises, noise_rates_hz = _load_noises(noise, models, notes)
    for one in noises:
        utterances = one.without_its_talkers(utterances, notes.append)
    sentences = _draw(utterances, noises, count, seed, notes)
    if len(sentences) < count:
        notes.append(f"the speech gives only {len(sentences)} of the {count} sentences asked for")
    by_name = {one.name: one for one in utterances}
    sources = [by_name[source_of(sentence)] for sentence in sentences]
    widest_hz = max(content_rate_hz(sentence.samples, RATE_HZ) for sentence in sentences)
    rates_hz = [min(one.rate_hz, widest_hz) for one in sources]
    for rate_hz, narrow in sorted(Counter(rates_hz).items()):
        _note_band(f"the speech of {narrow} sentence(s)", rate_hz, notes)
    names = distinct(sentence.name for sentence in sentences)
    sentences = [replace(one, name=name) for one, name in zip(sentences, names, strict=True)]
    known = all(one.talker_known for one in sources)
    return Material(sentences, rates_hz, noises, noise_rates_hz, known)


def noise_sources(noise: Noises) -> list[Source | Noise]:
    if isinstance(noise, Mapping):
        return list(noise.values())
    return [noise] if isinstance(noise, Noise) else [*separate(noise)]  # type: ignore[arg-type]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in taken:
            number += 1
            free = f"{name}-{number}"
        taken[free] = None
    return list(taken)


def _load_noises(
    noise: Noises, models: Mapping[str, Model], notes: list[str]
) -> tuple[list[Noise], list[int]]:
    if not (sources := noise_sources(noise)):
        raise UnmaskError("the list of noises is empty; give at least one")
    loaded = [load_noise(source, RATE_HZ, notes.append) for source in sources]
    names = distinct(map(str, noise) if isinstance(noise, Mapping) else (n.name for n in loaded))
    noises = [replace(one, name=name) for one, name in zip(loaded, names, strict=True)]
    rates_hz = []
    for source, one in zip(sources, noises, strict=True):
        one.second_half()  # It refuses a silent half.
        files = [] if isinstance(source, Noise) else readable(find_speech(source), notes.append)
        saved_hz = [source.rate_hz] if isinstance(source, Noise) else [f.rate_hz for f in files]
        rates_hz.append(min(*saved_hz, max(content_rate_hz(x, RATE_HZ) for x in one.recordings)))
        _note_band(f"the noise {one.name}", rates_hz[-1], notes)
        marks = noise_fingerprints(files) if files else []
        notes += [
            f"{name} was trained on both halves of recordings in the noise {one.name}, "
            "so these scores flatter it. Give another noise for a fair test"
            for name, model in models.items()
            if has_heard_whole(model.training, marks)
        ]
    return noises, rates_hz


def _note_band(what: str, rate_hz: int, notes: list[str]) -> None:
    if rate_hz < RATE_HZ:
        notes.append(
            f"{what} holds nothing above {rate_hz / 2:g} Hz, "
            "so speech and noise were mixed and compared only below that"
        )


def _draw(
    utterances: Sequence[Utterance],
    noises: Sequence[Noise],
    count: int,
    seed: int,
    notes: list[str],
) -> list[Sentence]:
    """A talker is left out if a noise is found to hold any sentence of theirs that was drawn."""
    searches = [NoiseSearch(noise) for noise in noises]
    drawn: list[Sentence] = []
    talkers, masking = {one.talker for one in utterances}, set[str]()
    for sentence in scorable(all_sentences(utterances, RATE_HZ, seed, notes.append), notes):
        if sentence.talker in masking:
            continue
        if any(search.holds(sentence.samples, RATE_HZ) for search in searches):
            masking.add(sentence.talker)
            drawn = [one for one in drawn if one.talker != sentence.talker]
        else:
            drawn.append(sentence)
        if len(drawn) == count or masking == talkers:
            break
    if masking:
        notes.append(f"left out {len(masking)} talker(s) who speak in the noise: {some(masking)}")
    if not drawn:
        reasons = "".join(f"; {note}" for note in notes[-3:])
        raise UnmaskError(
            f"the speech holds no sentence that can be scored{reasons}. Give other speech"
        )
    return drawn
