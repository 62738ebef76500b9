import numpy as np
import pytest
import soundfile

import unmask


@pytest.mark.parametrize(
    ("mask", "rate_hz", "noise_s"),
    [("binary", 16000, 12), ("ratio", 44100, 12), ("ratio", 8000, 1)],
)
def test_the_command_gives_what_whole_arrays_give(cli, tmp_path, mask, rate_hz, noise_s):
    speech, noise = (
        unmask.generate_noise(kind, seconds, rate_hz).recordings[0]
        for kind, seconds in (("speech-modulated", 12), ("modulated-pink", noise_s))
    )
    paths = [tmp_path / name for name in ("speech.wav", "noise.wav", "ideal.wav")]
    soundfile.write(paths[0], speech, rate_hz, "FLOAT")
    soundfile.write(paths[1], noise, rate_hz, "FLOAT")
    assert cli("ideal", *paths[:2], "-o", paths[2], "--mask", mask).returncode == 0
    extent = slice(None)
    if noise_s != 12:
        mixture = unmask.mix(speech, noise, rate_hz, 0)
        speech, noise, extent = mixture.speech, mixture.noise, mixture.extent
    gains = getattr(unmask, f"ideal_{mask}_mask")(speech, noise, rate_hz)
    expected = unmask.apply_mask(speech + noise, rate_hz, gains)[extent]
    np.testing.assert_allclose(soundfile.read(paths[2])[0], expected, atol=1e-5)
