"""A seeded run of each target, without atheris."""

import random

import pytest

from tests.fuzz.mutation import mutated
from tests.fuzz.target import conditions
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("rounds", [400, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TARGETS)
def test_changed_inputs_are_refused_or_sound(name, rounds, tmp_path):
    target, rng = TARGETS[name], random.Random(rounds)
    seeds, tokens = target.own_inputs(), target.tokens.encode().split()
    with conditions():
        accepted = sum(target.run(mutated(rng.choice(seeds), tokens, rng), tmp_path) for _ in range(rounds))
    assert 0.03 * rounds < accepted < 0.7 * rounds
