"""What a simulation raises when it cannot give a crisp value."""

from typing import Any

__all__ = ["CrispValueCalculatorError", "DefuzzifyError", "EmptyMembershipError", "NoTermMembershipsError"]


class CrispValueCalculatorError(ValueError):
    """A variable has no crisp value."""

    def __reduce__(self) -> Any:
        """Pickle the message, since the constructors take a variable."""
        return type(self).__new__, (type(self), *self.args)


class NoTermMembershipsError(CrispValueCalculatorError):
    """No term of a variable has a degree."""

    def __init__(self, var: Any) -> None:
        super().__init__(f"no term of {var.label!r} has a degree: a rule must conclude one, and be computed")


class DefuzzifyError(CrispValueCalculatorError):
    """A variable's fuzzy set cannot be defuzzified."""

    def __init__(self, var: Any, reason: str) -> None:
        super().__init__(f"{var.label!r} has no crisp value: {reason}")


class EmptyMembershipError(DefuzzifyError):
    """A variable's fuzzy set has no area."""

    def __init__(self, var: Any) -> None:
        super().__init__(var, "its set is empty, as none of its rules fires for these inputs")
