"""Local search on tours: 2-opt and Or-opt, with neighbor lists and a queue in place of don't-look bits.

A search from the city `a` reads the tour from its follower `b` round to `a`, forwards or backwards; a city's
rank is its place in that reading. Each new edge leads to a neighbor and must keep the gain so far positive.
A move cuts the reading into three stretches and swaps two, of which one may be reversed.
"""

from typing import Any

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._ants.state import Cities

NO_STRETCH, TWO_OPT, NO_MOVE = 3, 4, 5  # In place of the number of the reversed stretch.
MARGIN = 1 + 1e-13  # Rounding must not pass for a gain, or moves could go round for ever.


@helper
def _wrap(place: int, n: int) -> int:
    """Bring a number from -n to 2n - 1 into range(n)."""
    place += n if place < 0 else 0
    return place - (n if place >= n else 0)


@kernel
def add_links(start: int, stop: int, cities: Cities, reach: int, others: Ints) -> None:
    """Fill the slots from `reach` on, each with the nearest city that no listed one lies closer to.

    Slots for which there is none stay as they are. `others` is scratch, with an entry for each city.
    """
    distances, near, gaps = cities.distances, cities.near, cities.gaps
    n, width = near.shape
    for a in range(start, stop):
        count, furthest = 0, gaps[a, reach - 1]
        for ahead in range(1, n):  # Each city breaks ties in its own way.
            x = _wrap(a + ahead, n)
            put(others, count, x)
            count += (furthest < at(distances, a * n + x)) & (at(distances, a * n + x) < cities.penalty)
        for slot in range(width):
            for i in range(count if slot >= reach else 0):
                if distances[a, others[i]] < gaps[a, slot]:
                    near[a, slot], gaps[a, slot] = others[i], distances[a, others[i]]
            listed, before, count = near[a, slot], count, 0
            for i in range(before):
                x = at(others, i)
                put(others, count, x)
                count += (x != listed) & (at(distances, listed * n + x) >= at(distances, a * n + x))


@helper(inline=False)
def _reverse(tour: Ints, places: Ints, first: int, count: int, step: int) -> None:
    n = len(tour)
    last = _wrap(first + step * (count - 1), n)
    left, right = (first, last) if step > 0 else (last, first)
    count //= 2
    while count:
        run = min(count, n - left, right + 1)
        for i in range(run):
            x, y = at(tour, left + i), at(tour, right - i)
            put(tour, left + i, y)
            put(tour, right - i, x)
            put(places, y, left + i)
            put(places, x, right - i)
        left, right, count = _wrap(left + run, n), _wrap(right - run, n), count - run


@helper
def _apply(tour: Ints, places: Ints, origin: int, step: int, move: Any, symmetric: bool) -> None:
    """Leave the longest stretch where it lies."""
    (flipped, i, j), n = move, len(tour)
    if flipped == TWO_OPT:
        first, count = (i, n - i) if symmetric and 2 * i > n else (0, i)
        _reverse(tour, places, _wrap(origin + step * first, n), count, step)
        return
    if i >= max(j - i, n - j):
        longest, first, one, other = 0, i, j - i, n - j
    elif j - i >= n - j:
        longest, first, one, other = 1, j, n - j, i
    else:
        longest, first, one, other = 2, 0, i, j - i
    first = _wrap(origin + step * first, n)
    if flipped != (longest + 1) % 3:
        _reverse(tour, places, first, one, step)
    if flipped != (longest + 2) % 3:
        _reverse(tour, places, _wrap(first + step * one, n), other, step)
    if flipped != longest:
        _reverse(tour, places, first, one + other, step)


@helper
def _sum_skews(tour: Ints, distances: Floats, skews: Floats) -> float:
    """Note what it adds to go backwards up to each place, and return a bound on the rounding in that."""
    n, total, spread = len(tour), 0.0, 0.0
    skews[0] = 0.0
    for place in range(n):
        x, y = at(tour, place), at(tour, _wrap(place + 1, n))
        change = at(distances, y * n + x) - at(distances, x * n + y)
        total, spread = total + change, spread + abs(change)
        put(skews, place + 1, total)
    return 1e-15 * n * spread


@helper
def _find(
    tour: Ints, places: Ints, cities: Cities, origin: int, step: int, or_opt: bool, skews: Floats,
    slack: float,
) -> tuple[int, int, int]:  # fmt: skip
    """Return the first move that gains: what it reverses, and the ranks where two stretches begin."""
    distances, near, gaps, symmetric = cities.distances, cities.near, cities.gaps, cities.symmetric
    n, width = near.shape
    a, b = at(tour, _wrap(origin - step, n)), at(tour, origin)
    first_cut = at(distances, a * n + b)
    for slot in range(a * width, (a + 1) * width):
        first_join = at(gaps, slot)
        if first_join >= first_cut:
            break
        c = at(near, slot)
        place = at(places, c)
        rank = _wrap((place - origin) * step, n)
        after = at(tour, _wrap(place + step, n))
        cut, join = first_cut + at(distances, c * n + after), first_join + at(distances, b * n + after)
        if not symmetric:
            join += at(skews, place) - at(skews, origin) + (at(skews, n) if place < origin else 0.0) + slack
        if cut > join + abs(join) * (MARGIN - 1):
            return TWO_OPT, rank + 1, rank + 1
        if not or_opt:
            continue
        for second in range(after * width, (after + symmetric) * width):  # Mend that 2-opt move.
            join = first_join + at(gaps, second)
            if join >= cut:
                break
            e = at(near, second)
            other = _wrap((at(places, e) - origin) * step, n)
            f = at(tour, _wrap(at(places, e) + (step if other < rank else -step), n))
            gains = cut + at(distances, e * n + f) > (join + at(distances, b * n + f)) * MARGIN
            if gains and other != rank:
                return (1, other + 1, rank + 1) if other < rank else (2, rank + 1, other)
        before = at(tour, _wrap(place - step, n))
        cut = first_cut + at(distances, before * n + c)
        for second in range(before * width, (before + 1) * width):  # Put b to `before` next to e.
            join = first_join + at(gaps, second)
            if join >= cut:
                break
            e = at(near, second)
            other = _wrap((at(places, e) - origin) * step, n)
            if other <= rank:
                continue
            f = at(tour, _wrap(at(places, e) - step, n))
            if cut + at(distances, f * n + e) > (join + at(distances, f * n + b)) * MARGIN:
                return NO_STRETCH, rank, other
            if symmetric and other < n - 1:
                f = at(tour, _wrap(at(places, e) + step, n))
                if cut + at(distances, e * n + f) > (join + at(distances, b * n + f)) * MARGIN:
                    return 0, rank, other + 1
    return NO_MOVE, 0, 0


@kernel
def improve_tours(
    tours: Ints, cities: Cities, or_opt: bool, settled: Ints, limit: int, moves: Ints, scratch: Array,
    skews: Floats,
) -> None:  # fmt: skip
    """Search from each city, and again from the ends of new edges. Count the `moves`, up to `limit` a tour.

    `settled` is empty, or a tour that has been improved; a city with the same two edges there is passed over
    at first. `scratch` has five rows as long as a tour, and `skews` one entry more.
    """
    n, symmetric = tours.shape[1], cities.symmetric
    places, queue, queued, follower, leader = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for place in range(n):
        follower[place] = leader[place] = -1
    for place in range(len(settled)):
        x, y = settled[place - 1], settled[place]
        follower[x], leader[y] = y, x
    for row in range(len(tours)):
        tour, head, waiting, made = tours[row], 0, 0, 0
        for place in range(n):
            x, city, y = at(tour, _wrap(place - 1, n)), at(tour, place), at(tour, _wrap(place + 1, n))
            forwards = (at(leader, city) == x) & (at(follower, city) == y)
            backwards = (at(leader, city) == y) & (at(follower, city) == x) & symmetric
            put(places, city, place)
            put(queued, city, not (forwards | backwards))
            put(queue, waiting, city)
            waiting += not (forwards | backwards)
        slack, stale = 0.0, not symmetric
        while waiting and made < limit and n > 2:
            if stale:
                slack, stale = _sum_skews(tour, cities.distances, skews), False
            a = at(queue, head)
            put(queued, a, 0)
            head, waiting = _wrap(head + 1, n), waiting - 1
            for step in range(1, -2 if symmetric else 0, -2):
                origin = _wrap(at(places, a) + step, n)
                move = _find(tour, places, cities, origin, step, or_opt, skews, slack)
                if move[0] != NO_MOVE:
                    for end in range(6):
                        rank = 0 if end < 2 else move[1] if end < 4 else move[2]
                        city = at(tour, _wrap(origin + step * (rank - end % 2), n))
                        if not at(queued, city):
                            put(queued, city, 1)
                            put(queue, _wrap(head + waiting, n), city)
                            waiting += 1
                    _apply(tour, places, origin, step, move, symmetric)
                    made, stale = made + 1, not symmetric
                    break
        moves[row] = made
