"""Indices of how good a partition is, for choosing the number of clusters."""

import math

import numpy as np
from scipy.spatial import KDTree

from fastci.fuzzy._clustering.data import Data
from fastci.fuzzy._clustering.prototypes import Prototypes, apply, whitening
from fastci.fuzzy._clustering.settings import Settings
from fastci.fuzzy._clustering.start import hard_sums


def indices(data: Data, settings: Settings, model: Prototypes) -> dict[str, float]:
    """Return the indices of `FuzzyCMeans.validity`."""
    centers, total, clusters = model.centers, data.total, len(model.centers)
    sums = apply(data, settings, model, ["pulls", "sizes", "entropy", *["scatter"] * settings.shaped])
    compactness = np.einsum("ikk->", sums.scatter) if settings.shaped else sums.spreads.sum()
    mean = hard_sums(data, centers[:1], "pulls").moments / total
    offsets, coefficient = np.square(centers - mean).sum(1), sums.squares.sum() / total
    separation = (sums.pulls * offsets).sum()
    gap = KDTree(centers).query(centers, 2)[0][:, 1].min() ** 2 if clusters > 1 else math.nan
    with np.errstate(all="ignore"):
        found = {
            "partition_coefficient": coefficient,
            "modified_partition_coefficient": (clusters * coefficient - 1) / (clusters - 1 or math.nan),
            "partition_entropy": sums.entropy / total,
            "xie_beni": compactness / total / gap,
            "kwon": (compactness * data.heaviest + offsets.mean()) / gap,
            "fukuyama_sugeno": (compactness - separation) / data.scale / data.scale * data.heaviest,
        }
        if settings.shaped:
            found["hypervolume"] = np.exp(whitening(model.covariances)[1]).sum()
    return {name: float(value) for name, value in found.items()}
