import dataclasses
import itertools
import pickle

import networkx as nx
import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import (
    CMAES,
    DE,
    ES,
    GA,
    NSGA2,
    PSO,
    Bits,
    Cellular,
    Exhaustive,
    GradientSearch,
    Integer,
    Islands,
    LocalSearch,
    Memetic,
    Mixed,
    Permutation,
    RandomSearch,
    Real,
    Search,
    acceptance,
    crossover,
    maximize,
    minimize,
    mutation,
    problems,
    selection,
)
from tests.evolution.contract import Case, Contract, finish
from tests.evolution.runs import assert_same_run

SMALL, CLIMB, LINE = GA(population=5), LocalSearch(acceptance.HillClimbing()), Real(0, 1000, 1)


class TestModels(Contract):
    cases = (
        Case(Islands(SMALL, 3, topology="random", interval=2), Real(-5, 5, 3)),
        Case(Islands([Memetic(SMALL, 2), RandomSearch(3)], 2, contest=True, interval=3), Real(-5, 5, 3)),
        Case(Islands([Exhaustive(population=2), Exhaustive(population=3)], interval=2), Bits(4)),
        Case(Memetic(SMALL, steps=3, share=0.5), Mixed(Real(0, 1, 2), Integer(0, 4, 2))),
        Case(Cellular((2, 3)), Real(-5, 5, 3)),
        Case(Cellular(5, selection=selection.Tournament(2), survival="comma"), Bits(70)),
    )


@pytest.mark.slow
class TestOtherAlgorithmsWithin(Contract):
    every = DE(6, strategy="shade"), PSO(5), CMAES(restarts=1), ES(), GradientSearch(), Cellular(4), CLIMB
    cases = (
        Case(Islands(every, interval=3), Real(-5, 5, 3), 30),
        Case(Islands(every[:3], 2, contest=True, interval=2), Mixed(Real(0, 1, 2), Integer(0, 4, 2))),
        Case(Islands(Islands(SMALL, 2, interval=2), 2, interval=3), Permutation(6)),
        Case(Memetic(Islands(every[:3], interval=2), steps=2), Real(-5, 5, 3)),
        Case(Memetic(Exhaustive(population=4), steps=1), Bits(4)),
    )


def reopened(search):
    return pickle.loads(pickle.dumps(search))


def arrivals(migrations=1, **settings):
    """Return the island that each one's point came from, where only a migrant can beat the point at home."""
    count, found = settings.get("copies", 4), []
    for seed in range(migrations):
        search = Search(LINE, Islands(CLIMB, interval=2, **settings), x0=np.arange(count)[:, None], seed=seed)
        search.tell(np.zeros(count), search.ask())
        search.tell(np.ones(count), search.ask())
        found.append(search.result.population[:, 0].astype(int))
    return np.array(found)


def test_migrants_go_round_a_ring_unless_the_model_is_pure():
    assert arrivals().tolist() == [[3, 0, 1, 2]]
    assert arrivals(topology="isolated").tolist() == arrivals(n_migrants=0).tolist() == [[0, 1, 2, 3]]


def test_random_partners_exchange():
    found = arrivals(200, copies=5, topology="random")
    assert_array_equal(np.take_along_axis(found, found, 1), np.tile(range(5), (200, 1)))
    assert ((found == range(5)).sum(axis=1) == 1).all()
    assert len(np.unique(found, axis=0)) == 15


def test_migrants_use_each_edge_of_a_network_and_no_other():
    grid = nx.convert_node_labels_to_integers(graph := nx.grid_2d_graph(2, 3))
    used = {
        (source, target)
        for row in arrivals(60, copies=6, topology=graph)
        for target, source in enumerate(row)
    }
    assert used == set(grid.to_directed().edges)
    assert arrivals(topology=[(2, 0), (2, 3)]).tolist() == [[2, 1, 2, 2]]


def test_the_best_replace_the_worst_where_they_are_better():
    search = Search(LINE, Islands(RandomSearch(4), 2, interval=2), seed=0)
    for values in [4, 1, 2, 3, 50, 60, 70, 80], [11, 14, 13, 12, 9, 5, 6, 8]:
        search.tell(values, np.array(values)[:, None])
    assert_array_equal(search.result.population[:, 0], search.result.fitness)
    assert_array_equal(np.sort(search.result.fitness.reshape(2, 4)), [[11, 12, 13, 14], [1, 2, 5, 6]])


@pytest.mark.parametrize("seed", range(5))
def test_an_island_keeps_the_best_of_its_candidates_and_the_migrants(seed):
    search = Search(LINE, Islands(RandomSearch(9), 2, interval=2, n_migrants=6), seed=0)
    old, new = np.random.default_rng(seed).permutation(36).reshape(2, 2, 9)
    for values in old, new:
        search.tell(values.ravel(), values.reshape(-1, 1))
    expected = np.sort(np.hstack([new, np.sort(old[::-1])[:, :6]]))[:, :9]
    assert_array_equal(np.sort(search.result.fitness.reshape(2, 9)), expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pure_island_is_a_run_of_its_own(sign):
    rule = LocalSearch(acceptance.GreatDeluge(level=-sign * 30, rain=0.2))
    algorithms, space, optimise = [SMALL, rule, SMALL], Real(-5, 5, 3), maximize if sign > 0 else minimize

    def run(algorithm, seed):
        return optimise(
            lambda x: -sign * (x @ x), space, algorithm, generations=40, seed=seed, x0=start
        ).population

    start = np.random.default_rng(0).uniform(-5, 5, (11, 3))
    together, parts = run(Islands(algorithms, topology="isolated"), 0), np.split(start, [5, 6])
    alone = []
    for island, start in enumerate(parts):  # noqa: B007
        alone.append(run(algorithms[island], island + 1))
    assert_array_equal(together, np.concatenate(alone))


def test_a_contest_gives_the_better_algorithm_all_islands_but_one():
    sizes = []
    contest = Islands([RandomSearch(3), GA(population=10)], 4, contest=True, interval=5, n_migrants=0)
    result = minimize(
        problems.sphere, Real(-5, 5, 5), contest,
        generations=30, seed=0, callback=lambda result: sizes.append(len(result.population)),
    )  # fmt: skip
    assert sizes == [52] * 4 + [59] * 5 + [66] * 5 + [73] * 16
    assert len(np.unique(result.population, axis=0)) > 50  # The copies have gone their own ways.


def test_islands_end_one_by_one():
    algorithm = Islands([Exhaustive(population=4), Exhaustive(population=2)], topology="isolated")
    result = maximize(problems.onemax, Bits(3), algorithm)
    assert (result.history.nfev.tolist(), result.message) == ([6, 12, 14, 16], "evaluated every point")


def test_migration_helps():
    def error(model):
        setting = (
            problems.rastrigin,
            Real(-5.12, 5.12, 20),
            Islands(GA(population=10), 8, topology=model, interval=5),
        )
        return np.median([minimize(*setting, generations=200, seed=seed).fun for seed in range(5)])

    assert max(error("ring"), error("random")) < 0.5 * error("isolated")


def test_a_users_operator_on_an_island(tmp_path):
    @numba.njit
    def halve(x, key):
        if x[0] < 0.01:
            raise ZeroDivisionError("too small")
        return x / 2

    setting = np.sum, Real(0, 1, 1), Islands(dataclasses.replace(CLIMB, move=halve), 1)
    for generations in 2, 4:
        result = minimize(*setting, x0=[1], generations=generations, seed=0, checkpoint=tmp_path / "run")
    assert result.fun == 0.125
    with pytest.raises(ZeroDivisionError, match="too small"):
        minimize(*setting, x0=[1])
    with pytest.raises(TypeError, match="code is never stored"):
        fastci.save(setting[2], tmp_path / "islands")


COPYING = {"crossover": crossover.Uniform(rate=0), "mutation": mutation.Polynomial(rate=0)}


@pytest.mark.parametrize("shape", [(7,), (2, 3), (6, 7), (3, 4, 5)])
@pytest.mark.parametrize("neighborhood", ["von_neumann", "moore", "linear"])
@pytest.mark.parametrize(("radius", "elitist"), [(1, True), (2, True), (1, False)])
def test_each_cell_takes_the_best_of_its_neighborhood(shape, neighborhood, radius, elitist):
    grid = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
    algorithm = Cellular(
        shape, neighborhood, radius=radius, survival="plus" if elitist else "comma", **COPYING
    )
    result = minimize(np.sum, LINE, algorithm, x0=grid.reshape(-1, 1), generations=2, seed=0)
    inside = {
        "von_neumann": lambda offset: np.abs(offset).sum() <= radius,
        "moore": lambda offset: True,
        "linear": lambda offset: np.count_nonzero(offset) <= 1,
    }[neighborhood]
    offsets = filter(inside, itertools.product(range(-radius, radius + 1), repeat=len(shape)))
    expected = np.min([np.roll(grid, offset, range(len(shape))) for offset in offsets], axis=0)
    assert_array_equal(result.fitness.reshape(shape), expected)


@pytest.mark.parametrize(
    ("chooser", "values", "chance"), [(selection.Tournament(2), 1, 0.75), (None, 1, 1), (None, 0, 0.5)]
)
def test_a_mate_is_selected_among_the_neighbors(chooser, values, chance):
    search = Search(LINE, Cellular(1000, selection=chooser, **COPYING), x0=np.arange(1000)[:, None], seed=0)
    search.tell(values * np.arange(1000), search.ask())
    cells, mates = search.ask().reshape(-1, 2)[1:-1].T
    assert (abs(mates - cells) == 1).all()
    assert (mates < cells).mean() == pytest.approx(chance, abs=0.05)


@pytest.mark.parametrize(("elitist", "expected"), [(True, [0, 3]), (False, [1, 3])])
def test_only_an_elitist_cell_resists_worse_children(elitist, expected):
    search = Search(LINE, Cellular(2, survival="plus" if elitist else "comma"), seed=0)
    for values in [0, 9], [2, 1, 3, 4]:
        search.tell(values, search.ask())
    assert search.result.fitness.tolist() == expected


@pytest.mark.parametrize("inheritance", ["lamarckian", "baldwinian"])
def test_the_best_offspring_climb_and_hand_on_what_they_found(inheritance):
    search = Search(LINE, Memetic(RandomSearch(4), 2, share=0.5, inheritance=inheritance), seed=0)
    search.tell([9] * 4, search.ask())
    search.tell([40, 20, 30, 10], [[400], [200], [300], [100]])
    search.tell([5, 5], [[50], [50]])
    search.tell([6, 6], [[60], [60]])
    result = search.result
    assert (result.fitness.tolist(), result.x[0], result.nfev) == ([40, 5, 30, 5], 50, 12)
    assert result.population[:, 0].tolist() == (
        [400, 50, 300, 50] if inheritance[0] == "l" else [400, 200, 300, 100]
    )


def test_a_baldwinian_search_may_be_stored_at_any_time():
    case = Case(Memetic(SMALL, 3, inheritance="baldwinian"), Real(-5, 5, 3))
    assert_same_run(finish(case.search(), case.f, reopened), case.run())


@pytest.mark.slow
def test_an_island_that_was_copied_while_it_climbed_may_be_stored():
    contest = Islands(
        [Memetic(ES(2, 5), steps=3), RandomSearch(2)], 3, contest=True, interval=3, n_migrants=0
    )
    case = Case(contest, Real(-5, 5, 3), 20)
    assert_same_run(finish(case.search(), case.f, reopened), case.run())


@pytest.mark.slow
def test_a_memetic_search_goes_on_from_a_file_after_it_has_converged():
    def run(reopen):
        search, stops = Search(Real(-5, 5, 2), Memetic(CMAES(tol=0.3), steps=1), seed=0), 0
        for _ in range(80):
            search = reopen(search)
            search.tell(problems.sphere(search.ask()))
            stops += search.stopped
        assert stops > 2
        return search.result

    assert_same_run(run(reopened), run(lambda search: search))


def test_climbing_pays_for_its_evaluations():
    cities = np.random.default_rng(0).random((60, 2))
    setting = {"args": (np.linalg.norm(cities[:, None] - cities, axis=2),), "evaluations": 20_000}

    def length(algorithm):
        runs = (
            minimize(problems.tour_length, Permutation(60), algorithm, seed=seed, **setting)
            for seed in range(5)
        )
        return np.mean([run.fun for run in runs])

    assert length(Memetic()) < length(Memetic().algorithm)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Islands(GA), TypeError, "an instance"),
        (lambda: Islands([]), ValueError, "number of islands"),
        (lambda: Islands(NSGA2()), ValueError, "one objective"),
        (lambda: Islands(contest=True), ValueError, "at least 2 algorithms"),
        (lambda: Islands(copies=10**9), fastci.LimitError, "limit of 10000"),
        (lambda: Islands(topology=[(0, 4)]), ValueError, "at most 3"),
        (lambda: Islands(topology=3), TypeError, "pairs of islands"),
        (lambda: Islands(topology=nx.path_graph(3)), ValueError, "a node for each"),
        (lambda: Islands(topology="star"), ValueError, "topology must be one of"),
        (lambda: Search(Real(0, 1, 1000), Islands(GA(10**4), 10**4)), fastci.LimitError, "needs"),
        (lambda: Cellular((1, 1)), ValueError, "number of cells"),
        (lambda: Cellular(neighborhood="hex"), ValueError, "neighborhood"),
        (lambda: Cellular(mutation=abs), TypeError, "mutation"),
        (lambda: Search(LINE, Cellular((1000, 1000), radius=1000)), fastci.LimitError, "neighbors"),
        (lambda: Memetic(None), TypeError, "an instance"),
        (lambda: Memetic(share=0), ValueError, "share"),
        (lambda: Memetic(inheritance="darwinian"), ValueError, "inheritance"),
    ],
)
def test_bad_settings_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()
