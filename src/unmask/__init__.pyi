from .corpus.generated import generate_noise as generate_noise
from .corpus.mixing import mix as mix
from .corpus.noise import load_noise as load_noise
from .errors import UnmaskError as UnmaskError
from .estimators.framewise import Framewise as Framewise
from .features.envelopes import envelopes as envelopes
from .features.log_ams import LogAms as LogAms
from .features.log_ams import ams as ams
from .filterbanks.gammatone import GammatoneBank as GammatoneBank
from .filterbanks.gammatone import gammatone as gammatone
from .filterbanks.gammatone_synthesis import GammatoneSynthesis as GammatoneSynthesis
from .masks.ideal import ideal_binary_mask as ideal_binary_mask
from .masks.ideal import ideal_ratio_mask as ideal_ratio_mask
from .masks.ideal import unit_energy as unit_energy
from .models.arrays import apply_mask as apply_mask
from .models.arrays import enhance as enhance
from .models.arrays import estimate_mask as estimate_mask
from .models.file import load_model as load_model
from .models.file import save_model as save_model
from .models.model import Model as Model
from .stages import TimeFrequency as TimeFrequency
from .training.recipes import train as train

__version__: str
