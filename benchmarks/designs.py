"""Train variants of the general network for equal steps, and print their validation scores."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import unmask
from unmask.corpus.speech import find_speech
from unmask.progress import silent
from unmask.training.neural import pool
from unmask.training.neural.bands import BANDS, BINS, PATCH_BANDS, PATCHES, RESOLVED_BINS
from unmask.training.neural.general_network import WIDTH, GeneralNetwork
from unmask.training.neural.loop import Enhancer, Schedule, Trainer
from unmask.training.neural.recipe import LEARNING_RATE
from unmask.training.neural.scenes import Scenes, validation_mixtures

RATE_HZ = pool.RATE_HZ
BIN_HZ = RATE_HZ / 2 / (BINS - 1)


class WithAms(Enhancer):
    """Each patch also sees log AMS at 32 and 128 ms, from its two nearest gammatone bands."""

    def __init__(self, network):
        super().__init__(network)
        self.project = nn.Conv2d(2 * (6 + 8), WIDTH, 1)
        upper = np.geomspace(RESOLVED_BINS, BINS - 1, BANDS - RESOLVED_BINS)
        bands_hz = BIN_HZ * np.concatenate([np.arange(RESOLVED_BINS), upper])
        halves_hz = bands_hz.reshape(-1, PATCH_BANDS // 2).mean(1)
        self.nearest = np.abs(unmask.GammatoneBank().centres_hz - halves_hz[:, None]).argmin(1)
        network.stem.register_forward_hook(lambda _, __, output: output + self.extra)

    def mask(self, noisy, spectra):
        frames = spectra.shape[1] + spectra.shape[1] % 2
        features = []
        for window_ms in (32, 128):
            ams = np.array([unmask.ams(x, RATE_HZ, window_ms) for x in noisy.cpu().numpy()])
            nearest = np.rint(np.arange(frames) * 64 / window_ms - 2).clip(0, ams.shape[-1] - 1)
            features.append(np.log(ams[..., nearest.astype(int)] + 1e-2).clip(max=5))
        inputs = torch.tensor(np.concatenate(features, 2)[:, self.nearest], device=noisy.device)
        self.extra = self.project(
            inputs.reshape(len(noisy), PATCHES, -1, frames).permute(0, 2, 3, 1)
        )
        return super().mask(noisy, spectra)


class Coarse(Enhancer):
    """The mask is smoothed to the resolution of the 31 gammatone bands."""

    def __init__(self, network):
        super().__init__(network)
        centres_hz = unmask.GammatoneBank().centres_hz
        triangles = np.array(
            [np.interp(BIN_HZ * np.arange(BINS), centres_hz, e) for e in np.eye(31)]
        )
        smoothing = (triangles / triangles.sum(1, keepdims=True)).T @ triangles
        self.register_buffer("smoothing", torch.tensor(smoothing).float())

    def mask(self, noisy, spectra):
        return super().mask(noisy, spectra) @ self.smoothing


class ForwardLstms(Enhancer):
    """The LSTMs run forwards only, which leaves the convolutions' 100 ms of look-ahead."""

    def __init__(self, network):
        lstms = network.body[1].lstms
        for index, lstm in enumerate(lstms):
            lstms[index] = nn.LSTM(lstm.input_size, lstm.input_size)
        super().__init__(network)


class Complex(Enhancer):
    """The resolved bins' phase changes are inputs, and the mask may turn their phase."""

    def __init__(self, network):
        super().__init__(network)
        self.project, self.turn = (
            nn.Conv2d(2 * PATCH_BANDS, WIDTH, 1),
            nn.Linear(WIDTH, PATCH_BANDS),
        )
        nn.init.normal_(self.turn.weight, std=0.01)
        network.stem.register_forward_hook(lambda _, __, output: output + self.extra)
        network.head.register_forward_hook(lambda _, inputs, __: vars(self).update(last=inputs[0]))

    def mask(self, noisy, spectra):
        frames = spectra.shape[1]
        low = torch.sgn(spectra[..., :RESOLVED_BINS])
        expected = 1 - 2 * (torch.arange(RESOLVED_BINS, device=noisy.device) % 2)
        changes = torch.view_as_real(low * low.roll(1, 1).conj() * expected).flatten(2)
        changes = functional.pad(changes, (0, 2 * (BANDS - RESOLVED_BINS), 0, frames % 2))
        self.extra = self.project(changes.unflatten(2, (PATCHES, -1)).permute(0, 3, 1, 2))
        gains = super().mask(noisy, spectra)
        turns = self.turn(self.last).flatten(2)[:, :frames, :RESOLVED_BINS].tanh()
        return torch.complex(gains, gains * functional.pad(turns, (0, BINS - RESOLVED_BINS)))


DESIGNS = {
    "shipped": Enhancer,
    "ams": WithAms,
    "coarse": Coarse,
    "forward": ForwardLstms,
    "complex": Complex,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.designs", description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--decoded", type=Path, default=Path("runs/checkpoints"))
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    speech, noise = (
        pool.load_pool(find_speech(path), options.decoded, silent)
        for path in (options.speech, options.noise)
    )
    speech, unheard_speech = pool.hold_out_talkers(speech, rng)
    noise, unheard_noise = pool.hold_out_recordings(noise, rng)
    validation = validation_mixtures(unheard_speech, unheard_noise, 0)
    for name in options.only:
        torch.manual_seed(0)
        enhancer, schedule = (
            DESIGNS[name](GeneralNetwork()),
            Schedule(0, options.steps, LEARNING_RATE),
        )
        with TemporaryDirectory() as folder:
            trainer = Trainer(enhancer, schedule, Path(folder, "run.pt"))
            trainer.fit(Scenes(speech, noise, 0), validation, silent)
        print(
            name, {key: round(value, 4) for key, value in trainer.history[-1].items()}, flush=True
        )


if __name__ == "__main__":
    main()
