"""The study's settings."""

from dataclasses import dataclass

from unmask.core.defaults import TEST_RATE_HZ, TEST_SENTENCES, WINDOW_MS
from unmask.core.errors import UnmaskError
from unmask.corpus.mixing import check_mixing
from unmask.filterbanks.framing import WINDOWS_MS
from unmask.training import may2015, multiscale

PAPER_NAME = "May, Bentsen and Dau (2015)"
RATE_HZ = TEST_RATE_HZ
PAPER_WINDOW_MS = WINDOW_MS
MULTISCALE_MS = round(multiscale.Settings.windows_ms[0])
"""The window with which the multiscale mask is applied."""
CONTROL_WINDOWS_MS = (MULTISCALE_MS, PAPER_WINDOW_MS)
"""The multiscale system is also trained with each of these alone."""

IBM, GMM, GMM_SVM, LOG_MMSE = "ibm", "gmm", "gmm-svm", "logmmse"
IRM, MULTISCALE, ONE_WINDOW = "irm", "multiscale", "one-window"
NAMES = {
    IBM: "Ideal binary mask",
    GMM: "GMM",
    GMM_SVM: "GMM-SVM",
    LOG_MMSE: "Log-MMSE",
    IRM: "Ideal ratio mask",
    MULTISCALE: "Multiscale",
    ONE_WINDOW: "Its network on one window",
}


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's.

    `sentences` train the GMMs up to 32 ms, and longer windows get more in proportion (Table 1).
    `later_sentences` train the SVMs, and as many again set their thresholds.
    """

    sentences: int = 120
    later_sentences: int = may2015.Settings.svm_sentences
    test_sentences: int = TEST_SENTENCES
    snrs_db: tuple[float, ...] = may2015.Settings.snrs_db
    windows_ms: tuple[int, ...] = WINDOWS_MS
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "snrs_db", tuple(dict.fromkeys(map(float, self.snrs_db))))
        windows_ms = list(self.windows_ms)
        if windows_ms != sorted({*windows_ms, PAPER_WINDOW_MS} & {*WINDOWS_MS}):
            raise UnmaskError(
                f"windows_ms={self.windows_ms} must rise, include 32 and be among {WINDOWS_MS}"
            )
        if self.test_sentences < 2 or self.seed < 0:
            raise UnmaskError("give at least two test sentences, and a seed of 0 or more")
        for snr_db in self.paper(PAPER_WINDOW_MS).snrs_db:
            check_mixing(snr_db)

    def paper(self, window_ms: int) -> may2015.Settings:
        return may2015.Settings(
            window_ms,
            snrs_db=self.snrs_db,
            sentences=self.sentences * max(1, window_ms // PAPER_WINDOW_MS),
            svm_sentences=self.later_sentences,
            validation_sentences=self.later_sentences,
        )

    @property
    def multiscale(self) -> multiscale.Settings:
        return multiscale.Settings(snrs_db=self.snrs_db, sentences=self.sentences)

    @property
    def training_sentences(self) -> int:
        return self.paper(self.windows_ms[-1]).total_sentences


PAPER = Design()
QUICK = Design(sentences=15, later_sentences=3, test_sentences=8)
