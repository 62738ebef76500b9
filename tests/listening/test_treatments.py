import shutil

import numpy as np
import pytest
import soundfile

import unmask
from unmask import UnmaskError
from unmask.listening.design import Design
from unmask.listening.making.recipes import name_treatments
from unmask.listening.simulation import simulate_listeners
from unmask.listening.treatments import IdealMask, Processed, Vocoded, Vocoder

RATE_HZ = 16000
RNG = np.random.default_rng


@pytest.fixture(scope="module")
def mixture(corpus):
    speech, noise = (
        soundfile.read(corpus / name)[0] for name in ("speech/ann/00.wav", "steady.wav")
    )
    return unmask.mix(speech, noise, RATE_HZ, 0)


def sounds(stimuli):
    return {
        one.condition.treatment: soundfile.read(stimuli.folder / one.file)[0]
        for one in stimuli.stimuli
    }


def test_names_models_and_functions_are_all_treatments(make, tmp_path):
    def halve(x, rate_hz):
        x /= 2
        return x

    treatments = {
        "Half": halve,
        "plain": "unprocessed",
        "as object": unmask.load_model("logmmse"),
        "by name": "logmmse",
        "late": lambda x, rate_hz: np.pad(x, (rate_hz // 50, 0)),
    }
    stimuli = make(tmp_path / "set", treatments=treatments, snrs_db=[-6], sentences=1)
    heard, stoi = sounds(stimuli), {one.condition.treatment: one.stoi for one in stimuli.stimuli}
    assert heard["Half"] == pytest.approx(heard["plain"] / 2, abs=1e-6)
    assert np.array_equal(heard["as object"], heard["by name"])
    assert heard["late"][2320:-2000] == pytest.approx(heard["plain"][2000:-2320], abs=1e-6)
    assert stoi["late"] == stoi["plain"]
    assert stimuli.plan.baseline("Half") == "plain"
    with pytest.raises(UnmaskError, match="'Half': halve"):
        unmask.rebuild_stimuli(tmp_path / "set", tmp_path / "again")
    assert not unmask.rebuild_stimuli(tmp_path / "set", tmp_path / "again", functions=treatments)[1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, rate_hz: None, "treatment mine must be an array"),
        (lambda x, rate_hz: x[::2], "lasts 1.00 s"),
        (lambda x, rate_hz: x * np.nan, "NaN"),
        (lambda x, rate_hz: x * 32768, "90 dB louder"),
        (lambda x, rate_hz: np.pad(x, (rate_hz // 2, 0)), r"by \+0.50 s"),
        (3, "not a treatment"),
    ],
)
def test_a_functions_faults_are_named(make, tmp_path, function, cause):
    with pytest.raises(UnmaskError, match=cause):
        make(tmp_path, treatments={"mine": function})


def test_typed_treatments_are_the_same_as_objects():
    typed = "Ideal: criterion-db=+3, floor=0", r"mine=C:\out\:gain_db=-6+vocoder:carrier=tone"
    objects = [IdealMask(criterion_db=3, floor=0)]
    objects.append(Vocoded(Processed("C:\\out\\", -6), Vocoder(carrier="tone")))
    named = name_treatments(typed)
    assert [*named.values()] == [*name_treatments(objects).values()]
    assert [*named] == ["ideal (criterion_db 3, floor 0)", "mine"]


def test_an_ideal_mask_takes_any_criterion_bands_window_and_floor(mixture):
    units = unmask.GammatoneSynthesis(unmask.GammatoneBank(bands=64), window_ms=16)
    mask = unmask.ideal_binary_mask(mixture.speech, mixture.noise, RATE_HZ, units, 3)
    expected = unmask.apply_mask(mixture.noisy, RATE_HZ, mask, floor=0)
    own = IdealMask(criterion_db=3, bands=64, window_ms=16, floor=0)
    assert own.apply(mixture, RNG(0)) == pytest.approx(expected, abs=1e-6)
    speech, noise = (unmask.unit_energy(x, RATE_HZ).values for x in (mixture.speech, mixture.noise))
    halves = IdealMask(criterion_db=0, bands=2).gains(mixture, RNG(0))
    for part in slice(15), slice(15, None):
        assert np.all(halves[part] == (speech[part].sum(axis=0) > noise[part].sum(axis=0)))


@pytest.mark.parametrize("bands", [8, 31])
def test_mask_errors_have_the_chosen_rates(mixture, bands):
    ideal = IdealMask(bands=bands).gains(mixture, RNG(0))
    wrong = IdealMask(bands=bands, misses=0.3, false_alarms=0.1).gains(mixture, RNG(0))
    rates = 1 - wrong[ideal == 1].mean(), wrong[ideal == 0].mean()
    assert rates == pytest.approx((0.3, 0.1), abs=0.005)
    assert len(np.unique(wrong, axis=0)) == bands


@pytest.mark.parametrize("bands", [4, 31, 64])
def test_the_all_ones_mask_gives_the_mixture_back(mixture, bands):
    heard = IdealMask("ones", bands=bands).apply(mixture, RNG(0))
    assert unmask.si_sdr(mixture.noisy, heard) > 15
    assert heard.std() == pytest.approx(mixture.noisy.std(), rel=0.03)


def test_a_vocoder_follows_any_treatment_and_is_its_own_baseline(make, tmp_path):
    vocoder = "+vocoder:channels=6,carrier=tone"
    treatments = {"plain": "unprocessed", "quiet": "quiet", "ci": f"unprocessed{vocoder}"}
    treatments |= {"mask": "ideal", "ci mask": Vocoded("ideal", Vocoder(6, "tone"))}
    stimuli = make(tmp_path, treatments=treatments, sentences=1)
    heard = sounds(stimuli)
    expected = unmask.vocode(heard["mask"], RATE_HZ, channels=6, carrier="tone")
    assert np.corrcoef(heard["ci mask"], expected)[0, 1] > 0.999
    baselines = [stimuli.plan.baseline(name) for name in treatments]
    assert baselines == [None, "plain", "plain", "plain", "ci"]
    results = unmask.listening_results(stimuli, simulate_listeners(stimuli, 5))
    assert results.thresholds[1]["status"] == "in quiet"


def test_mixtures_go_out_and_come_back_through_the_command(cli, corpus, tmp_path):
    common = (
        *("stimuli", "--speech", corpus / "speech", "--noise", corpus / "steady.wav"),
        *("--snr-range", -20, 0, 20, "--sentences", 2, "--practice", 1),
        *("--treatment", "unprocessed", "--treatment", f"mine={tmp_path / 'back'}/"),
    )
    assert "5 mixtures" in cli(*common, "--mixtures-only", "-o", tmp_path / "out").stdout
    (tmp_path / "back").mkdir()
    for path in (tmp_path / "out").glob("*.wav"):
        x = soundfile.read(path)[0]
        soundfile.write(tmp_path / f"back/{path.stem.upper()}_clean.flac", x[:-300] / 2, RATE_HZ)
    assert cli(*common, "-o", tmp_path / "set").returncode == 0
    rebuilt, differing = unmask.rebuild_stimuli(tmp_path / "set", tmp_path / "again")
    assert not differing
    for plain, mine in zip(rebuilt.stimuli[::2], rebuilt.stimuli[1::2], strict=True):
        x, y = (soundfile.read(rebuilt.folder / one.file)[0][:-1200] for one in (plain, mine))
        assert y == pytest.approx(x / 2, abs=3e-4)
    assert "lacks 4 of 4" in cli(*common, "--seed", 1, "-o", tmp_path / "other").stderr


@pytest.fixture(scope="module")
def mixtures(corpus, tmp_path_factory):
    folder, design = tmp_path_factory.mktemp("mixtures"), Design([0], ["quiet"], 4, practice=0)
    inputs = corpus / "speech", corpus / "steady.wav"
    unmask.write_mixtures(*inputs, folder, transcripts=corpus / "text.csv", design=design)
    return folder


@pytest.mark.parametrize(
    ("change", "cause", "remedy"),
    [
        (lambda x: x[: len(x) // 2], "lasts 1.00 s", None),
        (lambda x: np.c_[x, x], "2 channels", None),
        (lambda x: 0 * x, "is silent", None),
        (lambda x: np.clip(10 * x, -1, 1), "clipped", None),
        (lambda x: x / np.abs(x).max() / 2, "same peak", {"match_level": True}),
        (lambda x: x * 100, "40 dB louder", {"gain_db": -40}),
        (lambda x: x / 100, "below the speech", {"gain_db": 40}),
    ],
)
def test_faults_in_processed_files_are_named(make, mixtures, tmp_path, change, cause, remedy):
    for path in shutil.copytree(mixtures, tmp_path / "back").glob("*.wav"):
        soundfile.write(path, change(soundfile.read(path)[0]), RATE_HZ, "FLOAT")
    with pytest.raises(UnmaskError, match=cause):
        make(tmp_path / "set", treatments=[tmp_path / "back"], practice=0)
    if remedy:
        treatments = ["unprocessed", Processed(tmp_path / "back", **remedy)]
        heard = sounds(make(tmp_path / "set", treatments=treatments, practice=0))
        assert heard["back"] == pytest.approx(heard["unprocessed"], abs=1e-6)
