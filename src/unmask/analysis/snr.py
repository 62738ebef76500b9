"""The local SNR of a noisy recording alone, on the units of `ideal_local_snr`.

An estimator that works out an SNR is asked for it. For any other soft mask, the energy that it
keeps and the energy that it removes stand in for the speech and the noise of Eq. 1.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from unmask.analysis.units import UnitBlocks, feature_blocks
from unmask.audio.arrays import as_audio, check_rate
from unmask.core.errors import UnmaskError
from unmask.core.types import Array
from unmask.filterbanks.mel import BANDS, RATES_HZ, MelBank, start_energy
from unmask.filterbanks.mel_synthesis import MelSynthesis
from unmask.masks.local_snr import ratio_db
from unmask.models import driver
from unmask.models.file import ModelSource, load_model
from unmask.models.model import Model
from unmask.stages import Binary, GivesSnr, Replay, TimeFrequency, join, run_blocks, units_of

BINARY = (
    "this model's mask is binary: it says which side of a threshold each unit's SNR lies, "
    "not how far. Use general, logmmse, or a model from `unmask train --recipe local-snr`"
)
LIMIT_DB = 60


def local_snr(
    x: ArrayLike, rate_hz: int, model: ModelSource = "general", *, bank: MelBank | None = None
) -> TimeFrequency:
    """Estimate the SNR in dB of each of 25 mel bands in each 32 ms frame; (25, frames).

    `model` is a `local-snr` model, "logmmse", or any model with a soft mask. Channels share one
    map. A `local-snr` model brings its own bank and stays within ±30 dB. Others stay within ±60 dB
    and default to the bank of `linear_ams`. Digital silence reads as the lowest value.

    >>> local_snr(np.zeros(16000), 16000, "logmmse")
    <TimeFrequency (25, 61) float32: 25 bands from 120 to 7612 Hz, a frame every 16 ms from 16 ms>
    """
    audio = np.atleast_2d(as_audio(x))
    replay = driver.blocks_of(audio)
    return snr_blocks(replay, check_rate(rate_hz), len(audio), load_model(model), bank).gather()


def snr_blocks(
    replay: Replay, rate_hz: int, channels: int, model: Model, bank: MelBank | None = None
) -> UnitBlocks:
    """The map of a recording of any length."""
    estimator = model.estimator
    if isinstance(estimator, Binary) and estimator.binary:
        raise UnmaskError(BINARY)
    own = _own_bank(model, rate_hz) if isinstance(estimator, GivesSnr) else None
    if own and bank not in (None, own):
        raise UnmaskError(f"this model analyses at {own.rate_hz} Hz; leave out bank (--rate-hz)")
    bank = own or bank or MelBank.for_rate(rate_hz)
    replay = driver.at_rate(replay, rate_hz, bank.rate_hz, channels)
    if isinstance(estimator, GivesSnr) and _has_frames_of(bank, model):
        limit_db = estimator.snr_limit_db
        energies = _estimated_energies(replay, channels, model, estimator, bank)
    else:
        limit_db, energies = LIMIT_DB, _masked_energies(replay, channels, model, bank)
    has_sound = (bank.edges_hz[0] < rate_hz / 2)[:, None]
    maps = (ratio_db(speech * has_sound, noise) for speech, noise in energies)
    clipped = (np.clip(snr_db, -limit_db, limit_db) for snr_db in maps)
    return UnitBlocks(clipped, (BANDS,), units_of(MelSynthesis(bank), rate_hz))


def _own_bank(model: Model, rate_hz: int) -> MelBank | None:
    """The mel bank that a model's own units are, if any."""
    grid = model.grid(rate_hz)
    return next((bank for bank in map(MelBank, RATES_HZ) if bank.grid.matches(grid)), None)


def _has_frames_of(bank: MelBank, model: Model) -> bool:
    grid = model.grid(bank.rate_hz)
    return grid.rate_hz == bank.rate_hz and grid.has_frames_of(bank.grid)


def _estimated_energies(
    replay: Replay, channels: int, model: Model, estimator: GivesSnr, bank: MelBank
) -> Iterator[Array]:
    """The estimator's powers of speech and noise, each summed over a mel band."""
    samples = 0

    def counted() -> Iterator[Array]:
        nonlocal samples
        samples = 0  # A first pass may have counted them already.
        for block in replay():
            samples += block.shape[1]
            yield block

    grid = model.grid(bank.rate_hz)
    response = np.eye(BANDS) if grid.matches(bank.grid) else bank.power_response(grid.centres_hz)
    features = feature_blocks(model.features, bank.rate_hz, counted, bank.rate_hz, channels)
    waiting, given = np.empty((2, BANDS, 0)), 0
    for powers in run_blocks(estimator.start_powers(), features):
        if powers.size:
            waiting = join(waiting, response @ powers)
        # Fourier frames run on to the last sample, but the bank's stop short of it.
        ready, waiting = np.split(waiting, [bank.frames(samples) - given], axis=-1)
        given += ready.shape[-1]
        yield ready


def _masked_energies(replay: Replay, channels: int, model: Model, bank: MelBank) -> Iterator[Array]:
    """The energy that the mask keeps, and the energy that it removes."""
    model = replace(model, steady_pauses=False)  # Its floor would hide the lowest SNRs.
    masking = driver.start_model(model, bank.rate_hz, channels, 0.0, replay)
    meters = [start_energy(bank) for _ in range(3 * channels)]
    waiting = np.empty((channels, 0), np.float32)
    keeps_any = is_soft = False

    def arriving() -> Iterator[Array]:
        nonlocal waiting
        for block in replay():
            waiting = join(waiting, block)
            yield block

    for kept in masking.run(arriving()):
        mask = masking.newest_mask
        is_soft = is_soft or bool(np.any((mask != 0) & (mask != 1)))
        keeps_any = keeps_any or bool(mask.any())
        noisy, waiting = np.split(waiting, [kept.shape[1]], axis=1)
        stems = zip(meters, [*noisy, *kept, *(noisy - kept)], strict=True)
        energies = np.array([meter.process(stem)[:, 0] for meter, stem in stems])
        whole, speech, difference = np.sum(np.split(energies, 3), axis=1)
        # Masking can smear energy into a quiet frame, which would leave no noise at all.
        yield np.array([speech, np.maximum(whole - speech, difference)])
    if keeps_any and not is_soft:  # A user's function need not have declared it.
        raise UnmaskError(BINARY)
