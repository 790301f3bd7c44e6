"""The least and the greatest variance of a point from each of some intervals."""

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.samples import lower_envelope, pull
from fastci.fuzzy._observations import Split
from fastci.fuzzy._sets import lines

MOST_STATES = 10**7
_MOST_SWAPS = 200
_MOST_SPANS = 1024  # That outline the sums which the remaining moves can have.


def least_variance(low: Floats, high: Floats, weights: Floats, split: Split) -> float:
    """Each point moves as near to one center as it can. Without gaps, the problem is convex."""
    from scipy.optimize import brentq

    if split:
        return _least_with_gaps(low, high, weights, split)
    left, right = high.min(), low.max()
    if right <= left:
        return 0.0
    scale = right - left
    way = lambda center: pull(center, low, high, weights)[0] / scale  # noqa: E731
    center = brentq(way, left, right, xtol=max(1e-14 * scale, 1e-300), maxiter=500, disp=False)
    return pull(center, low, high, weights)[1]


def _least_with_gaps(low: Floats, high: Floats, weights: Floats, split: Split) -> float:
    """Sweep the center. The sum is one parabola between the places where an end starts or stops pulling."""
    whole = np.setdiff1d(np.arange(len(low)), list(split))
    ends = np.concatenate([np.column_stack([low, high])[whole], *split.values()])
    owner = np.concatenate([whole, *(np.full(len(cut), row) for row, cut in split.items())])
    ends -= weights @ low
    gaps = np.where(owner[1:] == owner[:-1], ends[1:, 0] / 2 + ends[:-1, 1] / 2, np.nan)
    starts = np.r_[np.nan_to_num(np.r_[np.nan, gaps], nan=ends.min()), ends[:, 1]]
    stops = np.r_[ends[:, 0], np.nan_to_num(np.r_[gaps, np.nan], nan=ends.max())]
    moments = np.tile(weights[owner], 2) * ends.T.ravel() ** np.arange(3)[:, None]
    places, index = np.unique(np.r_[starts, stops], return_inverse=True)
    total, first, second = (np.bincount(index, np.r_[m, -m]).cumsum()[:-1] for m in moments)
    centers = np.clip(first / np.maximum(total, 1e-15), places[:-1], places[1:])
    center = centers[np.argmin(second - 2 * first * centers + total * centers**2)]
    ways = np.full(len(low), np.inf)
    np.minimum.at(ways, owner, abs(np.clip(center, *ends.T) - center))
    return float(weights @ ways**2)


def greatest_variance(low: Floats, high: Floats, weights: Floats, tol: float) -> float:
    """Return the variance at the best corner of the box, or at one within the share `tol` of it.

    With middles y about their mean, half widths r, c = w r and sides s = ±1, the mean is S = Σ s c. For any
    E, the variance is Σ w (y² + r²) + E² + 2 Σ s c (y - E) - (S - E)². So each point should take the side
    that faces away from E, and S should meet E. Sorting finds the E at which that leaves one point undecided.
    """
    middles, halves = (low + high) / 2, (high - low) / 2
    middles -= np.einsum("i,i", weights, middles)
    middles -= np.einsum("i,i", weights, middles)  # Again, for what rounding left of a large mean.
    spread = float(np.einsum("i,i", weights, middles**2 + halves**2))
    if spread == 0:
        return 0.0
    order = np.argsort(middles)
    y, c = middles[order] / spread**0.5, (weights * halves)[order] / spread**0.5
    means = c.sum() - 2 * np.r_[0, np.cumsum(c)]  # With the first k points on their low sides.
    k = int(np.count_nonzero(means[1:] > y))
    center = min(means[k], y[k]) if k < len(y) else means[k]
    bound, miss = 1 + center**2 + 2 * np.einsum("i,i", c, abs(y - center)), means[k] - center
    loss = min(miss**2, (miss - 2 * c[k]) ** 2) if miss else 0.0
    if loss > tol * (bound - loss):
        near = np.flatnonzero((c > 0) & (4 * c * abs(y - center) < loss))
        moves, prices = np.where(near < k, 2, -2) * c[near], abs(y[near] - center)
        slack = tol * max(bound - loss, 0)
        loss = min(loss, _loss_by_swaps(miss, moves, prices, slack))
        if loss > slack and (cheap := 2 * prices * abs(moves) < loss).any():
            loss = _least_loss(miss, moves[cheap], prices[cheap], loss, slack, bound)
    return float(max(bound - loss, 0) * spread)


def _loss_by_swaps(miss: float, moves: Floats, prices: Floats, slack: float) -> float:
    """Descend on the sum of `_least_loss`, making or undoing the best one or two moves at a time.

    Among many free moves some pair nearly cancels `miss`, which spares the exact search.
    """
    moves, costs, spent = np.r_[moves, 0], np.r_[2 * prices * abs(moves), 0], 0.0
    for _ in range(_MOST_SWAPS):
        order, loss = np.argsort(moves), miss**2 + spent
        moves, costs = moves[order], costs[order]
        others = (np.searchsorted(moves, -miss - moves) - [[0], [1]]).clip(0, len(moves) - 1)
        losses = (miss + moves + moves[others]) ** 2 + spent + costs + costs[others]
        losses[others == np.arange(len(moves))] = np.inf
        side, one = np.unravel_index(losses.argmin(), losses.shape)
        if loss <= slack or losses[side, one] >= loss:
            break
        pair = [one, others[side, one]]
        miss, spent = miss + moves[pair].sum(), spent + costs[pair].sum()
        moves[pair], costs[pair] = -moves[pair], -costs[pair]
    return float(miss**2 + spent)


def _least_loss(miss: float, moves: Floats, prices: Floats, best: float, slack: float, bound: float) -> float:
    """Minimise (miss + Σ move)² + Σ 2 price |move| over the subsets of `moves`, to within `slack`.

    This is a knapsack problem, and is solved as those are: by a table of sums that grows from the cheapest
    move on. It drops each sum that could not win even if the remaining moves were divisible, and each that
    is worse than some other whatever they add.
    """
    items, counts = np.unique(
        np.column_stack([prices, abs(moves), moves]).round(15), axis=0, return_counts=True
    )
    steps = [
        (price, n * move) for (price, _, move), count in zip(items, counts.tolist()) for n in _parts(count)
    ]
    sums, costs, states = np.array([miss]), np.zeros(1), 0
    grain = max(slack / (8 * len(moves) * best**0.5), 1e-15)  # Sums nearer than this count as one.
    targets: list[Floats] = []
    for index, (price, move) in enumerate(steps):
        reach = np.minimum(abs(sums), price)
        alive = costs + reach * (2 * abs(sums) - reach) < best - slack / 2
        sums, costs = sums[alive], costs[alive]
        if targets or (len(sums) > _MOST_SPANS and (targets := _targets([m for _, m in steps[index:]]))):
            useful = _best_somewhere(sums, costs, targets.pop())
            sums, costs = sums[useful], costs[useful]
        if not len(sums):
            break
        sums, costs = np.r_[sums, sums + move], np.r_[costs, costs + 2 * price * abs(move)]
        best = min(best, (costs + sums**2).min())
        if (states := states + len(sums)) > MOST_STATES:
            raise LimitError(
                f"the greatest variance needs more than {MOST_STATES} partial sums, as many intervals "
                f"have nearly the same middle; raise tol to about {2 * best / (bound - best):.0e}"
            )
        cells = np.rint(sums / grain)
        order = np.lexsort((costs, cells))
        order = order[np.r_[True, np.diff(cells[order]) > 0]]
        sums, costs = sums[order], costs[order]
    return best


def _targets(moves: list[float]) -> list[Floats]:
    """Return spans that hold each sum which the last move can cancel, then the last two, and so on.

    The gaps matter where moves are about equal, as an odd number of them cannot cancel.
    """
    spans: Floats = np.zeros((1, 2))
    found = []
    most = max(min(_MOST_SPANS, MOST_STATES // (2 * len(moves))), 2)
    for move in reversed(moves):
        spans = lines.merged(np.r_[spans, spans - move])
        if len(spans) > most:
            gaps = np.sort(np.argpartition(spans[:-1, 1] - spans[1:, 0], most - 1)[: most - 1])
            spans = np.column_stack([spans[np.r_[0, gaps + 1], 0], spans[np.r_[gaps, -1], 1]])
        found.append(spans)
    return found


def _best_somewhere(sums: Floats, costs: Floats, targets: Floats) -> Ints:
    """Return which of the rising `sums` have the least (sum - target)² + cost for a target in the spans."""
    kept, edges = np.empty(len(sums), np.int64), np.empty(len(sums) + 1)
    count = lower_envelope(sums, costs, kept, edges)
    starts = np.r_[targets[:, 0], np.nan][np.searchsorted(targets[:, 1], edges[:count])]
    useful: Ints = kept[:count][starts <= edges[1 : count + 1]]
    return useful


def _parts(count: int) -> list[int]:
    """Return few numbers whose subsets sum to each number up to `count`."""
    powers = [1 << bit for bit in range(count.bit_length() - 1)]
    return [*powers, count - sum(powers)]
