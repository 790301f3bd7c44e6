"""What every kind of system is made of, and can do once it has a program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from fastci._core.checks import as_numbers
from fastci._core.export import RowKernel
from fastci.fuzzy._batch import Batch
from fastci.fuzzy._blocks import RuleBlock, as_rules
from fastci.fuzzy._frozen import as_named, by_constructor, derived
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._program import Program
from fastci.fuzzy._reprs import listed
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable


@dataclass(frozen=True, repr=False)
class Runnable:
    """The base of a system, which derives a `_program` from these fields and its own."""

    inputs: Mapping[str, Variable]
    outputs: Mapping[str, Variable]
    rules: Sequence[str | RuleBlock]
    _: KW_ONLY
    conjunction: NormName = "min"
    disjunction: NormName = "max"
    implication: NormName = "min"
    aggregation: NormName = "max"
    resolution: int | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            inputs=as_named(self.inputs, "inputs", Variable, "variables"),
            outputs=as_named(self.outputs, "outputs", Variable, "variables"),
            rules=as_rules(self.rules),
        )
        for name in "inputs", "outputs", "rules":
            if not getattr(self, name):
                raise ValueError(f"{name} is empty; a system needs at least one")
        if shared := [name for name in self.inputs if name in self.outputs]:
            raise ValueError(f"{shared[0]!r} names both an input and an output")

    def __call__(self, *values: float | FuzzySet) -> Any:
        """Return the output for one value of each input: a float, or a tuple if there are several outputs."""
        try:
            return self._row_function(values)
        except (TypeError, OverflowError):
            pass  # The checks below name the argument.
        return self._checked_call(values)

    def as_kernel(self) -> RowKernel:
        """Return a compiled `f(x, out)`, which writes the outputs for one row of inputs into `out`.

        It runs inside `@njit` and `prange` code, as an argument or as a global, and gives `evaluate`'s bits.
        There, an `x` or `out` of the wrong length fills `out` with NaN.

        Examples
        --------
        >>> import numba
        >>> import numpy as np
        >>> from fastci.fuzzy import Linear, System, Triangle
        >>> x = Variable((0, 1), {"high": Triangle(0, 1, 1)})
        >>> y = Variable((0, 9), {"line": Linear([8], 1)})
        >>> system = System({"x": x}, {"y": y}, ["if x is high then y is line"], defuzzifier="weighted_sum")
        >>> @numba.njit
        ... def answer(f, x):
        ...     out = np.empty(f.n_outputs)
        ...     f((x,), out)
        ...     return out[0]
        >>> answer(system.as_kernel(), 0.5)
        2.5
        """
        return self._program.row_kernel(rebuild=self.as_kernel)

    def replace(self, **changes: Any) -> Self:
        """Return a system that differs in the given arguments of the constructor."""
        return replace(self, **changes)

    def __reduce__(self) -> Any:
        """Pickle the arguments alone: a program holds addresses."""
        return by_constructor(self)

    def _summary(self, n_rules: int, method: str) -> str:
        variables = f"{listed(self.inputs)} -> {listed(self.outputs)}"
        return f"<{type(self).__name__} {variables}: {n_rules} rules, {method}>"

    def _answers(self, X: Any, batch: Batch, program: Program) -> Any:
        """Return the outputs for the batch that was made of `X`, in the form that suits `X`."""
        if not isinstance(X, Mapping):
            return batch.run(program)
        out = batch.run(program, by_output=True)
        return {name: out[index, ...] for index, name in enumerate(self.outputs)}

    def _checked_call(self, values: tuple[Any, ...]) -> Any:
        if len(values) != len(self.inputs):
            raise TypeError(
                f"the system takes one number for each of {', '.join(self.inputs)}, got {len(values)} "
                "arguments; evaluate takes arrays"
            )
        row = [as_numbers(value, name) for name, value in zip(self.inputs, values)]
        for name, number in zip(self.inputs, row):
            if number.ndim:
                raise TypeError(f"{name} must be one number, got shape {number.shape}; evaluate takes arrays")
        return self._row_function(tuple(map(float, row)))

    @derived
    def _program(self) -> Program:
        raise NotImplementedError

    @derived
    def _row_function(self) -> Callable[[tuple[Any, ...]], Any]:
        return self._program.row_function()
