"""What counts as a fault."""

import dis
import functools
import numbers
import re
import traceback
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

import fastci
from tests.hard.running import ATTRIBUTE, IN_PLACE, SAVED, Run
from tests.hard.spoilers import JUNK, MILD, NAN, SAME
from tests.public import attributes_of, is_ours

LONGEST_REPR = 400
CLEAR = ValueError, TypeError, OSError, fastci.DeviceError


def leaves(value, depth=0):
    """Yield the arrays of numbers and the texts that a user can see in a result."""
    if isinstance(value, pd.DataFrame | pd.Series):
        value = value.to_numpy()
    if isinstance(value, str):
        yield value
    elif isinstance(value, numbers.Real | np.bool_ | np.ndarray) and np.asarray(value).dtype.kind in "biuf":
        yield np.asarray(value)
    elif sparse.issparse(value):
        yield sparse.csr_array(value).data
    elif isinstance(value, Mapping | list | tuple | np.ndarray):
        for item in value.values() if isinstance(value, Mapping) else getattr(value, "flat", value):
            yield from leaves(item, depth)
    elif is_ours(type(value)) and depth < 3:
        repr(value)
        yield from leaves(attributes_of(value), depth + 1)


class Answer:
    def __init__(self, results):
        self._parts = list(leaves(results))
        self.texts = [part for part in self._parts if isinstance(part, str)]

    @functools.cached_property
    def numbers(self):
        return np.concatenate([[], *(part.ravel() for part in self._parts if not isinstance(part, str))])

    @property
    def has_nan(self):
        return np.isnan(self.numbers).any()

    def __eq__(self, other):
        alike = self.texts == other.texts and self.numbers.shape == other.numbers.shape
        return alike and np.allclose(self.numbers, other.numbers, 1e-7, 1e-10, equal_nan=True)


class Judge:
    """Runs a use as it is written, to compare its trials with."""

    def __init__(self, use, survey):
        self._use, self._leave, self.survey = use, use._leave, survey
        self._answer = Answer(survey.results)

    def faults_as_written(self):
        for result in self.survey.results:
            text = repr(result)
            has_array = "array([" in text and not hasattr(result, "get_params")
            if is_ours(type(result)) and (len(text) > LONGEST_REPR or " at 0x" in text or has_array):
                yield f"the repr of {type(result).__name__} is long, or says nothing", text[:100]
        again = Run(self._use, {}).run()
        if not self._leave.varying and (again.errors or Answer(again.results) != self._answer):
            yield f"{self._use} gives another answer each time", "it may need a seed"

    def faults(self, changes):
        """Yield the kind of each fault in a trial, and its details."""
        by_hand = any({ATTRIBUTE, IN_PLACE, SAVED} & set(place) for place in changes)
        names = [part for place in changes for part in place if isinstance(part, str) and part.isidentifier()]
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            run = Run(self._use, changes).run()
            try:
                answer = Answer(run.results)
            except Exception as error:
                run.errors.append(error)
        for error in run.errors:
            if reason := self._unclear(error, names, by_hand):
                yield f"{type(error).__name__} {reason}, at {_origin(error)}", str(error)[:150]
        for name, array, before in run.inputs:
            if not (self._leave.changes or by_hand) and array.tobytes() != before:
                yield f"{self._use} changes its argument {name}", ""
        if len(changes) > 1 or by_hand:
            return
        ((place, spoiler),) = changes.items()
        where = f"{'.'.join(map(str, place))} in {self._use}"
        if run.errors:
            if spoiler.kind == SAME:
                yield (
                    f"another form of a valid value is refused, at {_origin(run.errors[0])}",
                    str(run.errors[0]),
                )
        elif spoiler.kind == SAME and not self._leave.varying and answer != self._answer:
            yield f"another form of {where} gives another answer", ""
        elif self._must_refuse(place, spoiler, answer):
            yield f"nonsense is taken for {'.'.join(map(str, place[-2:]))}", ""
        elif spoiler.kind == MILD and answer.has_nan > (
            self._answer.has_nan or self._leave.nan or bool(warned)
        ):
            yield f"{where} gives NaN with no warning", ""

    def _must_refuse(self, place, spoiler, answer):
        parameter, valid = self.survey.parameters.get(place), self.survey.values[place]
        if parameter is None or parameter.name in self._leave.ignored:
            return False
        if spoiler.kind == NAN:
            return isinstance(valid, numbers.Real) and not answer.has_nan
        is_choice = isinstance(parameter.default, str)
        return spoiler.kind == JUNK and (is_choice or isinstance(valid, numbers.Real | np.ndarray))

    def _unclear(self, error, names, by_hand):
        steps = list(_steps_of(error))
        if isinstance(error, self._leave.errors) and "out of bounds" not in str(error):
            return None
        if any(_module_of(step).startswith("tests.hard.uses") for step in steps):  # The user's own function.
            return None
        if not isinstance(error, CLEAR):
            return "is no clear error"
        code = steps[-1].tb_frame.f_code.co_code[steps[-1].tb_lasti]
        on_purpose = dis.opname[code] in ("RAISE_VARARGS", "RERAISE")
        if on_purpose and _module_of(steps[-1]).partition(".")[0] in ("fastci", "sklearn"):
            return None
        if any(_module_of(step).startswith("sklearn.utils") for step in steps):  # Its users know these.
            return None
        is_named = any(re.search(rf"\b{name}\b", str(error)) for name in names)
        return None if by_hand or is_named or isinstance(error, OSError) else "names no argument"


def _steps_of(error):
    step = error.__traceback__
    while step:
        yield step
        step = step.tb_next


def _module_of(step):
    return step.tb_frame.f_globals.get("__name__", "")


def _origin(error):
    frames = list(traceback.walk_tb(error.__traceback__))
    ours = [each for each in frames if each[0].f_globals.get("__name__", "").startswith("fastci")]
    frame, line = (ours or frames)[-1]
    return f"{frame.f_globals.get('__name__')}:{line}"
