"""What every algorithm gets from the shared loop. A test class inherits these checks, and lists its cases.

class TestDE(Contract):
    cases = [Case(DE(population=8), Real(-5, 5, 4)), ...]
"""

import copy
import dataclasses
import pickle
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import Bits, Permutation, Search, minimize, minimize_many, minimize_pareto, problems
from tests.evolution.runs import assert_same_run, assert_table_holds


class Case(NamedTuple):
    """Keep populations small. `generations` should reach every phase, such as a restart or a migration."""

    algorithm: Any
    space: Any
    generations: int = 12
    objectives: int = 1

    def f(self, X):
        """A function of rows of points that suits any space."""
        weights = np.cos(np.outer(np.arange(1, X.shape[-1] + 1), np.arange(1, self.objectives + 1)))
        values = (((X[..., None] - weights) * weights) ** 2).sum(axis=-2)
        return values if self.objectives > 1 else values[..., 0]

    def run(self, f=None, **keywords):
        keywords = {"generations": self.generations, "seed": 3, "vectorized": True} | keywords
        if self.objectives == 1:
            return minimize(f or self.f, self.space, self.algorithm, **keywords)
        return minimize_pareto(
            f or self.f, self.space, self.algorithm, n_objectives=self.objectives, **keywords
        )

    def search(self, **keywords):
        keywords = {"generations": self.generations, "seed": 3, "n_objectives": self.objectives} | keywords
        return Search(self.space, self.algorithm, **keywords)

    def built_in(self):
        if self.objectives > 1:
            return problems.fonseca if self.objectives == 2 else problems.dtlz2
        kinds = {Bits: problems.onemax, Permutation: problems.queens}
        return kinds.get(type(self.space), problems.rastrigin)


def limit(X):
    return X[..., 0] - X[..., -1] - 0.5 * X[..., 1]


def finish(search, f, reopen=lambda search: search, **more):
    while not search.stopped:
        X = (search := reopen(search)).ask()
        search.tell(f(X), **{name: g(X) for name, g in more.items()})
    return search.result


class Contract:
    cases: list[Case]

    def pytest_generate_tests(self, metafunc):
        if "case" in metafunc.fixturenames:
            ids = [f"{i}-{type(case.space).__name__}" for i, case in enumerate(self.cases)]
            metafunc.parametrize("case", self.cases, ids=ids)

    def test_it_scores_only_members_and_reports_what_it_saw(self, case):
        seen = []
        result = case.run(lambda X: (seen.append(X), case.f(X))[1])
        X = np.concatenate(seen)
        case.space._encode(np.concatenate([X, result.population]), "the points")
        assert (result.nfev, result.nit) == (len(X), len(seen))
        assert_array_equal(result.history.nfev, np.cumsum([len(rows) for rows in seen]))
        assert_array_equal(result.history.best[-1], case.f(X).min(axis=0))
        assert_array_equal(result.fun, case.f(result.x))

    def test_the_last_generation_has_its_own_values(self, case):
        result = case.run()
        assert_array_equal(result.fitness, case.f(result.population))

    def test_a_seed_decides_the_run(self, case):
        assert_same_run(case.run(), case.run(vectorized=False))

    @pytest.mark.parametrize("evaluations", [1, 2, 3, 61])
    def test_the_budget_holds(self, case, evaluations):
        seen = []
        result = case.run(lambda X: (seen.append(len(X)), case.f(X))[1], evaluations=evaluations)
        assert 1 <= result.nfev == sum(seen) <= evaluations
        assert "running" not in result.message

    def test_the_compiled_loop_gives_the_bits_of_ask_and_tell(self, case):
        f = case.built_in()
        told = finish(case.search(), lambda X: f(X, n_objectives=case.objectives))
        assert_same_run(case.run(f, vectorized=False), told)

    def test_a_search_may_be_stored_at_any_time(self, case):
        def reopen(search):
            return pickle.loads(pickle.dumps(search))

        assert_same_run(finish(case.search(), case.f, reopen, constraints=limit), case.run(constraints=limit))

    def test_a_checkpoint_goes_on_under_a_larger_budget(self, case, tmp_path):
        for generations in (1, case.generations // 2, case.generations):
            result = case.run(generations=generations, checkpoint=tmp_path / "run")
        assert_same_run(result, case.run())

    def test_many_runs_are_single_runs(self, case):
        options = {"generations": case.generations, "n_objectives": case.objectives, "seeds": [3, 4, 5]}
        with fastci.set_options(threads=2):
            table = minimize_many(case.built_in(), case.space, [case.algorithm], **options)
        assert_table_holds(table, (0, 0), case.run(case.built_in(), vectorized=False))

    def test_maximising_mirrors_minimising(self, case):
        result = finish(case.search(maximize=True), lambda X: -case.f(X))
        assert_array_equal(result.history.best, -case.run().history.best)

    def test_told_points_replace_the_asked_ones(self, case):
        search, others = case.search(), case.search(seed=4).ask()
        while not search.stopped:
            X = search.ask()
            X[-1] = others[len(X) % len(others)]
            search.tell(case.f(X), X)
            assert_array_equal(search.result.fun, case.f(search.result.x))

    @pytest.mark.parametrize("odd", [[np.nan], [0.0], [np.nan, np.inf, -np.inf, 1e308, -1e308, 1.0]], ids=str)
    def test_odd_values_leave_it_in_the_space(self, case, odd):
        rng = np.random.default_rng(0)

        def f(X):
            case.space._encode(X, "the points")
            return rng.choice(odd, case.f(X).shape)

        result = case.run(f, constraints=lambda X: rng.choice(odd, len(X)))
        case.space._encode(result.x, "the result")

    def test_a_damaged_memory_leaves_it_in_the_space_or_is_refused(self, case):
        search, rng = case.search(), np.random.default_rng(0)
        search.tell(case.f(search.ask()))
        stored = search._stored()
        for name, kept in stored["snapshot"].memory.items():
            for odd in (np.nan, np.inf, -1, 0, 10**15):
                damaged = np.where(rng.random(kept.shape) < 0.7, np.array(odd), kept)
                memory = stored["snapshot"].memory | {name: damaged}
                snapshot = dataclasses.replace(stored["snapshot"], memory=memory)
                try:
                    revived = Search._restored(**stored | {"snapshot": snapshot})
                except ValueError:
                    continue
                finish(revived, lambda X: case.f(case.space._decode(case.space._encode(X, "the points"))))

    def test_its_settings_are_stored(self, case, tmp_path):
        fastci.save(case.algorithm, tmp_path / "algorithm")
        assert fastci.load(tmp_path / "algorithm") == copy.deepcopy(case.algorithm) == case.algorithm
