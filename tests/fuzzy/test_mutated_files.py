"""Damaged files are read or refused, and nothing else comes out."""

import random
import re

import pytest

from fastci import FormatError, LimitError
from fastci.fuzzy import read, write
from tests.fuzzy.test_fcl import FCL
from tests.fuzzy.test_fis import MAMDANI, SUGENO, X
from tests.fuzzy.test_fll import FLL

NOTE = '{} fastci: {{"variable": "vent", "name": "a b", "terms": {{"open": "o"}}, "resolution": 9}}\n'
FUNCTIONS = FCL.replace("on := 5", "on := FUNCTION (LN(heat) ^ 2 - 3 * damp)").replace("SIGM", "GBELL 3")
SAMPLES = {
    "mamdani": (NOTE.format("%") + MAMDANI, ".fis", ["matlab", "octave", "fuzzylite"]),
    "sugeno": (SUGENO, ".fis", ["matlab", "octave", "fuzzylite"]),
    "fll": (NOTE.format("#") + FLL, ".fll", [None]),
    "jfuzzylogic": (FUNCTIONS, ".fcl", [None]),
    "fuzzylite": (
        re.sub("(GAUSS|SIGM)", "Sigmoid", re.sub("TRAPE|TRIAN", "Triangle", FCL.replace("30 60", "60"))),
        ".fcl",
        ["fuzzylite"],
    ),
}
ODD = ["", "0", "-", "-1", "1e308", "1e-320", "inf", "-inf", "nan", "9" * 400, "1.07", "0.99", "none", "x"]
ODD += [*"'[]();:\n\0é٣²", "(*", "any", "not"]


def mutated(text, rng):
    pieces = re.findall(r"[\w.]+|.|\n", text)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces))
        pieces[place : place + rng.choice([0, 1, 1, 1, 6])] = [rng.choice(rng.choice([ODD, pieces]))]
    return "".join(pieces)


@pytest.mark.parametrize("count", [500, pytest.param(20_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("sample", SAMPLES)
def test_mutated_files_are_read_or_refused(tmp_path, sample, count):
    (text, suffix, dialects), rng, accepted = SAMPLES[sample], random.Random(count), 0
    for _ in range(count):
        (path := tmp_path / f"model{suffix}").write_text(mutated(text, rng), encoding="utf-8")
        try:
            system = read(path, dialect=rng.choice(dialects))
        except (FormatError, LimitError) as error:
            assert str(path) in str(error)  # noqa: PT017
            continue
        accepted += 1
        try:
            write(system, tmp_path / f"copy{rng.choice(['.fll', '.fis', '.fcl'])}")
        except ValueError as error:
            assert "cannot hold" in str(error)  # noqa: PT017
        assert system.evaluate(X[:, :1].repeat(len(system.inputs), 1)).shape == (len(X), len(system.outputs))
    assert 0.03 * count < accepted < 0.7 * count
