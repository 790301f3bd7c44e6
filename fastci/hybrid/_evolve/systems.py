"""`evolve_system`."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_matrix
from fastci._core.typing import Floats, Seed
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._ga import GA
from fastci.evolution._nsga import NSGA2
from fastci.evolution._result import Result
from fastci.fuzzy._batch import is_named, named_arrays
from fastci.fuzzy._control.plant import Plant
from fastci.fuzzy._cornered import point_of
from fastci.fuzzy._norms import CONSTRAINTS
from fastci.fuzzy._sugeno import function_of
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import FuzzySet
from fastci.hybrid._evolve import search
from fastci.hybrid._evolve.genome import Genome, Options
from fastci.hybrid._evolve.kernels import trials
from fastci.hybrid._evolve.layout import Layout
from fastci.hybrid._evolve.operators import with_table_operators
from fastci.hybrid._evolve.results import EvolvedSystem
from fastci.hybrid._evolve.sets import CODINGS

_COUNTS = {"rules": trials.RULES, "sets": trials.SETS, "uncovered": trials.UNCOVERED}
_USUAL_BITS, _MOST_BITS = 8, 32


def evolve_system(
    system: System,
    task: Plant | tuple[Any, ...],
    algorithm: Algorithm | None = None,
    *,
    sets: str | Mapping[str, str] | None = "peaks",
    rules: str | None = "given",
    n_rules: int | None = None,
    rule_penalty: float = 0.0,
    tradeoff: str | Sequence[str] = (),
    n_bits: int | None = None,
    max_slope: float = 4.0,
    loss: str | None = None,
    failure_cost: float | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    target: ArrayLike | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    x0: ArrayLike | None = None,
    callback: Callable[[EvolvedSystem], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    seed: Seed = None,
) -> EvolvedSystem:
    """Evolve a fuzzy system's sets and rules, to fit data or to control a plant.

    Parameters
    ----------
    system : fuzzy.System
        It gives the variables, the names of the terms and the norms, and, as nearly as the coding allows,
        the first candidate. An output without a default gets the middle of its range.
    task : (X, y), (X, y, sample_weight) or fuzzy.control.Plant
        Data frames and mappings go by the variables' names. On a plant, the inputs are the first entries of
        the state, and the score is the mean cost of an episode.
    algorithm : optional
        Any of `fastci.evolution`. The default is `GA()`, or `NSGA2()` for a trade-off. Where it names no
        crossover or mutation, parents exchange a box of the rule table, a conclusion changes only to a
        neighboring term, and no peak moves past another.
    sets : str, None, or a mapping of variables' names to str
        How the sets of all variables are coded, or of those that are named. With None they stay.

        - "peaks": a partition of triangles that end at their neighbors' peaks. A gene is a peak.
        - "gaps": the same partition. A gene is a peak's distance from the one before.
        - "free": each triangle, trapezoid or Gaussian has its own place and widths.
        - "binary": a Takagi-Sugeno system as one string of bits, with each input's triangles and a function
          for each cell of the table. Sets that leave their range are dropped, and their rules with them.
    rules : {"given", "table", None}
        Whether the conclusions of the system's rules evolve, those of a rule for each combination of terms,
        or none. A Takagi-Sugeno rule gets a function of its own: linear if one of the output's terms is.
    n_rules : int, optional
        How many of the rules are kept. Like the next two, it gives each rule a gene that turns it on or off.
    rule_penalty : float
        Is added to the score for each rule that is kept.
    tradeoff : "rules", "sets", "uncovered", or several of them
        Objectives beside the score: the number of rules, the number of the inputs' terms that they name, and
        the share of rows or steps in which no rule fires for some output.
    n_bits : int, optional
        Of each number in the binary coding. The default is 8.
    max_slope : float
        Bounds a linear function: across an input's range it rises by at most so many times the output's.
    loss : {"squared_error", "absolute_error", "max_error"}, optional
        For data. The first two are means over the rows and outputs, and the first is the default.
    failure_cost : float, optional
        For a plant: the cost of each step that an episode loses by failing. The default is a million.
    generations, evaluations, target, patience, tol, callback, checkpoint, seed
        As in `evolution.minimize`.
    x0 : array, optional
        Genes in place of the first candidate, such as the `population` of a call with the same `system`.

    Returns
    -------
    EvolvedSystem
        An `evolution.Result` with a `system`, whose score is `fun`. With a trade-off, `fun` has a row for
        each point of the front, and `system` is a tuple.

    References
    ----------
    Kruse et al., *Computational Intelligence*, section 21.2.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle, Variable
    >>> v = Variable((0, 1), {"low": Triangle(0, 0, 1), "high": Triangle(0, 1, 1)})
    >>> guess = System({"x": v}, {"y": v}, ["if x is any then y is low"])
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> result = evolve_system(guess, (X, 1 - X), sets=None, rules="table", generations=5, seed=0)
    >>> result.system.rules
    ('if x is low then y is high', 'if x is high then y is low')
    """
    _check(system)
    objectives, penalty = _as_objectives(tradeoff), as_float(rule_penalty, "rule_penalty", 0)
    options = _as_options(system, sets, rules, n_rules, n_bits, max_slope, bool(penalty or objectives[1:]))
    genome, setting = Genome(system, options), _as_setting(system, task, loss, failure_cost)
    if algorithm is None:
        algorithm = NSGA2() if objectives[1:] else GA()
    if isinstance(algorithm, Algorithm) and algorithm._pareto != bool(objectives[1:]):
        wanted = "several objectives, such as NSGA2()" if objectives[1:] else "one objective, such as GA()"
        raise ValueError(
            f"with{'out' * algorithm._pareto} a tradeoff, algorithm must be one for {wanted}, "
            f"got {type(algorithm).__name__}"
        )
    if isinstance(algorithm, Algorithm) and not options.bits:
        algorithm = with_table_operators(algorithm, genome.space.size, genome.table())
    breaks_ties = bool(options.bits) and not objectives[1:]
    if breaks_ties and target is not None:
        target = trials.raised(as_float(target, "target", allow_inf=True), len(genome.lines))
    return search.search(
        Layout(genome, setting.width).routine(),
        setting,
        genome.space,
        algorithm,
        wrap=functools.partial(_wrapped, genome),
        identity=(system, tuple(system.inputs), tuple(system.outputs), tuple(options)),
        objectives=objectives,
        penalty=penalty,
        breaks_ties=breaks_ties,
        generations=generations,
        evaluations=evaluations,
        target=target,
        patience=patience,
        tol=tol,
        x0=genome.start() if x0 is None else x0,
        callback=callback,
        checkpoint=checkpoint,
        seed=seed,
    )


def _wrapped(genome: Genome, result: Result) -> EvolvedSystem:
    if np.ndim(result.fun) == 0:
        return EvolvedSystem(**vars(result), _build=functools.partial(genome.system_of, result.x.copy()))
    # Genes that no active rule reads make many points of one system.
    rows = np.sort(np.unique(result.fun, axis=0, return_index=True)[1])
    front, x = dataclasses.replace(result, x=result.x[rows], fun=result.fun[rows]), result.x[rows]
    return EvolvedSystem(**vars(front), _build=lambda: tuple(map(genome.system_of, x)))


def _check(system: System) -> None:
    if not isinstance(system, System):
        raise TypeError(f"system must be a fuzzy.System, got {type(system).__name__}")
    conclusions = [each for rule in system._parsed for each in rule.conclusions]
    implications = {block.implication for block in system._blocks}
    for found, what in (
        (system._base.links, "an output in a premise"),
        (system._holding, "an output that holds its last value"),
        (any(block.activation for block in system._blocks), "a block with an activation"),
        (any(each.set_hedges or each.strength_hedges for each in conclusions), "a hedge in a conclusion"),
        (len(implications) > 1, "blocks with different implications"),
        (implications.intersection(CONSTRAINTS), "a logical implication"),
    ):
        if found:
            raise ValueError(f"the system has {what}, so it cannot be evolved")
    for name, variable in system.outputs.items():
        settings = system._settings[name]
        if not variable.terms:
            raise ValueError(f"the output {name!r} has no terms")
        if settings.is_weighted and settings.merge_equal:
            raise ValueError(f"the output {name!r} has merge_equal=True; to evolve it, make that False")
        wanted = "Constant, Singleton or Linear" if settings.is_weighted else "a fuzzy set that has a width"
        for label, term in variable.terms.items():
            is_set = isinstance(term, FuzzySet) and point_of(term) is None
            if not (function_of(term) if settings.is_weighted else is_set):
                raise ValueError(
                    f"the term {label!r} of {name!r} is a {type(term).__name__}; to evolve under the "
                    f"defuzzifier {settings.defuzzifier!r}, it must be {wanted}"
                )


def _as_objectives(tradeoff: Any) -> list[int]:
    names = list(tradeoff) if isinstance(tradeoff, tuple | list) else [] if tradeoff is None else [tradeoff]
    counts = [_COUNTS[as_choice(name, "tradeoff", _COUNTS)] for name in names]
    if len(set(counts)) < len(counts):
        raise ValueError(f"tradeoff must name each objective once, got {tradeoff!r}")
    return [trials.ERROR, *counts]


def _as_options(
    system: System, sets: Any, rules: Any, n_rules: Any, n_bits: Any, max_slope: Any, counted: bool
) -> Options:
    weighted = [name for name in system.outputs if system._settings[name].is_weighted]
    names = [name for name in (*system.inputs, *system.outputs) if name not in weighted]
    rules = None if rules is None else as_choice(rules, "rules, if not None,", ("given", "table"))
    quota, slope = (
        0 if n_rules is None else as_int(n_rules, "n_rules", 1),
        as_float(max_slope, "max_slope", 0, search.WIDEST_BOUND),
    )
    if isinstance(sets, Mapping):
        own = [coding for coding in CODINGS if coding != "binary"]
        codings = {
            as_choice(k, "each key of sets", names): as_choice(v, f"sets[{k!r}]", own)
            for k, v in sets.items()
        }
    else:
        codings = {} if sets is None else dict.fromkeys(names, as_choice(sets, "sets", CODINGS))
    if "binary" not in codings.values():
        if n_bits is not None:
            raise ValueError('n_bits is for sets="binary"')
        return Options(codings, rules, counted or quota > 0, quota, 0, slope)
    if len(weighted) < len(system.outputs):
        raise ValueError('sets="binary" needs a Takagi-Sugeno system, with a weighted defuzzifier')
    if rules is None or quota:
        raise ValueError('sets="binary" evolves the rules and their number; leave out rules=None and n_rules')
    return Options(
        codings,
        "table",
        False,
        0,
        as_int(_USUAL_BITS if n_bits is None else n_bits, "n_bits", 1, _MOST_BITS),
        slope,
    )


def _as_setting(system: System, task: Any, loss: Any, failure_cost: Any) -> search.Setting:
    if isinstance(task, Plant):
        return search.on_plant(task, loss, failure_cost)
    X, y, weights = search.as_data(task, failure_cost)
    kind = search.ERRORS[as_choice("squared_error" if loss is None else loss, "loss", search.ERRORS)]
    return search.on_data(
        _as_table(X, "X", list(system.inputs)), _as_table(y, "y", list(system.outputs)), weights, kind
    )


def _as_table(values: Any, name: str, columns: Sequence[str]) -> Floats:
    if is_named(values):
        if missing := [column for column in columns if column not in values]:
            raise ValueError(f"{name} lacks the variable {missing[0]!r}; it has {list(values)[:20]}")
        arrays, shape = named_arrays(values, columns, as_floats, name)
        return np.column_stack([np.broadcast_to(each, shape).reshape(math.prod(shape)) for each in arrays])
    table = as_floats(values, name)
    return as_matrix(
        table[:, None] if table.ndim == len(columns) == 1 else table, name, n_columns=len(columns)
    )
