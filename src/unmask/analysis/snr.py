"""The local SNR of a noisy recording alone, on the units of `ideal_local_snr`.

An estimator that works out an SNR is asked for it. For any other soft mask, the energy that it
keeps and the energy that it removes stand in for the speech and the noise of Eq. 1.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from unmask.analysis.units import UnitBlocks, feature_blocks
from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.estimators.logmmse import LogMmse
from unmask.estimators.snr_network import EDGES_DB, SnrNetwork
from unmask.filterbanks.mel import BANDS, MelBank, start_energy
from unmask.filterbanks.mel_synthesis import MelSynthesis
from unmask.masks.local_snr import ratio_db
from unmask.models import driver
from unmask.models.arrays import estimate_mask
from unmask.models.file import ModelSource, load_model
from unmask.models.model import Model
from unmask.stages import Replay, TimeFrequency, join

LIMIT_DB = 60


def local_snr(
    x: ArrayLike, rate_hz: int, model: ModelSource = "general", *, bank: MelBank | None = None
) -> TimeFrequency:
    """Estimate the SNR in dB of each of 25 mel bands in each 32 ms frame; (25, frames).

    `model` is a `local-snr` model, "logmmse", or any model with a soft mask. Channels share one
    map. A `local-snr` model brings its own bank and stays within ±30 dB. Others stay within ±60 dB
    and default to the bank of `linear_ams`. Digital silence reads as the lowest value.
    """
    audio = np.atleast_2d(as_audio(x))
    replay = driver.blocks_of(audio)
    return snr_blocks(replay, check_rate(rate_hz), len(audio), load_model(model), bank).gather()


def snr_blocks(
    replay: Replay, rate_hz: int, channels: int, model: Model, bank: MelBank | None = None
) -> UnitBlocks:
    """The map of a recording of any length."""
    if isinstance(model.estimator, SnrNetwork) and isinstance(model.synthesis, MelSynthesis):
        own = model.synthesis.bank
        if bank not in (None, own):
            raise UnmaskError(
                f"this model analyses at {own.rate_hz} Hz; leave out bank (--rate-hz)"
            )
        features = feature_blocks(model.features, own.rate_hz, replay, rate_hz, channels)
        is_empty = (own.edges_hz[0] >= rate_hz / 2)[:, None]
        blocks = driver.run(model.estimator.start_snr(), features)
        maps = (np.where(is_empty, EDGES_DB[0], block) for block in blocks if block.size)
        return UnitBlocks(maps, (BANDS,), own.grid)
    bank = bank or MelBank.for_rate(rate_hz)
    replay = driver.at_rate(replay, rate_hz, bank.rate_hz, channels)
    if isinstance(model.estimator, LogMmse) and _has_frames_of(bank, model):
        energies = _tracked_energies(replay, channels, model, model.estimator, bank)
    else:
        _check_soft(model)
        energies = _masked_energies(replay, channels, model, bank)
    maps = (np.clip(ratio_db(*pair), -LIMIT_DB, LIMIT_DB) for pair in energies)
    return UnitBlocks(maps, (BANDS,), bank.grid)


def _has_frames_of(bank: MelBank, model: Model) -> bool:
    grid = model.features.grid(bank.rate_hz)
    return (grid.start_s, grid.hop_s) == (bank.grid.start_s, bank.grid.hop_s)


def _tracked_energies(
    replay: Replay, channels: int, model: Model, estimator: LogMmse, bank: MelBank
) -> Iterator[Array]:
    """The speech and noise that the prior SNR implies, each summed over a band's bins."""
    samples = 0

    def counted() -> Iterator[Array]:
        nonlocal samples
        for block in replay():
            samples += block.shape[1]
            yield block

    response = bank.power_response(model.features.grid(bank.rate_hz).centres_hz)
    spectra = feature_blocks(model.features, bank.rate_hz, counted, bank.rate_hz, channels)
    waiting, given = np.empty((2, BANDS, 0)), 0
    for _, prior, noise in driver.run(estimator.start_tracks(), spectra):
        if noise.size:
            waiting = join(waiting, response @ np.array([prior * noise, noise]))
        # Fourier frames run on to the last sample, but the bank's stop short of it.
        ready, waiting = np.split(waiting, [bank.frames(samples) - given], axis=-1)
        given += ready.shape[-1]
        yield ready


def _masked_energies(replay: Replay, channels: int, model: Model, bank: MelBank) -> Iterator[Array]:
    masking = driver.start_model(model, bank.rate_hz, channels, 0.0, replay)
    meters = [start_energy(bank) for _ in range(3 * channels)]
    waiting = np.empty((channels, 0), np.float32)
    blocks: Iterable[Array | None] = chain(replay(), [None])
    for block in blocks:
        kept = masking.flush() if block is None else masking.process(block)
        waiting = waiting if block is None else join(waiting, block)
        noisy, waiting = np.split(waiting, [kept.shape[1]], axis=1)
        stems = zip(meters, [*noisy, *kept, *(noisy - kept)], strict=True)
        energies = np.array([meter.process(stem)[:, 0] for meter, stem in stems])
        whole, speech, difference = np.sum(np.split(energies, 3), axis=1)
        # Masking can smear energy into a quiet frame, which would leave no noise at all.
        yield np.array([speech, np.maximum(whole - speech, difference)])


def _check_soft(model: Model) -> None:
    """A binary mask shows itself on any sound, so a moment of noise spares a whole recording."""
    hop_s = model.synthesis.grid(model.synthesis.working_rate_hz(16000)).hop_s
    probe = np.random.default_rng(0).standard_normal(round(16000 * 8 * hop_s), np.float32)
    mask = estimate_mask(probe, 16000, model).values
    if np.all((mask == 0) | (mask == 1)):
        raise UnmaskError(
            "this model's mask is binary: it says which side of a threshold each unit's SNR lies, "
            "not how far. Use general, logmmse, or a model from `unmask train --recipe local-snr`"
        )
