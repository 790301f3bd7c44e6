"""Choosing what to try. A trial maps places in a use to spoilers."""

import random

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.hard.running import ATTRIBUTE, IN_PLACE
from tests.hard.spoilers import EXTREME, FOREIGN, JUNK, MILD, SAME, Spoiler, generated, spoilers_of

FEW, PAIRS, GENERATED = 24, 40, 40


def singles(values):
    for place, value in values.items():
        if IN_PLACE in place:
            spoilers = [Spoiler(f"set to {mark}", MILD, lambda mark=mark: mark) for mark in value]
        else:
            spoilers = spoilers_of(value)
        if ATTRIBUTE in place:  # Python lets anyone assign anything; what looks right is what needs a check.
            spoilers = [spoiler for spoiler in spoilers if spoiler.kind not in (FOREIGN, JUNK)]
        yield from ({place: spoiler} for spoiler in spoilers)


def _from_hypothesis(values):
    strategies = {place: generated(value) for place, value in values.items() if IN_PLACE not in place}
    pairs = [st.tuples(st.just(place), each) for place, each in strategies.items() if each is not None]
    found = []

    @settings(
        max_examples=GENERATED,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        deadline=None,
    )
    @given(st.lists(st.one_of(pairs), min_size=1, max_size=3))
    def collect(changes):
        found.append({place: Spoiler(repr(new), EXTREME, lambda new=new: new) for place, new in changes})

    if pairs:
        collect()
    return found


def trials_of(values, seed, everything):
    """Return each spoiler alone, seeded pairs and generated values; or a seeded few of the first two."""
    generator, alone = random.Random(seed), list(singles(values))
    plausible = [each for each in alone if next(iter(each.values())).kind not in (FOREIGN, JUNK, SAME)]
    pairs = [
        generator.choice(plausible) | generator.choice(plausible) for _ in range(PAIRS * bool(plausible))
    ]
    if everything:
        return alone + pairs + _from_hypothesis(values)
    return generator.sample(alone, min(FEW, len(alone))) + pairs[: FEW // 4]


def describe(trial):
    changes = (f"{'.'.join(map(str, place))} = {spoiler.label:.200}" for place, spoiler in trial.items())
    return " and ".join(changes)
