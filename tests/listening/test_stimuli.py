import csv
import dataclasses
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask import UnmaskError
from unmask.core.errors import UnmaskWarning
from unmask.corpus.speech import find_speech
from unmask.listening.design import Design
from unmask.listening.making.lists import counterbalance
from unmask.models.record import noise_fingerprints, speech_record

RATE_HZ, MARGIN = 16000, 8000


def sound(stimuli, stimulus):
    return soundfile.read(stimuli.folder / stimulus.file)[0]


def db(x):
    return 10 * np.log10(np.mean(np.square(x)))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def model_file(path, **training):
    unmask.save_model(dataclasses.replace(unmask.load_model("logmmse"), training=training), path)
    return path


@given(st.integers(1, 50), st.integers(1, 12), st.integers(0, 9))
def test_lists_are_a_latin_square_in_balanced_rounds(sentences, conditions, seed):
    lists = counterbalance(sentences, conditions, seed)
    assert len({pair for order in lists for pair in order}) == sentences * conditions
    for order in lists:
        assert sorted(sentence for sentence, _ in order) == list(range(sentences))
        for stop in range(sentences + 1):
            heard = Counter(condition for _, condition in order[:stop])
            assert max(heard.values(), default=0) - min(heard[c] for c in range(conditions)) <= 1


def test_the_set_is_crossed_blinded_and_apart_from_its_practice(full_set):
    assert len({(one.sentence, one.condition) for one in full_set.stimuli}) == 20 * 5 * 2
    files = [one.file for one in full_set.stimuli]
    assert all(int(file.removeprefix("stimuli/").removesuffix(".wav"), 16) for file in files)
    assert sorted(files) != files
    practised = {item.transcript for item in full_set.plan.practice}
    assert practised.isdisjoint(full_set.answer_key().values())
    talkers = {item.name: item.talker for item in full_set.plan.sentences}
    for order in full_set.lists.values():
        assert len({one.sentence for one in order}) == len(order) == 20
        assert len({(talkers[one.sentence], one.condition.treatment) for one in order}) == 4


def test_levels_snrs_ramps_and_stoi_are_as_stated(full_set, corpus):
    pystoi = pytest.importorskip("pystoi")
    calibration_db = db(soundfile.read(full_set.folder / "calibration.wav")[0])
    for item in full_set.plan.sentences[::7]:
        clean = soundfile.read(corpus / "speech" / item.file)[0]
        own = {o.condition[1:]: o for o in full_set.stimuli if o.sentence == item.name}
        low, high = (sound(full_set, own[snr, "unprocessed"])[MARGIN:-MARGIN] for snr in (-12, 4))
        # Two mixtures of the same speech and noise can be solved for both.
        noise = (low - high) / (1 - 10 ** (-16 / 20))
        speech = low - noise
        assert np.corrcoef(speech, clean)[0, 1] > 0.9999
        active = np.flatnonzero(np.abs(speech) > 0.03 * np.abs(speech).max())
        assert db(speech[active[0] : active[-1]]) == pytest.approx(calibration_db, abs=0.4)
        assert db(noise) == pytest.approx(calibration_db + 12, abs=0.01)
        ideal = sound(full_set, own[-4, "ideal"])
        expected = pystoi.stoi(clean, ideal[MARGIN:-MARGIN], RATE_HZ)
        assert own[-4, "ideal"].stoi == pytest.approx(expected, abs=0.002)
        assert expected > own[-4, "unprocessed"].stoi
        assert max(np.abs(ideal[:16]).max(), np.abs(ideal[-16:]).max()) < 1e-3


def test_one_gain_makes_room_for_the_loudest_file(make, tmp_path):
    stimuli = make(tmp_path, snrs_db=[-30, 10])
    peaks = [np.abs(sound(stimuli, one)).max() for one in stimuli.stimuli]
    assert max(peaks) == pytest.approx(10 ** (-1 / 20))
    calibration_db = db(soundfile.read(tmp_path / "calibration.wav")[0])
    for one in stimuli.stimuli:
        assert db(sound(stimuli, one)) - calibration_db == pytest.approx(one.level_db, abs=0.01)


def test_only_the_second_half_of_the_noise_is_heard(make, tmp_path):
    tones = np.sin(2 * np.pi * np.outer([7000, 6000], np.arange(3 * RATE_HZ)) / RATE_HZ)
    soundfile.write(tmp_path / "tones.wav", tones.ravel() / 2, RATE_HZ)
    stimuli = make(tmp_path / "set", noise=tmp_path / "tones.wav")
    for one in stimuli.stimuli:
        assert np.abs(np.fft.rfft(sound(stimuli, one)[:MARGIN], RATE_HZ)).argmax() == 6000


def test_the_command_has_four_treatments_and_takes_several_noises(
    cli, corpus, tmp_path, tmp_path_factory
):
    result = cli(
        *("stimuli", "--speech", corpus / "speech", "--transcripts", corpus / "text.csv"),
        *("--noise", corpus / "steady.wav", corpus / "pulsing.wav"),
        *("--snr", -4, "--sentences", 1, "--practice", 0, "-o", tmp_path),
    )
    assert result.returncode == 0, result.stderr
    assert "cannot cover 8 conditions" in result.stderr
    rows = list(csv.DictReader((tmp_path / "manifest.csv").read_text().splitlines()))
    assert [(row["noise"], row["treatment"]) for row in rows] == [
        (noise, treatment)
        for noise in ("steady", "pulsing")
        for treatment in ("unprocessed", "logmmse", "general", "ideal")
    ]
    assert len({row["sha256"] for row in rows}) == 8
    again = cli("stimuli", "--rebuild", tmp_path, "-o", tmp_path_factory.mktemp("again"))
    assert "Every stimulus matches" in again.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--snr", 0, 5], "repeat other options"),
        (["--snr", "nan"], "SNR is nan"),
        (["--treatment", "wiener"], "other treatments are unprocessed"),
        (["--sentences", 30], "gives 22 sentence(s), too few"),
        (["--max-words", 2], "22 recording(s) of over 2 words"),
        (["--sentences", 10**6], "the limits are"),
        (["--snr-range", 4, -4, 2], "--snr-range takes"),
        (["--adaptive", "--snr", 0], "at least three"),
        (["--start-snr", 3], "only an adaptive test"),
        (["--fixed-level", "both"], "speech or noise"),
        (["--treatment", "ideal:misses=20"], "20 % is 0.2"),
        (["--treatment", "ideal:floor=0,5"], "with a decimal point"),
        (["--treatment", "ideal:bands=many"], "give a number"),
        (["--treatment", "quiet:floor=0"], "takes no options"),
        (["--treatment", "ideal=quiet"], "share the name"),
        (["--treatment", "quiet+vocoder:maxima=9"], "maxima=9"),
        (["--treatment", "absent/"], "--mixtures-only"),
        (["--rebuild", "set"], "every setting"),
    ],
)
def test_bad_options_name_their_cause(cli, corpus, tmp_path, options, cause):
    result = cli(
        *("stimuli", "--speech", corpus / "speech", "--noise", corpus / "steady.wav"),
        *("--transcripts", corpus / "text.csv", "--treatment", "ideal", "-o", tmp_path, *options),
    )
    assert (result.returncode, contents(tmp_path)) == (1, {})
    assert cause in result.stderr


def test_a_set_rebuilds_to_the_byte_without_its_model_file(cli, make, corpus, tmp_path):
    speech = shutil.copytree(corpus / "speech", tmp_path / "speech")
    model = model_file(tmp_path / "mine.model")
    first = make(tmp_path / "first", speech, treatments=[model, "ideal-ratio"], seed=3)
    model.unlink()
    result = cli("stimuli", "--rebuild", first.folder, "-o", tmp_path / "second", "--workers", 2)
    assert "Every stimulus matches" in result.stdout
    assert contents(tmp_path / "second") == contents(first.folder)
    soundfile.write(speech / first.plan.sentences[0].file, np.ones(100), RATE_HZ)
    assert "has changed" in cli("stimuli", "--rebuild", first.folder, "-o", tmp_path / "x").stderr


def test_a_model_is_not_tested_on_its_talkers(make, corpus, tmp_path):
    ann, bob = (find_speech(corpus / "speech")[index] for index in (0, -1))
    model = model_file(tmp_path / "one.model", speech=speech_record([ann]))
    plan = make(tmp_path / "set", treatments=[model]).plan
    assert {item.talker for item in plan.sentences} == {"bob"}
    assert "one: left out 1 talker(s)" in plan.notes[0]
    model = model_file(tmp_path / "both.model", speech=speech_record([ann, bob]))
    with pytest.raises(UnmaskError, match="trained on every talker"):
        make(tmp_path / "other", treatments=[model])


def test_a_model_is_not_tested_on_its_noise_unannounced(make, corpus, tmp_path):
    whole = {"name": "x", "part": "whole", "recordings": noise_fingerprints(corpus / "steady.wav")}
    model = model_file(
        tmp_path / "m", noise=whole | {"recordings": ["0"]}, adapted_from={"noise": whole}
    )
    with pytest.raises(UnmaskError, match="all of the noise steady"):
        make(tmp_path / "set", treatments=[model])
    assert not make(tmp_path / "a", noise=corpus / "pulsing.wav", treatments=[model]).plan.notes
    for part, said in ("first half", "first half of steady"), ("whole", "does not list"):
        model = model_file(tmp_path / "m", noise={"name": "steady", "part": part})
        assert said in make(tmp_path / part, treatments=[model]).plan.notes[0]


def test_sentences_are_whole_and_never_repeat(corpus, tmp_path):
    second = soundfile.read(corpus / "speech/ann/00.wav")[0]
    for name, seconds, text in ("a", 8, "One two."), ("b", 1, "Three"), ("c", 2, "THREE!"):
        soundfile.write(tmp_path / f"{name}.wav", np.tile(second, seconds), RATE_HZ)
        (tmp_path / f"{name}.txt").write_text(text)
    (tmp_path / "all.lst").write_text("a.wav\nb.wav\nc.wav")
    design = Design([0], ["unprocessed"], practice=0)
    arguments = tmp_path / "all.lst", corpus / "steady.wav"
    stimuli = unmask.make_stimuli(*arguments, tmp_path / "set", design=design)
    assert len(stimuli.stimuli) == 2
    assert len(sound(stimuli, stimuli.stimuli[0])) == 8 * RATE_HZ + 2 * MARGIN


def test_without_transcripts_the_key_can_be_typed_later(corpus, tmp_path):
    design = Design([0], ["unprocessed"], sentences=2, practice=0)
    stimuli = unmask.make_stimuli(corpus / "speech", corpus / "steady.wav", tmp_path, design=design)
    assert (tmp_path / "transcribe/s002.wav").exists()
    with pytest.raises(UnmaskError, match="type their words"):
        stimuli.answer_key()
    (tmp_path / "transcripts.csv").write_text("file;transcript\ns001;One\ns002;Two")
    assert stimuli.answer_key() == {"s001": "One", "s002": "Two"}


def test_nothing_is_replaced_unasked_and_answers_never(make, corpus, small_set, tmp_path, sit):
    with pytest.raises(UnmaskError, match="--overwrite"):
        make(small_set)
    mine = [small_set / "notes.txt", small_set / "stimuli/mine.wav"]
    for path in mine:
        path.write_text("mine")
    make(small_set, overwrite=True, sentences=2)
    assert len(list((small_set / "stimuli").iterdir())) == 3 + 1
    assert all(path.exists() for path in mine)
    sit(small_set, "p1")
    with pytest.raises(UnmaskError, match="answers"):
        make(small_set, overwrite=True)
    with pytest.raises(UnmaskError, match="overlaps the input"):
        make(corpus / "speech/set")
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(UnmaskError, match="was not written by"):
        make(tmp_path, overwrite=True)


def test_stopping_half_way_leaves_the_old_set(corpus, small_set):
    def interrupt(items, description, total):
        yield next(iter(items))
        raise KeyboardInterrupt

    before, design = contents(small_set), Design([0], ["unprocessed"], sentences=2)
    arguments = corpus / "speech", corpus / "steady.wav", small_set
    with pytest.raises(KeyboardInterrupt):
        unmask.make_stimuli(*arguments, design=design, overwrite=True, progress=interrupt)
    assert contents(small_set) == before


def test_the_noise_can_be_the_one_whose_level_is_fixed(make, tmp_path):
    choices = {"snrs_db": [-6, 6], "treatments": ["unprocessed", "quiet"], "sentences": 1}
    stimuli = make(tmp_path, fixed_level="noise", **choices)
    calibration_db = db(soundfile.read(tmp_path / "calibration.wav")[0])
    low, low_speech, high, high_speech = (sound(stimuli, one) for one in stimuli.stimuli)
    assert not low_speech[:MARGIN].any()
    assert db(high_speech) - db(low_speech) == pytest.approx(12, abs=0.01)
    assert low - low_speech == pytest.approx(high - high_speech, abs=1e-6)
    assert db((low - low_speech)[MARGIN:-MARGIN]) == pytest.approx(calibration_db, abs=0.01)
    assert db(high_speech[MARGIN:-MARGIN]) == pytest.approx(calibration_db + 6, abs=1)


def test_arrays_serve_as_speech_and_noise_and_are_kept_for_rebuilding(corpus, tmp_path):
    speech = [soundfile.read(path) for path in sorted(corpus.glob("speech/ann/*"))[:2]]
    noises = [soundfile.read(corpus / "steady.wav"), corpus / "pulsing.wav"]
    design = Design([0], ["unprocessed"], practice=0)
    stimuli = unmask.make_stimuli(
        speech, noises, tmp_path / "a", transcripts=["One", "Two"], design=design
    )
    key = stimuli.answer_key()
    assert {one.file: key[one.name] for one in stimuli.plan.sentences} == {
        "array-1": "One",
        "array-2": "Two",
    }
    assert [noise.name for noise in stimuli.plan.noises] == ["array", "pulsing"]
    assert unmask.rebuild_stimuli(tmp_path / "a", tmp_path / "b")[1] == []


def test_bad_recordings_are_named_and_passed_over(corpus, tmp_path):
    speech = shutil.copytree(corpus / "speech/ann", tmp_path / "speech")
    (speech / "00.wav").write_bytes((speech / "00.wav").read_bytes()[:40_000])
    (speech / "02.wav").write_text("no sound")
    soundfile.write(speech / "04.wav", np.zeros(RATE_HZ), RATE_HZ)
    soundfile.write(speech / "06.wav", np.full(RATE_HZ, np.nan), RATE_HZ, "FLOAT")
    design = Design([0], ["unprocessed"], practice=0)
    arguments = speech, corpus / "steady.wav", tmp_path / "set"
    plan = unmask.make_stimuli(*arguments, transcripts=corpus / "text.csv", design=design).plan
    assert len(plan.sentences) == 11 - 4
    assert all(f"{number:02d}.wav" in " ".join(plan.notes) for number in (0, 2, 4, 6))


def test_overwriting_keeps_typed_transcripts_or_is_refused(corpus, tmp_path):
    def make(snrs_db, sentences, seed=0):
        design = Design(snrs_db, ["unprocessed"], sentences, practice=0, seed=seed)
        inputs = corpus / "speech", corpus / "steady.wav"
        return unmask.make_stimuli(*inputs, tmp_path, design=design, overwrite=True)

    first, table = make([0], 2), tmp_path / "transcripts.csv"
    typed = "file;transcript;checked by\ns001;Café one;me\ns002;Two;me"
    table.write_text(typed, "utf-16")
    with pytest.warns(UnmaskWarning, match="kept as it is"):
        assert len(make([0, 5], 2).stimuli) == 4
    with pytest.raises(UnmaskError, match="no place for"):
        make([0], 4)
    assert table.read_text("utf-16") == typed
    table.write_text("file;transcript\ns001;Café one\ns002;Two", "utf-16")
    with pytest.raises(UnmaskError, match="no place for"):
        make([0], 1)
    with pytest.warns(UnmaskWarning, match="2 typed"):
        more = make([0], 4)
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    texts = {
        one.file: row["transcript"] for one, row in zip(more.plan.sentences, rows, strict=True)
    }
    assert [texts[one.file] for one in first.plan.sentences] == ["Café one", "Two"]


def test_a_transcript_that_starts_like_a_formula_does_not_count_as_typed(corpus, tmp_path):
    speech = sorted((corpus / "speech").rglob("*.wav"))[:2]
    for sentences in 2, 1:
        made = unmask.make_stimuli(
            *(speech, corpus / "steady.wav", tmp_path),
            transcripts=["- Yes, he said", "- No, she said"],
            design=Design([0], ["unprocessed"], sentences, practice=0),
            overwrite=True,
        )
    assert len(made.answer_key()) == 1


def test_a_set_in_use_is_not_replaced_or_served_twice(make, small_set, serving):
    with serving(small_set):
        with pytest.raises(UnmaskError, match="another run"):
            make(small_set, overwrite=True)
        with pytest.raises(UnmaskError, match="in use by another"), serving(small_set):
            pass
    make(small_set, overwrite=True)
