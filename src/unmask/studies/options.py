"""The defaults that the studies and their commands share. It imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from unmask.core.errors import UnmaskError

SEED, WORKERS = 0, 2

# The separability study's.
SENTENCES, RATE_HZ, MAP_BANDS, MAP_SAMPLES = 400, 12000, (1,), 2000
QUICK_SEPARABILITY = {"sentences": 60, "frames": 4096, "mixtures": 192, "map_samples": 1000}

Settings = TypeVar("Settings", bound=Any)


def with_options(settings: Settings, options: Mapping[str, Any]) -> Settings:
    """A study's settings, with the user's options in place of their defaults."""
    if unknown := sorted(options.keys() - vars(settings).keys()):
        raise UnmaskError(
            f"the study has no option {', '.join(unknown)}; it has {', '.join(vars(settings))}"
        )
    return replace(settings, **options)
