"""The t-SNE maps of one band: the paper's Fig. 3."""

import numpy as np

from unmask.analysis import tsne
from unmask.learning.layers import Standardiser
from unmask.masks.local_snr import is_sounding, snr_classes
from unmask.studies.conditions import Result
from unmask.studies.snr_separability.design import Data
from unmask.training.snr_data import inputs_of, true_snr_db

VIEWS = {
    "raw": "Linear AMS, raw (as in the paper)",
    "linear": "Linear AMS, log-compressed",
    "log": "Logarithmic AMS",
}


def map_band(data: Data, band: int, view: str, samples: int) -> Result:
    """Map training frames of a band, counted from 1. Sentences are held out whole."""
    values, snrs_db, groups = [], [], []
    for index, mixture in enumerate(data.training.mixtures(data.seed)):
        snr_db = true_snr_db(mixture)
        kept = is_sounding(snr_db)
        values.append(inputs_of(mixture, "log" if view == "log" else "linear")[band - 1][:, kept])
        snrs_db.append(snr_db[band - 1, kept])
        groups.append(np.full(kept.sum(), index))
    rows = tsne.draw_rows(sum(map(len, groups)), samples, data.seed)
    logs, snr_db, owners = (
        np.concatenate(parts, axis=-1)[..., rows] for parts in (values, snrs_db, groups)
    )
    points = tsne.check_points((np.exp(logs) if view == "raw" else Standardiser.of(logs)(logs)).T)
    row = {"band": band, "view": view, "samples": len(points)}
    arrays = {"snr_db": snr_db}
    for classes in 2, 4:
        labels = snr_classes(snr_db[None], data.thresholds_db[classes, "balanced"][[band - 1]])[0]
        accuracy, chance = tsne.held_out_accuracy(points, labels, owners)
        row |= {f"accuracy_{classes}": accuracy, f"chance_{classes}": chance}
        arrays[f"labels_{classes}"] = labels
    row["correlation"] = tsne.held_out_correlation(points, snr_db, owners)
    return Result([row], arrays | {"points": tsne.tsne_map(points, seed=data.seed)})
