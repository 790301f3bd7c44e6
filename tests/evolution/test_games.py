import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import GA, games, selection
from fastci.evolution.games import Strategy, equilibria, evolve, play, round_robin


def letters(moves):
    return "".join("CD"[int(move)] for move in moves)


def random_machine(rng):
    states = rng.integers(1, 12)
    return Strategy(rng.integers(2, size=states), rng.integers(states, size=(states, 2, 2)), states // 2)


def table_moves(first, second, memory, rounds):
    """Play two chromosomes, each a table and then a history, by keeping lists of moves."""
    seen, moves = [list(genes[4**memory :]) for genes in (first, second)], []
    for _ in range(rounds):
        a, b = (
            genes[int("0" + "".join(map(str, past[len(past) - 2 * memory :])), 2)]
            for genes, past in zip((first, second), seen)
        )
        seen = [seen[0] + [a, b], seen[1] + [b, a]]
        moves.append((a, b))
    return np.array(moves)


def expected_payoff(first, second, rounds, noise, misreading):
    """Follow the distribution over pairs of states."""
    chances, total = np.zeros((len(first.moves), len(second.moves))), 0.0
    chances[first.start, second.start] = 1
    for _ in range(rounds):
        before, chances = chances, np.zeros_like(chances)
        for (i, j), chance in np.ndenumerate(before):
            for events in itertools.product((0, 1), repeat=6):
                odds = first.moves[i], second.moves[j], noise, noise, misreading, misreading
                weight = chance * np.prod([p if event else 1 - p for p, event in zip(odds, events)])
                a, b = events[0] ^ events[2], events[1] ^ events[3]
                total += weight * [[3, 0], [5, 1]][a][b]
                chances[first.transitions[i, a, b ^ events[4]], second.transitions[j, b, a ^ events[5]]] += (
                    weight
                )
    return total


@pytest.mark.parametrize(
    ("first", "second", "scores"),
    [
        ("tit_for_tat", "tit_for_tat", [600, 600]),
        ("tit_for_tat", "always_defect", [199, 204]),
        ("tit_for_two_tats", "always_defect", [198, 208]),
        ("tit_for_two_tats", "alternate_from_defect", [300, 800]),
        ("tit_for_tat", "alternate_from_defect", [500, 500]),
    ],
)
def test_the_worked_matches(first, second, scores):
    pair = getattr(games, first), getattr(games, second)
    assert play(*pair).scores.tolist() == scores
    assert round_robin(pair, twins=False).scores.tolist() == scores


@pytest.mark.parametrize(
    ("name", "moves"),
    [
        ("always_cooperate", "CCCCCCCC"),
        ("alternate_from_cooperate", "CDCDCDCD"),
        ("tit_for_tat", "CCDCDDCC"),
        ("suspicious_tit_for_tat", "DCDCDDCC"),
        ("tit_for_two_tats", "CCCCCDCC"),
        ("grim_trigger", "CCDDDDDD"),
        ("win_stay_lose_shift", "CCDDCDDD"),
    ],
)
def test_named_strategies_answer_a_script(name, moves):
    script = Strategy("CDCDDCCC", [[(i + 1) % 8] * 2 for i in range(8)])
    assert letters(play(getattr(games, name), script, rounds=8).moves[:, 0]) == moves


def test_tit_for_tat_as_a_table():
    assert letters(games.tit_for_tat.table()) == "CD" * 32
    table = np.random.default_rng(0).random(64)
    assert_array_equal(Strategy.from_table(table, "DCCDDC").table(3), table)


@pytest.mark.parametrize("memory", [0, 1, 3, 5])
def test_tables_look_up_their_history(memory):
    genes = np.random.default_rng(memory).integers(2, size=(2, 4**memory + 2 * memory))
    pair = (Strategy.from_table(row[: 4**memory], row[4**memory :]) for row in genes)
    assert_array_equal(play(*pair, rounds=60).moves, table_moves(*genes, memory, 60))


@pytest.mark.parametrize("rounds", [1, 2, 7, 200, 1001])
def test_skipping_cycles_gives_the_totals_of_whole_matches(rounds):
    rng = np.random.default_rng(rounds)
    players, payoffs = [random_machine(rng) for _ in range(15)], [[7, -2], [100, 0.5]]
    standings = round_robin(players, rounds=rounds, payoffs=payoffs)
    matches = [[play(a, b, rounds=rounds, payoffs=payoffs) for b in players] for a in players]
    assert_array_equal(standings.payoffs, [[match.scores[0] for match in row] for row in matches])
    assert_allclose(standings.cooperation, [[1 - m.moves[:, 0].mean() for m in row] for row in matches])
    assert_allclose(standings.scores, standings.payoffs.mean(axis=1))
    assert (np.diff(standings.scores[standings.ranking]) <= 0).all()


@pytest.mark.parametrize(("noise", "misreading"), [(0, 0), (0.1, 0), (0, 0.2), (0.05, 0.1), (1, 1)])
def test_noisy_payoffs_have_their_exact_means(noise, misreading):
    players = [games.generous_tit_for_tat, games.win_stay_lose_shift, games.coin_toss]
    standings = round_robin(players, rounds=6, repeats=8000, noise=noise, misreading=misreading, seed=0)
    expected = [[expected_payoff(a, b, 6, noise, misreading) for b in players] for a in players]
    assert_allclose(standings.payoffs, expected, atol=0.2)


def test_noise_sets_off_feuds_that_forgiveness_ends():
    own = np.diag(
        round_robin([games.tit_for_tat, games.tit_for_two_tats], rounds=10**5, noise=0.02, seed=0).payoffs
    )
    assert_allclose(own / 10**5, [2.25, 2.98], atol=0.05)


def test_threads_change_nothing():
    players = [random_machine(np.random.default_rng(seed)) for seed in range(80)]
    runs = []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            table = round_robin(players, noise=0.05, repeats=2, seed=1).payoffs
            runs.append((table, evolve(generations=3, n_opponents=30, noise=0.01, seed=1).fitness))
    for run in runs[1:]:
        assert all(map(np.array_equal, run, runs[0]))


def as_lists(found):
    return sorted([*np.round(p, 9).tolist(), *np.round(q, 9).tolist()] for p, q in found)


def test_known_equilibria():
    assert as_lists(equilibria(games.dilemma())) == [[0, 1, 0, 1]]
    assert as_lists(equilibria(games.dilemma(reward=-1, sucker=-10, temptation=0, punishment=-5))) == [
        [0, 1, 0, 1]
    ]
    assert_allclose(as_lists(equilibria([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])), [[1 / 3] * 6])
    sexes = equilibria([[3, 0], [0, 2]], [[2, 0], [0, 3]])
    assert as_lists(sexes) == [[0, 1, 0, 1], [0.6, 0.4, 0.4, 0.6], [1, 0, 1, 0]]
    assert len(equilibria(np.eye(5))) == 31
    assert len(equilibria(np.zeros((2, 3)), np.zeros((2, 3)))) == 6
    assert as_lists(equilibria([[1e308, -1e308], [-1e308, -1e308]]))[-1] == [1, 0, 1, 0]
    assert as_lists(equilibria([[4]])) == [[1, 1]]


@pytest.mark.parametrize("ties", [False, True])
def test_no_player_gains_by_leaving_an_equilibrium(ties):
    rng = np.random.default_rng(0)
    for _ in range(60):
        shape = (2, *rng.integers(1, 6, 2))
        A, B = rng.integers(3, size=shape) if ties else rng.normal(size=shape)
        found = equilibria(A, B)
        assert len(found) > 0 if ties else len(found) % 2 == 1
        for p, q in found:
            assert_allclose([p @ A @ q, p @ B @ q, p.sum()], [(A @ q).max(), (p @ B).max(), 1], atol=1e-9)
        pure = np.argwhere((A.max(axis=0) == A) & (B.max(axis=1, keepdims=True) == B))
        assert len(pure) == sum(p.max() == q.max() == 1 for p, q in found)


def test_fitness_is_the_mean_payoff_against_the_generation():
    run = evolve(GA(6, elite=0), generations=4, rounds=30, seed=0)
    assert run.population.shape == (6, 70)
    moves = np.array([[table_moves(a, b, 3, 30) for b in run.population] for a in run.population])
    assert_allclose(run.fitness, games.dilemma()[moves[..., 0], moves[..., 1]].sum(axis=2).mean(axis=1))
    assert_allclose([run.mean[-1], run.cooperation[-1]], [run.fitness.mean(), 1 - moves.mean()])
    assert_allclose(round_robin(run.strategies, rounds=30).scores, run.fitness)
    assert (np.diff(run.fitness) <= 0).all()


def test_machines_are_read_from_their_genes_and_meet_only_others():
    x0 = [[0, 0, 1, 1, 0, 1], [1, 0, 0, 1, 0, 0]]
    run = evolve(GA(2, elite=0), n_states=2, generations=1, n_opponents=5, x0=x0)
    assert run.fitness.tolist() == [204, 199]
    assert run.strategies[1] == games.tit_for_tat


@pytest.mark.parametrize("kind", [{}, {"memory": 1}, {"n_states": 4}, {"n_opponents": 30}])
def test_cooperation_evolves(kind):
    ends = [evolve(generations=150, seed=seed, **kind).cooperation[-30:].mean() for seed in range(5)]
    assert np.median(ends) > 0.75


def test_strategies_are_values():
    moves = np.array([0.0, 1.0])
    strategy = Strategy(moves, [[0, 1], [0, 1]])
    moves[0] = 1
    copy = pickle.loads(pickle.dumps(strategy))
    assert {strategy, copy, games.tit_for_tat} == {strategy}
    assert strategy != games.suspicious_tit_for_tat
    assert not copy.transitions.flags.writeable


PAIR = games.tit_for_tat, games.coin_toss


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: games.dilemma(reward=6), ValueError, "temptation > reward"),
        (lambda: games.dilemma(temptation=6), ValueError, "mean of temptation"),
        (lambda: equilibria([[1, 2]]), ValueError, "square"),
        (lambda: equilibria([[1, 2]], [[1], [2]]), ValueError, "other must have"),
        (lambda: equilibria([[np.nan]]), ValueError, "finite"),
        (lambda: equilibria(np.eye(10)), fastci.LimitError, "20 moves"),
        (lambda: Strategy("", []), ValueError, "empty"),
        (lambda: Strategy("CX", [[0, 0], [0, 0]]), ValueError, "'X'"),
        (lambda: Strategy([2], [[0, 0]]), ValueError, "chances"),
        (lambda: Strategy("C", [[0, 1]]), ValueError, "from 0 to 0"),
        (lambda: Strategy("CD", [[0, 0.5], [0, 0]]), ValueError, "whole numbers"),
        (lambda: Strategy("CD", [[0, 1]]), ValueError, "shape"),
        (lambda: Strategy("C", [[0, 0]], 1), ValueError, "start"),
        (lambda: Strategy.from_table("CD"), ValueError, "power of 4"),
        (lambda: Strategy.from_table("CDCD", "C"), ValueError, "history must have 2"),
        (lambda: games.tit_for_tat.table(40), fastci.LimitError, "memory"),
        (lambda: play("tit_for_tat", games.coin_toss), TypeError, "a must be a Strategy"),
        (lambda: play(*PAIR, rounds=0), ValueError, "rounds"),
        (lambda: play(*PAIR, rounds=10**12), fastci.LimitError, "rounds"),
        (lambda: play(*PAIR, noise=2), ValueError, "noise"),
        (lambda: play(*PAIR, payoffs=np.eye(3)), ValueError, "payoffs"),
        (lambda: round_robin([]), ValueError, "at least 1"),
        (lambda: round_robin(PAIR[0]), TypeError, "list of strategies"),
        (lambda: round_robin(PAIR[:1], twins=False), ValueError, "at least 2"),
        (lambda: evolve(GA()), ValueError, "elite=0"),
        (lambda: evolve(GA(survival="plus")), ValueError, "survivors would keep the scores"),
        (lambda: evolve(selection.SUS()), TypeError, "GA"),
        (lambda: evolve(memory=2, n_states=2), ValueError, "not both"),
        (lambda: evolve(memory=12), fastci.LimitError, "states"),
        (lambda: evolve(n_opponents=10**15), fastci.LimitError, "matches"),
        (lambda: evolve(generations=0), ValueError, "generations"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
