"""Telling one run's settings from another's, with nothing but values that can be stored."""

import dataclasses
from typing import Any

from fastci._core.fingerprints import fingerprint
from fastci._core.functions import is_compiled
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._scoring import Scorer
from fastci.evolution._task import Task


def _described(value: Any) -> Any:
    """Return a setting with a fingerprint in place of each function, also in the algorithms that it holds."""
    if is_compiled(value):
        return fingerprint(value)
    if isinstance(value, Algorithm):
        return type(value).__name__, fields_of(value)
    return tuple(map(_described, value)) if isinstance(value, tuple) else value


def fields_of(algorithm: Any) -> dict[str, Any]:
    return {field.name: _described(getattr(algorithm, field.name)) for field in dataclasses.fields(algorithm)}


def with_later_defaults(stored: dict[str, Any], algorithm: Any) -> dict[str, Any]:
    """Return stored settings with the default of each that this algorithm has gained since."""
    later = (field for field in dataclasses.fields(algorithm) if field.name not in stored)
    return stored | {field.name: field.default for field in later}


def settings_of(task: Task, algorithm: Algorithm, scorers: list[Scorer]) -> dict[str, Any]:
    """Return all that decides a run's course, but for its seed, by the names that users know."""
    contents = not any(scorer.writes_args for scorer in scorers)
    return {
        "the call": "minimize" if task.sign > 0 else "maximize",
        "space": task.space,
        "algorithm": type(algorithm).__name__,
        **fields_of(algorithm),
        "n_objectives": task.objectives,
        "f": fingerprint(task.f),
        "constraints": fingerprint(task.constraints),
        "the length of args": len(task.args),
        **{f"args[{i}]": fingerprint(value, contents) for i, value in enumerate(task.args)},
        "x0": fingerprint(task.space._decode(task.start) if len(task.start) else None),
        "the call's tol": task.limits.tolerance,
    }
