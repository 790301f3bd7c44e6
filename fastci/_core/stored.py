"""Values as JSON and arrays, and back, with no code in between.

What can be stored: None, booleans, numbers, strings, lists, tuples, mappings (which come back as dicts),
NumPy's arrays, scalars and generators, and instances of the classes that are marked `storable`.

    @storable("fuzzy.Triangle")
    @dataclass(frozen=True)
    class Triangle: ...

A dataclass is stored as its constructor's arguments. Another class defines `_stored(self)`, which returns a
dict of storable values by name. That dict comes back as the keywords of the classmethod `_restored` if there
is one, and else of the constructor. They come from a file, so they need the checks that users' arguments get.

Names and keywords are part of the format: add keywords with defaults, and never rename or remove one.
"""

import base64
import dataclasses
import importlib
import io
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Array

C = TypeVar("C", bound=type)

MAX_DEPTH = 100
MAX_FIELDS_TEXT = 9000  # NumPy writes any header, but reads none above 10,000 bytes.
MAX_HOLLOW = 10_000_000  # The length of an array of no bytes, for which a file pays nothing.
# What `decode` raises, itself or from a constructor, for JSON that `encode` did not make.
FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, EOFError)

_CLASSES: dict[str, Any] = {}
_NAMES: dict[type, str] = {}
_ENGINES = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"


def storable(name: str) -> Callable[[C], C]:
    """Mark a class, but not its subclasses, as storable.

    `name` starts with a family and one of its exports, whose import defines the class: "neural.SOM",
    "evolution.selection.Tournament", or for a class that is not exported, "evolution.minimize.Result".
    """

    def mark(kind: C) -> C:
        _CLASSES[name], _NAMES[kind] = kind, name
        return kind

    return mark


def _class_named(name: str) -> Any:
    if name not in _CLASSES:
        owner: Any = importlib.import_module("fastci")
        for part in name.split(".")[:2]:
            owner = getattr(owner, part) if part in getattr(owner, "__all__", ()) else None
    if name not in _CLASSES:
        raise ValueError(f"this version of fastci has no class {name!r:.100}")
    return _CLASSES[name]


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"values are nested deeper than the limit of {MAX_DEPTH} levels; flatten them")


def _check_hollow(array: Array) -> Array:
    if not array.nbytes and (length := math.prod(filter(None, array.shape))) > MAX_HOLLOW:
        raise LimitError(
            f"an array with no data has {length:,} places, above the limit of {MAX_HOLLOW:,}; store its shape"
        )
    return array


def encode(value: Any, keep: Callable[[Array], str], place: str = "the value", depth: int = 0) -> Any:
    """Return what `json` can write. `keep` takes each array, and returns the text that stands for it."""
    _check_depth(depth)

    def part(item: Any, where: str = place) -> Any:
        return encode(item, keep, where, depth + 1)

    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return [part(item) for item in value]
    if kind is tuple:
        return {"tuple": [part(item) for item in value]}
    if kind in _NAMES:
        state = value._stored() if hasattr(kind, "_stored") else _arguments(value)
        fields = {name: part(item, f"{name} of {kind.__name__}") for name, item in state.items()}
        return {"object": [_NAMES[kind], fields]}
    if isinstance(value, Mapping):
        return {"dict": [[part(key), part(item)] for key, item in value.items()]}
    if kind in (np.ndarray, np.memmap) and _check_hollow(value).dtype == object:
        return {"objects": [list(value.shape), [part(item) for item in value.flat]]}
    if (kind in (np.ndarray, np.memmap) or isinstance(value, np.generic)) and not value.dtype.hasobject:
        if value.dtype.names and (size := len(str(value.dtype.descr).encode())) > MAX_FIELDS_TEXT:
            raise LimitError(
                f"{place} has too many fields: their names and types take {size:,} bytes, above the limit of "
                f"{MAX_FIELDS_TEXT:,}; use a dict of columns"
            )
        return {"scalar" if isinstance(value, np.generic) else "array": keep(np.asarray(value))}
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _ENGINES:
        return {"generator": part(value.bit_generator.state)}
    if kind is np.random.RandomState and (state := value.get_state(False))["bit_generator"] in _ENGINES:
        return {"random_state": part(state)}
    reason = "code is never stored" if callable(value) else "only plain values and fastci's own classes can"
    raise TypeError(f"{place} is a {kind.__name__}, which cannot be stored: {reason}")


def _arguments(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}


def decode(tree: Any, fetch: Callable[[str], Array], depth: int = 0) -> Any:
    """Undo `encode`; `fetch` undoes `keep`. Raises one of `FAULTS` if it cannot."""
    _check_depth(depth)

    def part(item: Any) -> Any:
        return decode(item, fetch, depth + 1)

    if isinstance(tree, list):
        return [part(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, body),) = tree.items()
    match tag:
        case "float":
            return float(body)
        case "tuple":
            return tuple(map(part, body))
        case "dict":
            return {part(key): part(item) for key, item in body}
        case "array":
            return fetch(body)
        case "scalar":
            return fetch(body)[()]
        case "objects":
            return _check_hollow(np.fromiter(map(part, body[1]), object).reshape(body[0]))
        case "generator":
            return np.random.Generator(_engine(part(body)))
        case "random_state":
            generator = np.random.RandomState(_engine(state := part(body)))
            generator.set_state(state)
            return generator
        case "object":
            kind = _class_named(body[0])
            return getattr(kind, "_restored", kind)(**{name: part(item) for name, item in body[1].items()})
    raise ValueError(f"{tag!r:.100} is no kind of stored value")


def _engine(state: dict[str, Any]) -> Any:
    # NumPy indexes by these two positions, and does not check them.
    positions_fit = 0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    if state["bit_generator"] not in _ENGINES or not positions_fit:
        raise ValueError("the state of a random generator is not one that NumPy makes")
    engine = getattr(np.random, state["bit_generator"])(0)
    engine.state = state
    return engine


def to_json(value: Any, place: str = "the value") -> str:
    """Return a value as one text, with its arrays inside. Equal values of equal types give equal texts."""

    def keep(array: Array) -> str:
        np.save(buffer := io.BytesIO(), np.asarray(array, order="C"), allow_pickle=False)
        return base64.b64encode(buffer.getbuffer()).decode()

    return json.dumps(encode(value, keep, place), separators=(",", ":"))


def from_json(text: str) -> Any:
    """Undo `to_json`. Raises one of `FAULTS` if it cannot."""
    return decode(parse(text), lambda data: read_array(io.BytesIO(base64.b64decode(data))))


def parse(text: str | bytes) -> Any:
    """Return the tree in a JSON text."""
    try:
        return json.loads(text)
    except RecursionError:
        _check_depth(MAX_DEPTH + 1)


def read_array(file: Any) -> Array:
    """Return the array in an open `.npy` file."""
    try:
        with np.errstate(all="ignore"):  # A shape may overflow, and then fits no data.
            return _check_hollow(np.lib.format.read_array(file, allow_pickle=False))
    except MemoryError as error:  # NumPy allocates what the header asks for, before it reads.
        raise ValueError(f"an array does not fit in memory: {error}") from None
