"""Minimal solutions of relational equations, as the minimal covers of the equations by the unknowns.

This is the depth-first search of Murakami and Uno for minimal hitting sets, with levels. Equations come by
falling level. The first that is not met raises one of its unknowns to its level, and those tried before stay
below that level. A branch ends once a raised unknown is no longer alone in meeting an equation of its level.
"""

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array, Floats, Ints

DEPTH, FOUND = range(2)
TIES, HITS, OWNERS, PATH, CHOICE = range(5)  # The rows of `equations`.


@helper
def _mark(j: int, tier: int, step: int, meets: Array, equations: Ints, needed: Ints) -> bool:
    """Raise (`step` 1) or lower (-1) an unknown; return whether the others are still needed.

    `needed` has each unknown's tier, and how many equations of that tier it alone meets.
    """
    sound, needed[0, j] = True, tier
    for i in range(tier, meets.shape[1]):
        if meets[j, i]:
            if equations[HITS, i] == 1 and needed[0, equations[OWNERS, i]] == equations[TIES, i]:
                needed[1, equations[OWNERS, i]] -= 1
                sound &= needed[1, equations[OWNERS, i]] > 0
            equations[HITS, i] += step
            equations[OWNERS, i] += step * j
            if equations[HITS, i] == 1 and needed[0, equations[OWNERS, i]] == equations[TIES, i]:
                needed[1, equations[OWNERS, i]] += 1
    return sound


@kernel
def search(
    steps: int,
    meets: Array,
    values: Floats,
    equations: Ints,
    needed: Ints,
    bans: Ints,
    state: Ints,
    out: Floats,
) -> int:
    """Go on for `steps`, until `out` is full, or until the depth is -1, which is the end; return the steps.

    Unknown j meets equation i at `values[j, i]` if `meets[j, i]`. `equations[TIES]` is each equation's tier:
    the first equation of its level. `equations[PATH]` and `equations[CHOICE]` are the stack.
    """
    unknowns, count = meets.shape
    for step in range(steps):
        depth = state[DEPTH]
        if depth < 0 or state[FOUND] == len(out):
            return step
        i, j = equations[PATH, depth], equations[CHOICE, depth]
        tier = equations[TIES, i]
        if j >= 0:
            _mark(j, tier, -1, meets, equations, needed)
        j += 1
        while j < unknowns and not (meets[j, i] and bans[tier, j] == 0):
            j += 1
        if equations[CHOICE, depth] >= 0:
            bans[tier, equations[CHOICE, depth]] = depth + 1
        if j == unknowns:
            for j in range(unknowns):
                if bans[tier, j] == depth + 1:
                    bans[tier, j] = 0
            state[DEPTH] -= 1
            continue
        equations[CHOICE, depth] = j
        if not _mark(j, tier, 1, meets, equations, needed):
            continue
        while i < count and equations[HITS, i]:
            i += 1
        if i < count:
            equations[PATH, depth + 1], equations[CHOICE, depth + 1] = i, -1
            state[DEPTH] += 1
        else:
            for level in range(depth + 1):
                j = equations[CHOICE, level]
                out[state[FOUND], j] = values[j, equations[PATH, level]]
            state[FOUND] += 1
    return steps
