"""The study's settings."""

from dataclasses import dataclass

from unmask.core.errors import UnmaskError
from unmask.corpus.mixing import check_mixing
from unmask.filterbanks.framing import WINDOWS_MS
from unmask.training import may2015, multiscale

RATE_HZ = 16_000
PAPER_WINDOW_MS = 32
IBM, GMM, GMM_SVM, MULTISCALE, LOG_MMSE = "ibm", "gmm", "gmm-svm", "multiscale", "logmmse"
NAMES = {
    IBM: "Ideal mask",
    GMM: "GMM",
    GMM_SVM: "GMM-SVM",
    MULTISCALE: "Multiscale",
    LOG_MMSE: "Log-MMSE",
}


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's.

    `sentences` train the GMMs up to 32 ms, and longer windows get more in proportion (Table 1).
    `later_sentences` train the SVMs, and as many again set their thresholds.
    """

    sentences: int = 120
    later_sentences: int = 10
    test_sentences: int = 60
    snrs_db: tuple[float, ...] = (-5.0, 0.0, 5.0)
    windows_ms: tuple[int, ...] = WINDOWS_MS
    seed: int = 0

    def __post_init__(self) -> None:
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
