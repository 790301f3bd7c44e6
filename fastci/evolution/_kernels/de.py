"""One generation of differential evolution, plain or with SHADE's adaptation.

The pool's rows are those of `trials`. `run.reals` has the bounds as floats, a weight and a crossover rate for
each member, and then the step's own numbers. `run.integers` has a recipe, three counts, the rows of the
leaders, and the number of each gene.
"""

import math

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import minimum
from fastci._core.typing import Floats, Word
from fastci.evolution._kernels.costs import fill_costs, find_best
from fastci.evolution._kernels.genes import Genome, clipped, round_whole, view
from fastci.evolution._kernels.loop import ROUNDING, beats
from fastci.evolution._kernels.state import Run
from fastci.evolution._kernels.trials import ARCHIVED, MUTANT, RAND1, RAND2, breed, dither
from fastci.random import integer, key, normal, uniform

POPULATION, LEADERS, SLOT, HEAD = range(ARCHIVED + 1, ARCHIVED + 5)
BREEDING, SETTINGS, EVICTION = range(3)
MEMORY = 10  # How many generations' successful settings SHADE keeps.
SPREAD = 0.1  # Of a trial's settings round those.
LARGEST_GAIN = 1e290  # So that sums stay finite.


@helper
def _stream(run: Run, purpose: int) -> Word:
    return key(run.status.seed, 0, run.status.generation, purpose)


@helper
def _replace_members(run: Run, population: int) -> None:
    """Put each trial in its parent's place, unless it is worse. So a population can cross a plateau."""
    genes, values, violations, size = run.genes, run.values, run.violations, run.genes.shape[1]
    for trial in range(max(run.status.candidates_start, population), run.status.candidates_stop):
        member = trial - population
        if not beats(values[member], violations[member], values[trial], violations[trial]):
            values[member], violations[member] = values[trial], violations[trial]
            copy(genes, trial * size, genes, member * size, size)


@helper
def _make_trials(run: Run, population: int) -> None:
    status, size, integers, reals = run.status, run.genome.size, run.integers, run.reals
    leaders, settings = integers[HEAD : HEAD + integers[LEADERS]], reals[2 * size :]
    breed(
        0, population, view(run.genes, np.float64), reals[:size], reals[size : 2 * size], integers, leaders,
        settings[:population], settings[population : 2 * population], _stream(run, BREEDING),
    )  # fmt: skip
    status.population_start, status.population_stop = 0, population
    status.candidates_start, status.candidates_stop = population, 2 * population


@kernel
def step(run: Run) -> None:
    """Its own numbers are the least weight and the greatest."""
    population, values, violations, best = run.integers[POPULATION], run.values, run.violations, 0
    _replace_members(run, population)
    if run.integers[MUTANT] != RAND1 and run.integers[MUTANT] != RAND2:
        for member in range(population):
            if beats(values[member], violations[member], values[best], violations[best]):
                best = member
    run.integers[HEAD] = best
    weights = run.reals[2 * run.genome.size :][:population]
    dither(weights, run.reals[-2], run.reals[-1], _stream(run, SETTINGS))
    _make_trials(run, population)


@helper
def _learn(run: Run, weights: Floats, rates: Floats, memory: Floats) -> None:
    """Archive the members that their trials beat, and remember means of those trials' settings, by gain."""
    genes, values, violations, integers = run.genes, run.values, run.violations, run.integers
    population, size, stream = len(weights), genes.shape[1], _stream(run, EVICTION)
    gains = weight_sum = square_sum = rate_sum = 0.0
    for trial in range(max(run.status.candidates_start, population), run.status.candidates_stop):
        member = trial - population
        if beats(values[trial], violations[trial], values[member], violations[member]):
            closer = violations[trial] < violations[member]
            gain = violations[member] - violations[trial] if closer else values[member] - values[trial]
            gain = minimum(abs(gain), LARGEST_GAIN)
            gains, rate_sum = gains + gain, rate_sum + gain * rates[member]
            weight_sum += gain * weights[member]
            square_sum += gain * weights[member] ** 2
            place = (
                integers[ARCHIVED] if integers[ARCHIVED] < population else integer(stream, member, population)
            )
            copy(genes, member * size, genes, (2 * population + place) * size, size)
            integers[ARCHIVED] = min(integers[ARCHIVED] + 1, population)
    if square_sum > 0:
        memory[integers[SLOT]], memory[MEMORY + integers[SLOT]] = square_sum / weight_sum, rate_sum / gains
        integers[SLOT] = (integers[SLOT] + 1) % MEMORY


@helper
def _draw_settings(weights: Floats, rates: Floats, memory: Floats, stream: Word) -> None:
    """Draw normal rates, and weights from the positive part of Cauchy's law; both are clamped at 1."""
    for member in range(len(weights)):
        slot = integer(stream, 3 * member, MEMORY)
        weights[member], rates[member] = memory[slot], memory[MEMORY + slot]
    for member in range(len(weights)):
        least = math.atan(-weights[member] / SPREAD)
        angle = least + (math.pi / 2 - least) * uniform(stream, 3 * member + 1)
        weights[member] = clipped(weights[member] + SPREAD * math.tan(angle), 0.0, 1.0)
    for member in range(len(rates)):
        rates[member] = clipped(rates[member] + SPREAD * normal(stream, 3 * member + 2), 0.0, 1.0)


@kernel
def shade_step(run: Run) -> None:
    """Its own numbers are a cost for each member, and the remembered weights and rates."""
    population, own = run.integers[POPULATION], run.reals[2 * run.genome.size :]
    weights, rates = own[:population], own[population : 2 * population]
    costs, memory = own[2 * population : 3 * population], own[3 * population :]
    _learn(run, weights, rates, memory)
    _replace_members(run, population)
    fill_costs(run.values, run.violations, costs)
    find_best(costs, run.integers[HEAD : HEAD + run.integers[LEADERS]])
    _draw_settings(weights, rates, memory, _stream(run, SETTINGS))
    _make_trials(run, population)


@kernel
def integer_step(run: Run) -> None:
    """Take the step at the first address on floats, and round its trials as in a mixed space."""
    x, whole, genome = view(run.genes, np.float64), view(run.genes, np.int64), run.genome
    for row in range(len(x)):
        for gene in range(genome.size):
            x[row, gene] = whole[row, gene]
    call(run.addresses[0], run)
    mixed = Genome(genome.size, genome.gene_bits, genome.low, genome.high, run.integers[-genome.size :])
    round_whole(
        run.genes[run.status.candidates_start : run.status.candidates_stop], mixed, _stream(run, ROUNDING)
    )
    for row in range(len(x)):
        for gene in range(genome.size):
            whole[row, gene] = x[row, gene]
