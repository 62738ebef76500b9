"""The contract that every step from audio to audio follows.

    audio -> features -> estimator -> mask -> synthesis -> audio

`contract` has what a stage must do and what it may declare, `units` the axes that masks travel
with, and `runners` the parts that most runners are built from.
"""

from unmask.stages.contract import (
    Binary,
    ChecksFeatures,
    Estimator,
    Export,
    Exports,
    Features,
    GivesSnr,
    LooksAhead,
    Normalised,
    Prefilter,
    Replay,
    Runner,
    SetsDelay,
    SharesAnalysis,
    Synthesis,
    SynthesisRunner,
    TakesTreble,
    UsesThreads,
    added,
    check_bands,
    lookahead_of,
    units_of,
)
from unmask.stages.runners import Chain, Each, WithContext, join, run_blocks, run_whole
from unmask.stages.units import Grid, TimeFrequency

__all__ = [
    "Binary",
    "Chain",
    "ChecksFeatures",
    "Each",
    "Estimator",
    "Export",
    "Exports",
    "Features",
    "GivesSnr",
    "Grid",
    "LooksAhead",
    "Normalised",
    "Prefilter",
    "Replay",
    "Runner",
    "SetsDelay",
    "SharesAnalysis",
    "Synthesis",
    "SynthesisRunner",
    "TakesTreble",
    "TimeFrequency",
    "UsesThreads",
    "WithContext",
    "added",
    "check_bands",
    "join",
    "lookahead_of",
    "run_blocks",
    "run_whole",
    "units_of",
]
