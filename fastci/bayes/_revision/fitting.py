"""Iterative proportional fitting: the rounds, and why they fail."""

import itertools
from collections.abc import Sequence

import numpy as np

from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.bayes._axes import spread
from fastci.bayes._revision.leaps import Leaps
from fastci.bayes._revision.targets import Target
from fastci.bayes._revision.walk import LEAST, Clique, Walk

FIRST_PROOF = 4  # A contradiction is looked for after this many rounds, and then each time they have doubled.
SLOW = 0.5  # Leaps begin once a round leaves this share of the error.
PLAIN = 2  # The last rounds before a proof fit target by target, which shows those that clash.
NAMED = 8  # The most targets in a message.


def fit(
    cliques: Sequence[Clique], targets: Sequence[Target], homes: Sequence[int], tol: float, max_iter: int
) -> Walk:
    """Return a walk in whose last round every target was met. Target `t` lies in the clique `homes[t]`."""
    for target, home in zip(targets, homes):
        _check_possible(target, cliques[home])
    walk = Walk(cliques, targets, homes)
    earlier = [logs.copy() for logs in walk.logs]
    proof, worst, error, leaps, leaping = FIRST_PROOF, np.inf, np.inf, Leaps(walk), False
    with Progress("revision", max_iter) as progress:
        for done in itertools.count():
            if fault := walk.go_round(np.inf if leaping else tol):  # With leaps, it only measures.
                target = targets[fault[0]]
                raise ValueError(
                    f"the marginals contradict each other: that of {target.label} gives "
                    f"{target.describe(fault[1])}, which the others make impossible"
                )
            before, error = error, walk.errors.max()
            if error <= tol:
                break
            if done >= min(proof, max_iter):
                if error > worst / 2 and _contradict(cliques, targets, homes, earlier, walk.logs, tol):
                    raise ValueError(
                        f"the marginals of {_unmet(targets, walk.errors, tol)} contradict each other, or "
                        "what the distribution rules out: no revision has them all"
                    )
                earlier, proof, worst = [logs.copy() for logs in walk.logs], 2 * proof, error
            if done == max_iter:
                raise ValueError(
                    f"the revision did not converge in {max_iter} round{'s' * (max_iter > 1)}: the marginals "
                    f"of {_unmet(targets, walk.errors, tol)} are still off by up to {error:.2g}; "
                    "raise max_iter or tol, or check that they do not contradict each other"
                )
            if done + PLAIN >= min(proof, max_iter):
                leaping = False
            elif leaping:
                leaping = leaps.leap()
            elif done >= FIRST_PROOF and error > SLOW * before:
                leaping = True
                leaps.resume()
            progress.reach(done + 1)
    return walk


def _check_possible(target: Target, clique: Clique) -> None:
    others = tuple(axis for axis, name in enumerate(clique.axes) if name not in target.states)
    own = [name for name in clique.axes if name in target.states]
    present = spread(np.asarray(clique.values.sum(others)), own, tuple(target.states))
    present = np.where(target.free, present[target.free].sum(), present)
    if (wrong := (present < LEAST) & (target.values >= LEAST)).any():
        raise ValueError(
            f"the marginal of {target.label} gives {target.describe(int(wrong.argmax()))}, which is "
            "impossible: a revision cannot raise a probability of 0"
        )


def _contradict(
    cliques: Sequence[Clique],
    targets: Sequence[Target],
    homes: Sequence[int],
    earlier: Sequence[Floats],
    logs: Sequence[Floats],
    tol: float,
) -> bool:
    """Return whether the factors' growth since `earlier` proves that no distribution meets all the targets.

    The targets fix the mean of its logarithm, and no mean can be above the largest value at a possible state.
    """
    terms: list[list[tuple[list[str], Floats]]] = [[] for _ in cliques]
    mean = largest = slack = 0.0
    for target, home, old, new in zip(targets, homes, earlier, logs):
        growth = np.subtract(new, old, where=new > -np.inf, out=np.zeros_like(new))
        mean += float((growth * target.values).sum())
        slack += (tol + 1e-12) * float(np.abs(growth).sum())
        names = [name for name, states in target.states.items() if len(states) > 1]
        terms[home].append((names, np.where(target.values > 0, growth, -np.inf).squeeze()))
    for (axes, values, parent), own in zip(cliques, terms):
        if own:
            total = np.where(values > 0, 0.0, -np.inf)
            for names, term in own:
                total += spread(term, names, axes)
            above = () if parent < 0 else cliques[parent].axes
            message = total.max(tuple(axis for axis, name in enumerate(axes) if name not in above))
            if parent < 0:
                largest += float(message)
            else:
                terms[parent].append(([name for name in axes if name in above], message))
    return mean > largest + slack


def _unmet(targets: Sequence[Target], errors: Floats, tol: float) -> str:
    """Name the targets that are furthest off."""
    worst = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors > max(tol, errors.max() / 100))]
    return ", ".join(
        [*(targets[number].label for number in sorted(worst[:NAMED])), *["..."] * (len(worst) > NAMED)]
    )
