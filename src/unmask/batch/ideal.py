"""Applying the ideal mask to a mixture of two recordings of any length."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from unmask.audio.resampling import Resampler
from unmask.audio.writing import write_blocks
from unmask.core.defaults import CRITERION_DB, FLOOR, MARGIN_S, SNR_DB, MaskKind
from unmask.core.files import PathLike
from unmask.core.locks import locked_file
from unmask.core.long_arrays import Spool, pieces
from unmask.core.types import Array
from unmask.corpus.mixing import Mixture, check_mixing, mix_long
from unmask.corpus.noise import load_noise
from unmask.corpus.sources import files_of
from unmask.corpus.utterance import Utterance
from unmask.filterbanks.framing import SubbandEnergy, hop_samples
from unmask.filterbanks.gammatone_synthesis import GammatoneSynthesis
from unmask.masks.ideal import PAPER_UNITS, binary_gains, ratio_gains
from unmask.models import driver
from unmask.models.model import check_floor
from unmask.stages import join, run_whole


def write_ideal(
    speech: PathLike,
    noise: PathLike,
    output: PathLike,
    *,
    mask: MaskKind = MaskKind.BINARY,
    snr_db: float | None = None,
    units: GammatoneSynthesis = PAPER_UNITS,
    criterion_db: float = CRITERION_DB,
    floor: float = FLOOR,
    seed: int = 0,
    overwrite: bool = False,
) -> int:
    """Write the masked mixture, in mono with the speech's timing. Gives the samples clipped.

    Without `snr_db`, equally long recordings are taken for the stems of one mixture.
    """
    check_floor(floor)
    check_mixing(snr_db or SNR_DB)
    gains = partial(binary_gains, criterion_db=criterion_db)
    with (
        locked_file(output, overwrite=overwrite, inputs=[speech, *files_of(noise)]),
        Spool(Path(output).parent) as spool,
    ):
        talker = Utterance(Path(speech), "")
        rate_hz = talker.rate_hz
        target, masker = talker.read(rate_hz, spool=spool), load_noise(noise, rate_hz, spool=spool)
        are_stems = len(masker.recordings[0]) == len(target)
        if are_stems and snr_db is None:
            mixture = Mixture(target, masker.recordings[0], rate_hz, np.nan, 0)
        else:
            rng, margin_s = np.random.default_rng(seed), 0 if are_stems else MARGIN_S
            mixture = mix_long(target, masker, snr_db or SNR_DB, rng, margin_s)
        masked = _masked(mixture, units, gains if mask == MaskKind.BINARY else ratio_gains, floor)
        return write_blocks(output, _within(masked, mixture.extent), rate_hz, 1)


def _masked(
    mixture: Mixture, units: GammatoneSynthesis, gains: Callable[..., Array], floor: float
) -> Iterator[Array]:
    oracle = _Oracle(mixture.rate_hz, units, gains)

    def noisy() -> Iterator[Array]:
        stems = (pieces(stem, driver.BLOCK) for stem in (mixture.speech, mixture.noise))
        for speech, noise in zip(*stems, strict=True):
            oracle.hear(np.array([speech, noise]))
            yield (speech + noise)[None]

    return driver.Masking(oracle, units, floor, mixture.rate_hz, 1).run(noisy())


class _Oracle:
    """Stands in for a masker: its mask comes from the stems that it has heard."""

    def __init__(
        self, rate_hz: int, units: GammatoneSynthesis, gains: Callable[..., Array]
    ) -> None:
        bank, self._gains = units.bank, gains
        self._resampler = Resampler(rate_hz, bank.rate_hz, 2)
        hop = hop_samples(units.window_ms, bank.rate_hz)
        self._meters = [SubbandEnergy(bank, hop) for _ in range(2)]
        self._stems = np.empty((2, 0), np.float32)

    def hear(self, stems: Array) -> None:
        self._stems = join(self._stems, self._resampler.process(stems))

    def process(self, _: Array) -> Array:
        stems, self._stems = self._stems, self._stems[:, :0]
        pairs = zip(self._meters, stems, strict=True)
        return self._gains(*(meter.process(stem)[:, 0] for meter, stem in pairs))

    def flush(self) -> Array:
        self._stems = join(self._stems, run_whole(self._resampler, self._stems[:, :0]))
        return self.process(self._stems)


def _within(blocks: Iterator[Array], extent: slice) -> Iterator[Array]:
    position = 0
    for block in blocks:
        yield block[:, max(extent.start - position, 0) : max(extent.stop - position, 0)]
        position += block.shape[1]
