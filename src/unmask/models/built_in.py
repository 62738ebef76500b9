"""Models that need no training, and so no file."""

from unmask.estimators.logmmse import LogMmse
from unmask.features.spectrum import Spectrum
from unmask.filterbanks.stft import Stft
from unmask.models.model import Model

_FRAMES = Stft(voicebox=True)

# Its gain passes one half at a prior SNR of about -1 dB.
LOG_MMSE = Model(Spectrum(_FRAMES), LogMmse(), _FRAMES, floor=0.0, criterion_db=-1.0)
