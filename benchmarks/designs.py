"""Train variants of the general network for equal steps, and print their validation scores."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import nn

import unmask
from unmask.core.progress import silent
from unmask.corpus.speech import find_speech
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


DESIGNS = {"shipped": Enhancer, "ams": WithAms}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.designs", description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--steps", type=int, default=300)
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
