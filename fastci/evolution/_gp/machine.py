"""The machine that evaluates a tree on blocks of rows, and the translation of a tree into its code.

It has one accumulator, which holds a whole block in the processor's registers. An instruction is an operation
and an operand: a constant's bits, a column's offset in a block, or the complement of a slot's offset.
Arithmetic works on the accumulator. Any other function is called by address, on arguments in slots.
"""

from typing import NamedTuple

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, put, splat, store, zeros
from fastci._core.typing import Floats, Ints
from fastci.evolution._gp.functions import WIDTH
from fastci.evolution._gp.nodes import (
    ADD,
    DIVIDE,
    FUNCTION,
    MULTIPLY,
    SUBTRACT,
    VARIABLE,
    Grammar,
    body_of,
    node_of,
    number_of,
)

# An operation is followed by its variant for a constant; arithmetic then by both with the operands exchanged.
PLUS, MINUS, TIMES, OVER, LOAD = 0, 4, 8, 12, 16
CONSTANT, EXCHANGED = 1, 2
STORE, END, APPLY = 18, 19, 20
PER_NODE = 4  # Instructions, at most.


class Machine(NamedTuple):
    grammar: Grammar
    functions: Ints  # Their addresses.
    translate: int
    run: int


class Scratch(NamedTuple):
    code: Ints  # For each tree of a batch, its operations and operands in turn.
    stack: Ints  # While translating: for each value, whether it is a constant, and its operand.
    work: Floats  # A slot for each place of the stack.
    outputs: Floats


@helper
def _emit(code: Ints, length: int, operation: int, operand: int) -> int:
    put(code, length, operation)
    put(code, length + 1, operand)
    return length + 2


@helper
def _set(stack: Ints, place: int, constant: int, operand: int) -> None:
    _emit(stack, 2 * place, constant, operand)


@helper
def _spill(code: Ints, length: int, stack: Ints, held: int) -> int:
    """Empty the accumulator, which holds that place of the stack, or nothing if `held` is negative."""
    return length if held < 0 else _emit(code, length, STORE, at(stack, 2 * held + 1))


@helper
def _load(code: Ints, length: int, stack: Ints, place: int) -> int:
    return _emit(code, length, LOAD + at(stack, 2 * place), at(stack, 2 * place + 1))


@helper
def fold(function: int, addresses: Ints, work: Floats) -> float:
    """Return a function's value for arguments in the first cells of the slots, the last one lowest."""
    if function > DIVIDE:
        call(addresses[function], work, 0, 1)
        return work[0]
    a, b = work[WIDTH], work[0]
    return (
        a + b
        if function == ADD
        else a - b
        if function == SUBTRACT
        else a * b
        if function == MULTIPLY
        else a / b
    )


@kernel
def translate(tree: Ints, grammar: Grammar, addresses: Ints, code: Ints, stack: Ints, work: Floats) -> None:
    """Read the nodes backwards, as a stack machine would, but put off each load until its value is used."""
    length, top, held = 0, 0, -1
    for position in range(len(tree) - 1, -1, -1):
        first, last = body_of(at(tree, position), grammar)
        defined, arguments = first < last, top
        if defined:
            source = grammar.bodies
            length, held = _spill(code, length, stack, held), -1
        else:
            source, first, last = tree, position, position + 1
        for i in range(last - 1, first - 1, -1):
            node = at(source, i)
            if node < FUNCTION or node >= VARIABLE:
                if defined and node >= VARIABLE:
                    argument = 2 * (arguments - 1 - (node - VARIABLE))
                    _set(stack, top, at(stack, argument), at(stack, argument + 1))
                else:
                    _set(stack, top, node < FUNCTION, node if node < FUNCTION else (node - VARIABLE) * WIDTH)
                top += 1
                continue
            function = node - FUNCTION
            lowest, constants = top - at(grammar.arities, function), 0
            for place in range(lowest, top):
                constants += at(stack, 2 * place)
            if constants == top - lowest:
                for place in range(lowest, top):
                    put(work, (place - lowest) * WIDTH, number_of(at(stack, 2 * place + 1)))
                _set(stack, lowest, True, node_of(fold(function, addresses, work)))
                top = lowest + 1
                continue
            if function <= DIVIDE:
                if held < lowest:
                    length, held = _load(code, _spill(code, length, stack, held), stack, top - 1), top - 1
                other = 2 * (2 * lowest + 1 - held)
                exchanged = EXCHANGED * (held == lowest) * (function & 1)  # Sums and products commute.
                length = _emit(
                    code, length, 4 * function + exchanged + at(stack, other), at(stack, other + 1)
                )
            else:
                length = _spill(code, length, stack, held)
                for place in range(lowest, top):
                    if at(stack, 2 * place) or at(stack, 2 * place + 1) != ~(place * WIDTH):
                        length = _emit(code, _load(code, length, stack, place), STORE, ~(place * WIDTH))
                length = _emit(code, length, APPLY + function, ~(lowest * WIDTH))
            _set(stack, lowest, False, ~(lowest * WIDTH))
            top, held = lowest + 1, lowest
        if defined:  # The result takes the place of the arguments.
            lowest, constant = arguments - at(grammar.arities, at(tree, position) - FUNCTION), held < 0
            _set(stack, lowest, constant, at(stack, 2 * top - 1) if constant else ~(lowest * WIDTH))
            top, held = lowest + 1, -1 if constant else lowest
    _emit(code, _load(code, length, stack, 0) if held < 0 else length, END, 0)


@kernel
def run(code: Ints, addresses: Ints, data: Floats, stride: int, work: Floats, outputs: Floats) -> None:
    """Fill `outputs`, a whole number of blocks long. The columns of each block take `stride` cells."""
    value = zeros(work, WIDTH)
    for block in range(len(outputs) // WIDTH):
        i = 0
        while True:
            operation, operand = at(code, i), at(code, i + 1)
            i += 2
            source, place = (work, ~operand) if operand < 0 else (data, block * stride + operand)
            if operation == LOAD:
                value = load(source, place, WIDTH)
            elif operation == STORE:
                store(work, ~operand, value)
            elif operation == PLUS:
                value = value + load(source, place, WIDTH)
            elif operation == MINUS:
                value = value - load(source, place, WIDTH)
            elif operation == MINUS + EXCHANGED:
                value = load(source, place, WIDTH) - value
            elif operation == TIMES:
                value = value * load(source, place, WIDTH)
            elif operation == OVER:
                value = value / load(source, place, WIDTH)
            elif operation == OVER + EXCHANGED:
                value = load(source, place, WIDTH) / value
            elif operation == LOAD + CONSTANT:
                value = splat(number_of(operand), WIDTH)
            elif operation == PLUS + CONSTANT:
                value = value + number_of(operand)
            elif operation == MINUS + CONSTANT:
                value = value - number_of(operand)
            elif operation == MINUS + EXCHANGED + CONSTANT:
                value = number_of(operand) - value
            elif operation == TIMES + CONSTANT:
                value = value * number_of(operand)
            elif operation == OVER + CONSTANT:
                value = value / number_of(operand)
            elif operation == OVER + EXCHANGED + CONSTANT:
                value = number_of(operand) / value
            elif operation == END:
                break
            else:
                call(at(addresses, operation - APPLY), work, ~operand, WIDTH)
                value = load(work, ~operand, WIDTH)
        store(outputs, block * WIDTH, value)


@helper
def prepare(machine: Machine, tree: Ints, scratch: Scratch, row: int) -> None:
    """Translate a tree into that row of the scratch's code."""
    code = scratch.code[row]
    call(machine.translate, tree, machine.grammar, machine.functions, code, scratch.stack, scratch.work)


@helper
def execute(machine: Machine, scratch: Scratch, row: int, data: Floats, stride: int, outputs: Floats) -> None:
    """Run that row of the scratch's code."""
    call(machine.run, scratch.code[row], machine.functions, data, stride, scratch.work, outputs)
