"""A mixture that is analysed at several window durations."""

from dataclasses import dataclass, field

from unmask.core.types import Array
from unmask.corpus.mixing import Mixture
from unmask.features.log_ams import LogAms
from unmask.features.multiscale_ams import MultiscaleAms
from unmask.filterbanks.gammatone import GammatoneBank
from unmask.stages import run_whole


@dataclass(frozen=True, eq=False)
class Analysis:
    """Keeps the envelopes' medians, which cost more than any one window's features."""

    mixture: Mixture
    _medians: dict[GammatoneBank, Array] = field(default_factory=dict)

    def features(self, stage: LogAms | MultiscaleAms) -> Array:
        """What the driver would give an estimator, (bands, features, frames)."""
        noisy, rate_hz = self.mixture.noisy, self.mixture.rate_hz
        if stage.bank not in self._medians:
            self._medians[stage.bank] = stage.divisor(lambda: [noisy], rate_hz)
        features = run_whole(stage.start(rate_hz), noisy)
        features /= self._medians[stage.bank]
        return features
