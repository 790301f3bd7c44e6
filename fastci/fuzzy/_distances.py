"""The Hausdorff distance of fuzzy numbers' cuts, integrated over the levels."""

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.samples import band_distances, trapezoid_distances
from fastci.fuzzy._observations import Observations

_GAUSS = (1 + np.array([-1, 1]) * 3**-0.5) / 2  # The two points of Gauss's rule, from 0 to 1.


def all_distances(first: Observations, second: Observations) -> Floats:
    """Return a row for each of `first`, with a column for each of `second`."""
    shape = len(first), len(second)
    check_memory(8 * shape[0] * shape[1], f"a table of shape {shape}", "compare fewer at a time")
    out = np.zeros(shape)
    if not out.size:
        return out
    if first.others or second.others:
        (*A, a_depth), (*B, b_depth) = _bands(first), _bands(second)
        run_rows("measuring", band_distances, out.size, *A, *B, out, row_seconds=5e-9 * (a_depth + b_depth))
        _add_gaps(first, second, out)
    else:
        ours, theirs, rows = _middles(first), _middles(second), out
        if shape[1] == 1:  # The kernel's lanes run along a row.
            ours, theirs, rows = theirs, ours, out.reshape(1, -1)
        seconds = 1e-9 * rows.shape[1]
        run_rows("measuring", trapezoid_distances, len(rows), ours, theirs, rows, row_seconds=seconds)
    return out


def _middles(sample: Observations) -> Floats:
    a, b, c, d = sample.corners
    return np.array([a + d, b + c, d - a, c - b]) / 2


def _nodes(levels: Floats) -> tuple[Floats, Floats]:
    """Return the edges of the bands between levels, and Gauss's two points in each, in one row."""
    edges = np.unique(levels.round(13))
    return edges, (edges[:-1, None] + np.diff(edges)[:, None] * _GAUSS).ravel()


def _bands(sample: Observations) -> tuple[Ints, Floats, float]:
    """Return the stacks of `band_distances`, and their mean depth.

    In a band, a set is taken for the trapezoid through its cuts at Gauss's points, so it may jump at an edge.
    """
    foot, top, foot_half, top_half = _middles(sample)
    stacks = [np.column_stack([np.ones(len(sample)), top, top - foot, top_half, top_half - foot_half])]
    starts, depths, count = np.arange(len(sample)), np.ones(len(sample)), len(sample)
    for shape in sample.others:
        edges, levels = _nodes(shape.bends())
        low, high = shape.ends(levels).T
        columns = [edges[1:]]
        for values in (low + high) / 2, (high - low) / 2:
            slopes = (values[1::2] - values[::2]) / (levels[1::2] - levels[::2])
            columns += [values[1::2] + slopes * (edges[1:] - levels[1::2]), slopes]
        stacks.append(np.column_stack(columns))
        starts[shape.rows], depths[shape.rows] = count, len(edges) - 1
        count += len(edges) - 1
    return starts, np.concatenate(stacks), float(depths.mean())


def _add_gaps(first: Observations, second: Observations, out: Floats) -> None:
    """Add the amount by which gaps in the cuts make their distance exceed that of their hulls."""
    if not (bends := [shape.bends() for shape in first.others + second.others if not shape.convex]):
        return
    edges, levels = _nodes(np.concatenate(bends))
    for share, ours, theirs in zip(np.diff(edges).repeat(2) / 2, first.cuts(levels), second.cuts(levels)):
        for i, A in ours[2].items():
            depths = _into_gaps(theirs[0], theirs[1], A)
            for j, B in theirs[2].items():
                depths[j] = max(_into_gaps(B[:, 0], B[:, 1], A).max(), _into_gaps(A[:, 0], A[:, 1], B).max())
            out[i] += share * _excess(depths, theirs[0], theirs[1], A)
        for j, B in theirs[2].items():
            depths = _into_gaps(ours[0], ours[1], B)
            depths[list(ours[2])] = 0
            out[:, j] += share * _excess(depths, ours[0], ours[1], B)


def _into_gaps(low: Floats, high: Floats, cut: Floats) -> Floats:
    """Return how deep each interval reaches into the gaps of `cut`."""
    left, right = cut[:-1, 1:], cut[1:, :1]
    nearest = ((left + right) / 2).clip(low, high)
    depths: Floats = np.minimum(nearest - left, right - nearest).max(axis=0)
    return depths


def _excess(depths: Floats, low: Floats, high: Floats, cut: Floats) -> Floats:
    excess: Floats = np.maximum(depths - np.maximum(abs(low - cut[0, 0]), abs(high - cut[-1, 1])), 0)
    return excess
