"""The public models, against the tables of the programs that they were written for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastci import FormatError
from fastci.fuzzy import Output, read, write

# Each model's largest gap between the reference's grid and the exact answer. None: the grid is too coarse.
FUZZYLITE = {
    "hybrid_ObstacleAvoidance": 3e-5,
    "hybrid_tipper": 6e-3,
    "mamdani_AllTerms": 4e-3,
    "mamdani_Laundry": 0.1,
    "mamdani_ObstacleAvoidance": 3e-5,
    "mamdani_SimpleDimmer": 2e-5,
    "mamdani_SimpleDimmerChained": 2e-5,
    "mamdani_SimpleDimmerInverse": 2e-5,
    "mamdani_investment_portfolio": 4e-4,
    "mamdani_mamdani_tip_calculator": 7e-4,
    "ts_ObstacleAvoidance": 1e-6,
    "ts_SimpleDimmer": 1e-6,
    "ts_approximation": 1e-6,
    "ts_cubic_approximator": 1e-6,
    "ts_heart_disease_risk": 1e-6,
    "ts_linear_tip_calculator": 1e-6,
    "ts_sugeno_tip_calculator": 2e-6,
    "tsukamoto": 1e-6,
}
GAPS = {
    **{
        f"fuzzylite/{name}.{suffix}": gap
        for name, gap in FUZZYLITE.items()
        for suffix in ("fll", "fcl", "fis")
    },
    "matlab/gaussian_product.fis": 0.02,
    "matlab/triangular_25rules.fis": 0.015,
    "matlab/triangular_49rules.fis": 0.015,
    "octave/cubic_approximator.fis": 1e-6,
    "octave/heart_disease_risk.fis": 1e-6,
    "octave/investment_portfolio.fis": 3e-3,
    "octave/linear_tip_calculator.fis": 1e-6,
    "octave/mamdani_tip_calculator.fis": 3e-3,
    "octave/sugeno_tip_calculator.fis": 1e-6,
    **{f"fcl/{name}.fcl": 1e-4 for name in ("tipper", "tipper_with", "s2", "z", "qualify")},
    "fcl/drone.fcl": 2e-3,
    "fcl/robot.fcl": 3e-3,
    "fcl/LarsenManyRules.fcl": 6e-3,
    "fcl/MamdaniQoSManyRules.fcl": 6e-3,
    "fcl/SingletonQoSManyRules.fcl": 1e-6,
    "fcl/bathTub.fcl": 1e-6,
    "fcl/block.fcl": None,
    "fcl/ip.fcl": None,
}
# What fuzzylite lost when it exported them leaves only their first output right.
LOSSY = {
    f"fuzzylite/{name}.fis"
    for name in (
        "mamdani_Laundry",
        "mamdani_SimpleDimmerChained",
        "mamdani_SimpleDimmerInverse",
        "ts_approximation",
    )
}
FAULTY = {
    "fcl/container_crane.fcl": (43, "expected a term of 'power'.*got 'pos_big'"),
    "fcl/cinthia.fcl": (22, "'meanGood' is a variable"),
    "fcl/scarledOLD.fcl": (9, "2 function blocks .* no outputs and no rules"),
}
TARGETS = [
    (".fll", "fuzzylite"),
    *((".fis", dialect) for dialect in ("matlab", "octave", "fuzzylite")),
    *((".fcl", dialect) for dialect in ("jfuzzylogic", "fuzzylite")),
]


def model(corpus, name):
    path = corpus / "fuzzy" / name
    system = read(path, dialect="octave" if name.startswith("octave") else None)
    return system, pd.read_csv(path.with_suffix(".fld"), sep=" ")


def on_the_grids_of(original, system):
    outputs = {
        name: Output(**vars(output) | {"resolution": getattr(original.outputs[name], "resolution", None)})
        for name, output in system.outputs.items()
    }
    return system.replace(outputs=outputs, resolution=original.resolution)


def assert_gives(system, table, name, tolerance):
    gaps = abs(system.evaluate(table) - (expected := table[list(system.outputs)].to_numpy()))
    if "Laundry" in name:  # Where the maximum has two plateaus, fuzzylite sees only one.
        two_plateaus = (gaps[:, 0] > 1) & (table["Load"] > 5.2)
        assert two_plateaus.sum() <= 9
        table, expected = table[~two_plateaus], expected[~two_plateaus]
    assert_allclose(system.evaluate(table), expected, rtol=0, atol=tolerance)


def test_every_model_is_listed(corpus):
    paths = (corpus / "fuzzy").glob("*/*.f[cil][ls]")
    assert {f"{path.parent.name}/{path.name}" for path in paths} == {*GAPS, *FAULTY}


@pytest.mark.parametrize("name", [name for name in GAPS if name not in LOSSY])
def test_models_give_their_tables(corpus, name):
    system, table = model(corpus, name)
    with np.errstate(invalid="ignore"):
        if GAPS[name]:
            assert_gives(system.replace(resolution=None), table, name, GAPS[name])
        if name.startswith("fuzzylite") and not name.endswith(".fll"):  # Its exports lose the resolution.
            system = on_the_grids_of(model(corpus, f"{name[:-4]}.fll")[0], system)
        assert_gives(system, table, name, 1e-4 if "mamdani_investment_portfolio" in name else 1e-6)


@pytest.mark.parametrize("name", sorted(LOSSY))
def test_lossy_exports_are_read(corpus, name):
    (system, table), (whole, _) = model(corpus, name), model(corpus, name.replace(".fis", ".fll"))
    first, expected = (each.replace(resolution=None).evaluate(table)[:, 0] for each in (system, whole))
    assert_allclose(first[1:-1], expected[1:-1], atol=1e-12)


@pytest.mark.parametrize("name", FAULTY)
def test_faulty_models_are_refused(corpus, name):
    with pytest.raises(FormatError, match=FAULTY[name][1]) as caught:
        read(corpus / "fuzzy" / name)
    assert caught.value.line == FAULTY[name][0]


@pytest.mark.parametrize("name", [name for name in GAPS if name.startswith("octave")])
def test_octaves_models_need_its_dialect_only_where_it_merges_rules(corpus, name):
    system, (_, table) = read(corpus / "fuzzy" / name), model(corpus, name)
    gap = abs(system.evaluate(table) - table[list(system.outputs)].to_numpy()).max()
    assert 0.1 < gap < 0.3 if "linear_tip" in name else gap < 1e-6


@pytest.mark.parametrize(
    "name", [name for name in GAPS if not name.startswith("fuzzylite") or ".fll" in name]
)
def test_models_keep_their_answers_in_every_format_that_holds_them(corpus, tmp_path, name):
    (system, table), written = model(corpus, name), []
    for suffix, dialect in TARGETS:
        try:
            write(system, path := tmp_path / f"model{suffix}", dialect=dialect)
        except ValueError as error:
            assert "cannot hold" in str(error)  # noqa: PT017
        else:
            written.append((suffix, dialect))
            assert_allclose(read(path).evaluate(table), system.evaluate(table), rtol=0, atol=1e-9)
    assert (name[-4:], name.partition("/")[0].replace("fcl", "jfuzzylogic")) in written
