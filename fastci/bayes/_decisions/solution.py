"""The answer to a decision problem."""

from dataclasses import dataclass

from fastci._core.checks import as_float
from fastci._core.stored import storable
from fastci.bayes._model import Evidence
from fastci.bayes._names import State
from fastci.bayes._table import Table


@storable("bayes.Solution")
@dataclass(frozen=True, repr=False)
class Solution:
    """An optimal strategy.

    Attributes
    ----------
    expected_utility : float
        The greatest that any strategy has.
    policies : dict of str to Table
        For each decision, in order, a table that is 1 at the best option and else 0. It has an axis for each
        known variable that can matter, and the decision's own axis last.
    """

    expected_utility: float
    policies: dict[str, Table]

    def __post_init__(self) -> None:
        as_float(self.expected_utility, "expected_utility")
        for name, policy in self.policies.items():
            if not isinstance(policy, Table) or policy.variables[-1:] != (name,):
                raise ValueError(f"the policy of {name!r} must be a Table with that decision's axis last")

    def decide(self, decision: str, known: Evidence = None) -> State:
        """Return the best option of `decision`, given the states of the variables of its policy.

        Other variables in `known` are ignored.
        """
        from fastci.bayes._evidence import Codebook

        if not isinstance(decision, str) or decision not in self.policies:
            raise ValueError(f"{decision!r} is none of the decisions {list(self.policies)!r:.200}")
        if not hasattr(known := {} if known is None else known, "items"):
            raise TypeError(f"known must map variables to states, got {type(known).__name__}")
        policy = self.policies[decision]
        past = policy.variables[:-1]
        seen = {name: known[name] for name in past if name in known}
        codes = Codebook(policy.states).encode(seen, None)[0, :-1]
        if absent := [name for name, code in zip(past, codes) if code < 0]:
            raise ValueError(f"the best option of {decision!r} depends on {absent[0]!r}, which known lacks")
        return policy.states[decision][policy.values[tuple(codes)].argmax()]

    def __repr__(self) -> str:
        return f"<Solution: expected_utility={self.expected_utility:g}, decisions={len(self.policies)}>"
