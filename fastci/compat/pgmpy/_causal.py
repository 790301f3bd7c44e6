"""Queries under interventions."""

from collections.abc import Hashable, Iterable
from typing import Any

from pgmpy import inference

from fastci.compat.pgmpy._arguments import as_list
from fastci.compat.pgmpy._twin import directed_twin_of


class CausalInference(inference.CausalInference):
    """pgmpy's `CausalInference`, whose `query` runs on fastci's kernels. The other methods are pgmpy's."""

    __module__ = "fastci.compat.pgmpy"

    def query(
        self,
        variables: Iterable[Hashable],
        do: dict[Hashable, Hashable] | None = None,
        evidence: dict[Hashable, Hashable] | None = None,
        adjustment_set: Iterable[Hashable] | None = None,
        inference_algo: Any = "ve",
        show_progress: bool = True,
    ) -> Any:
        """Return P(variables | do, evidence) as a `DiscreteFactor`.

        It is exact. With `adjustment_set` it is the adjustment formula over that set, valid or not.
        """
        if not (isinstance(inference_algo, str) and inference_algo in ("ve", "bp")):
            raise ValueError(f'inference_algo must be "ve" or "bp", got {inference_algo!r}')
        twin, net = directed_twin_of(self.model)
        fixed, observed = twin.evidence(do, "do"), twin.evidence(evidence)
        if both := fixed.keys() & observed.keys():
            raise ValueError(f"{both.pop()!r} is in both do and evidence")
        if not (names := twin.targets(variables, fixed | observed)):
            raise ValueError("variables must name at least one variable")
        if adjustment_set is None or not fixed:
            return twin.factor(names, (net.do(fixed) if fixed else twin.given).joint(names, observed).values)
        adjusted = [twin.name(node, "adjustment_set") for node in as_list(adjustment_set, "adjustment_set")]
        adjusted = [name for name in adjusted if name not in observed]
        if both := set(adjusted) & {*names, *fixed}:
            raise ValueError(f"adjustment_set has {both.pop()!r}, which is in variables or do")
        effects = net.joint([*adjusted, *names], fixed | observed).conditional(adjusted)
        values = (effects * net.joint(adjusted, observed)).marginal(names).values
        if values.sum() < 1 - 1e-9:
            raise ValueError("do is impossible at some states of adjustment_set, so the formula has no value")
        return twin.factor(names, values)
