"""Saving and opening models."""

import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmask
from unmask import UnmaskError, load_model, save_model
from unmask.corpus.noise import Noise
from unmask.corpus.speech import Sentence
from unmask.training import may2015

pytestmark = pytest.mark.any_version

RNG = np.random.default_rng(0)
BURSTS = np.float32(RNG.standard_normal((4, 16000)) * np.sin(np.arange(16000) / 900) ** 4)
NOISY = BURSTS[0] + np.float32(RNG.standard_normal(16000) / 3)


def fit():
    sentences = [Sentence(samples, "bursts", "nobody") for samples in BURSTS]
    noise = Noise("white", (np.random.default_rng(1).standard_normal(50000, np.float32),), 16000)
    settings = may2015.Settings(components=2, svm_sentences=1, validation_sentences=1, bands=12)
    return may2015.fit(sentences, noise, settings)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.unmask"
    save_model(fit(), path)
    return path


def rewritten(path, target, name, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def test_training_is_repeatable_and_a_saved_model_behaves_the_same(saved, tmp_path):
    model = fit()
    save_model(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()
    cleaned = unmask.enhance(NOISY, 16000, str(saved))
    np.testing.assert_array_equal(cleaned, unmask.enhance(NOISY, 16000, model))
    assert cleaned.std() < 0.97 * NOISY.std()


def test_a_newer_format_is_refused(saved, tmp_path):
    def newer(text):
        return json.dumps(json.loads(text) | {"version": 99})

    with pytest.raises(UnmaskError, match=r"version 99.*upgrade"):
        load_model(rewritten(saved, tmp_path / "newer", "model.json", newer))


def test_a_file_cannot_name_code(saved, tmp_path):
    def foreign(text):
        return text.replace(b'"log-ams"', b'"pathlib:Path"')

    with pytest.raises(UnmaskError, match="stage 'pathlib:Path'"):
        load_model(rewritten(saved, tmp_path / "foreign", "model.json", foreign))


def test_an_array_that_claims_an_absurd_size_is_refused(saved, tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with pytest.raises(UnmaskError, match="damaged"):
        load_model(rewritten(saved, tmp_path / "huge", "0.npy", lambda _: header.getvalue()))


@given(share=st.floats(0, 0.99), truncate=st.booleans())
def test_damage_is_refused_or_harmless(saved, tmp_path_factory, share, truncate):
    content = bytearray(saved.read_bytes())
    place = int(share * len(content))
    content[place] ^= 0xFF
    path = tmp_path_factory.mktemp("damaged") / "model.unmask"
    path.write_bytes(content[:place] if truncate else content)
    try:
        cleaned = unmask.enhance(NOISY, 16000, path)
    except UnmaskError as error:
        assert str(path) in str(error)
    else:
        np.testing.assert_array_equal(cleaned, unmask.enhance(NOISY, 16000, saved))


def test_a_model_with_code_in_it_is_not_saved(tmp_path):
    model = unmask.Model(unmask.LogAms(), unmask.Framewise(abs), unmask.GammatoneSynthesis())
    with pytest.raises(UnmaskError, match="cannot be saved"):
        save_model(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_missing_model_is_named():
    with pytest.raises(UnmaskError, match="nowhere is neither"):
        load_model("nowhere")
