"""The study's speech, and a masker in which none of its talkers speaks."""

from dataclasses import dataclass

from unmask.core.defaults import BABBLE_TALKERS
from unmask.core.errors import UnmaskError
from unmask.corpus.generated import generate_noise
from unmask.corpus.noise import Noise, load_noise
from unmask.corpus.sources import Source, find_speech
from unmask.corpus.talkers import leave_out, speech_record
from unmask.corpus.utterance import Utterance
from unmask.reports.methods import counted, describe_noise
from unmask.studies.maskers import check_bandwidth, check_voices
from unmask.studies.snr_separability.design import Settings
from unmask.training.snr_data import Material, load_material

BABBLE_S_PER_SENTENCE, SHORTEST_BABBLE_S = 1.5, 30


@dataclass(frozen=True, eq=False)
class Gathered:
    """The training, validation and test sets. `masker` says in a sentence what masks them."""

    sets: list[Material]
    talkers_known: bool
    masker: str
    notes: list[str]


def gather(
    speech: Source,
    noise: "Source | None",
    babble_from: "Source | None",
    settings: Settings,
    seed: int,
) -> Gathered:
    utterances, notes = find_speech(speech), list[str]()
    is_known = all(one.talker_known for one in utterances)
    if noise is not None and babble_from is None:
        masker = load_noise(noise, settings.rate_hz, notes.append)
        utterances = masker.without_its_talkers(utterances, notes.append)
        described = f"The masker was {describe_noise(masker)}"
        is_apart = is_known and bool(masker.speech)
    elif babble_from is not None and noise is None:
        others, _ = leave_out(find_speech(babble_from), speech_record(utterances))
        known = [one for one in others if one.talker_known]
        if is_known and len({one.talker for one in known}) >= BABBLE_TALKERS:
            others = known  # An unknown talker might be the target.
        masker = _babble(others, settings, seed)
        described = (
            f"The masker was {masker.duration_s:.0f} s of babble, in which {BABBLE_TALKERS} "
            "streams of running speech were summed at equal levels"
        )
        is_apart = is_known and all(one.talker_known for one in others)
    else:
        raise UnmaskError("give either --noise or --babble-from (in Python, noise or babble_from)")
    if is_apart:
        described += "; it held no target talker"
    else:
        notes.append(
            "the study cannot tell whether a target talker speaks in the masker. For a babble that "
            "is sure to hold none, use --babble-from with speech whose talkers are known"
        )
    sets, _ = load_material(utterances, masker, settings, seed, test=True)
    sentences = [sentence for one in sets for sentence in one.sentences]
    check_bandwidth(masker, sentences, "lower --rate-hz, or give wider recordings")
    if noise is not None:
        check_voices(masker, sentences)
    return Gathered(sets, is_known, described, notes)


def _babble(speech: list[Utterance], settings: Settings, seed: int) -> Noise:
    if (talkers := len({one.talker for one in speech})) < BABBLE_TALKERS:
        raise UnmaskError(
            f"the speech for the babble has {counted(talkers, 'talker')} besides the target's, "
            f"and {BABBLE_TALKERS} are needed; add talkers, or give a recording with --noise"
        )
    duration_s = max(BABBLE_S_PER_SENTENCE * settings.sentences, SHORTEST_BABBLE_S)
    return generate_noise("babble", duration_s, settings.rate_hz, seed=seed, speech=speech)
