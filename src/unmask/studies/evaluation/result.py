"""An evaluation's rows, their means and paired differences, and its folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.output_folder import OutputFolder, output_folder
from unmask.core.tables import to_pandas, write_csv
from unmask.core.types import Array, Row
from unmask.metrics.summary import Interval, mean_interval

RESULTS_FILE, SUMMARY_FILE, DIFFERENCES_FILE = "results.csv", "summary.csv", "differences.csv"
FIGURE_FILE, METHODS_FILE = "comparison.png", "methods.txt"
_AXES = ("model", "noise", "snr_db", "sentence")
_LABELS = (*_AXES, "talker", "rate_hz")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`rows` has one mapping for each model on each mixture.

    `notes` says what was left out, and why. `methods` is a paragraph for a paper.
    """

    rows: list[Row]
    notes: tuple[str, ...] = ()
    methods: str = ""

    @property
    def models(self) -> list[str]:
        return list(self._places["model"])

    @property
    def noises(self) -> list[str]:
        return list(self._places["noise"])

    @property
    def snrs_db(self) -> list[float]:
        return sorted(self._places["snr_db"])

    @property
    def measures(self) -> list[str]:
        """The columns that hold scores."""
        return [column for column in self.rows[0] if column not in _LABELS]

    @property
    def gains(self) -> list[str]:
        return [name for name in self.measures if name.removesuffix("_db").endswith("_gain")]

    def interval(
        self,
        measure: str,
        snr_db: float | None = None,
        *,
        model: str | None = None,
        noise: str | None = None,
    ) -> Interval:
        """The mean of a column and its 95 % interval over sentences.

        Without `snr_db` or `noise`, it is over all. `model` is needed where there are several.
        """
        return _interval(self._sentence_means(self._of(measure, model), noise, snr_db))

    def difference(
        self,
        measure: str,
        model: str,
        baseline: str,
        snr_db: float | None = None,
        *,
        noise: str | None = None,
    ) -> Interval:
        """As `interval`, for `model` minus `baseline`, paired on each mixture."""
        paired = self._of(measure, model) - self._of(measure, baseline)
        return _interval(self._sentence_means(paired, noise, snr_db))

    def summary(self) -> list[Row]:
        """One mapping for each model and measure, in each noise and at each SNR, and in "all"."""
        return [
            {"model": model} | row
            for model in self.models
            for row in self._summarise({one: self._of(one, model) for one in self.measures})
        ]

    def differences(self) -> list[Row]:
        """As `summary`, for the gains and HIT-FA of each `model` minus each earlier `baseline`."""
        return [
            {"model": model, "baseline": baseline} | row
            for baseline, model in combinations(self.models, 2)
            for row in self._summarise(
                {m: self._of(m, model) - self._of(m, baseline) for m in [*self.gains, "hit_fa"]}
            )
        ]

    def to_pandas(self) -> Any:
        """`rows` as a `pandas.DataFrame`. `pandas.DataFrame(result.summary())` works too."""
        return to_pandas(self.rows)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the tables, the figure and the methods, as `unmask evaluate` does."""
        with evaluation_folder(folder, overwrite) as output:
            write_files(self, output.stage)

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {', '.join(self.models)} on {len(self._places['sentence'])} "
            f"sentence(s) in {', '.join(self.noises)} at {len(self.snrs_db)} SNR(s)>"
        )

    @cached_property
    def _places(self) -> dict[str, dict[Any, int]]:
        """For each axis, where each of its labels lies."""
        labels = {axis: dict.fromkeys(row[axis] for row in self.rows) for axis in _AXES}
        return {axis: {one: at for at, one in enumerate(labels[axis])} for axis in _AXES}

    @cached_property
    def _scores(self) -> dict[str, Array]:
        """Each measure as (models, noises, SNRs, sentences)."""
        measures, places = self.measures, self._places
        scores = np.full((*map(len, places.values()), len(measures)), nan)
        for row in self.rows:
            scores[*(places[axis][row[axis]] for axis in _AXES)] = [row[one] for one in measures]
        return dict(zip(measures, np.moveaxis(scores, -1, 0), strict=True))

    def _of(self, measure: str, model: str | None) -> Array:
        if model is None and self.models[1:]:
            raise UnmaskError(f"there are several models; give model= one of {self.models}")
        scores = _find("measure", measure, self._scores)
        return scores[0 if model is None else _find("model", model, self._places["model"])]

    def _sentence_means(self, scores: Array, noise: str | None, snr_db: float | None) -> Array:
        # One sentence in several noises or at several SNRs is one observation, not several.
        if noise is not None:
            scores = scores[[_find("noise", noise, self._places["noise"])]]
        if snr_db is not None:
            scores = scores[:, [_find("SNR", snr_db, self._places["snr_db"])]]
        return np.nanmean(scores[..., ~np.isnan(scores).all(axis=(0, 1))], axis=(0, 1))

    def _summarise(self, scores: dict[str, Array]) -> Iterator[Row]:
        noises: Sequence[str | None] = [*self.noises, None] if self.noises[1:] else self.noises
        for noise, snr_db, measure in product(noises, [*self.snrs_db, None], scores):
            means = self._sentence_means(scores[measure], noise, snr_db)
            yield {
                "noise": "all" if noise is None else noise,
                "snr_db": "all" if snr_db is None else snr_db,
                "measure": measure,
                **_interval(means)._asdict(),
                "sentences": len(means),
            }


def evaluation_folder(
    folder: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()
) -> AbstractContextManager[OutputFolder]:
    names = FIGURE_FILE, METHODS_FILE, DIFFERENCES_FILE, RESULTS_FILE, SUMMARY_FILE
    return output_folder(
        folder,
        "evaluate",
        names,
        overwrite=overwrite,
        inputs=inputs,
        unrecorded=lambda _: (RESULTS_FILE, SUMMARY_FILE),
    )


def write_files(result: Evaluation, folder: Path) -> None:
    from unmask.reports.figures import comparison_figure, png

    write_csv(folder / RESULTS_FILE, result.rows)
    write_csv(folder / SUMMARY_FILE, result.summary())
    if differences := result.differences():
        write_csv(folder / DIFFERENCES_FILE, differences)
    (folder / FIGURE_FILE).write_bytes(png(comparison_figure(result, result.gains, result.noises)))
    (folder / METHODS_FILE).write_bytes(f"{result.methods}\n".encode(errors="backslashreplace"))


def _interval(means: Array) -> Interval:
    return mean_interval(means) if len(means) else Interval(nan, nan, nan)


def _find(kind: str, key: object, among: dict[Any, Any]) -> Any:
    if key not in among:
        raise UnmaskError(f"there is no {kind} {key!r}; choose from {', '.join(map(str, among))}")
    return among[key]
