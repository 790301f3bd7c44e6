"""The public API against its record, `api.txt`. `python -m tests.test_api` adds what is new to the record."""

import ast
import dataclasses
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path

import pytest

from fastci._cli import make_parser
from tests import public
from tests.samples import samples

RECORD = Path(__file__).with_name("api.txt")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Text(str):
    __repr__ = str.__str__


def default_of(value):
    if value is inspect.Parameter.empty or isinstance(value, None | int | float | str):
        return value
    if type(value) is tuple:
        return tuple(map(default_of, value))
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):  # Its class may gain fields.
        changed = {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init
        }
        fields = {field.name: field.default for field in dataclasses.fields(value)}
        listed = (f"{name}={default_of(each)!r}" for name, each in changed.items() if each != fields[name])
        return Text(f"{type(value).__name__}({', '.join(listed)})")
    return Text(getattr(value, "__name__", f"{type(value).__name__}(...)"))


def signature_of(function):
    parameters = [
        each.replace(annotation=each.empty, default=default_of(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def _members(name, kind):
    for key, member in public.members(kind).items():
        yield f"{name}.{key}", signature_of(getattr(kind, key)) if public.is_method(member) else ""
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if field.name[0] != "_":
            yield f"{name}.{field.name}", ""


def _instances(value, seen):
    """Yield fastci's objects among the samples and their attributes, with the names of those."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if public.is_ours(type(value)):
        attributes = public.attributes_of(value)
        yield type(value), attributes
        yield from _instances(attributes, seen)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _instances(item, seen)


def current():
    """Return each public name with its signature, which is empty for what is not called."""
    api, names = {}, {}
    for module in filter(public.can_import, public.module_names()):
        api[module] = ""
        for name, value in public.exports(module).items():
            name, is_class = f"{module}.{name}", inspect.isclass(value)
            is_called = public.is_made_by_users(value) if is_class else callable(value)
            api[name] = signature_of(value) if is_called else ""
            if is_class and names.setdefault(value, name) == name:
                api.update(_members(name, value))
    for kind, attributes in _instances(samples(), {}):
        if kind in names:
            api = {f"{names[kind]}.{key}": "" for key in attributes} | api
    (commands,) = make_parser()._subparsers._group_actions
    for command, parser in commands.choices.items():
        for action in parser._actions:
            api.update({f"fastci {command} {flag}": "" for flag in action.option_strings or [action.metavar]})
    return api


def recorded():
    lines = (line.partition("(") for line in RECORD.read_text(encoding="utf-8").splitlines())
    missing = tuple(module for module in public.NEEDS if not public.can_import(module))
    return {name: bracket + rest for name, bracket, rest in lines if not name.startswith(missing)}


def _parameters(signature):
    """Return the names that go by place, the defaults by name, those that go by keyword, and the stars."""
    args = ast.parse(f"def f{signature}: pass").body[0].args
    placed = [each.arg for each in args.posonlyargs + args.args]
    defaults = [None] * (len(placed) - len(args.defaults)) + args.defaults + args.kw_defaults
    names = placed + [each.arg for each in args.kwonlyargs]
    stars = {star for star, present in (("*", args.vararg), ("**", args.kwarg)) if present}
    texts = {name: default and ast.unparse(default) for name, default in zip(names, defaults)}
    return placed, texts, set(names[len(args.posonlyargs) :]), stars


def serves(new, old):
    """Return whether each call that fits the old signature means the same in the new one."""
    if not (old and new):
        return not old
    (placed, defaults, keywords, stars), now = _parameters(old), _parameters(new)
    keeps_places = now[0] == placed if "*" in stars else now[0][: len(placed)] == placed
    keeps_defaults = all(now[1].get(name) == text for name, text in defaults.items() if text)
    adds_options = all(text for name, text in now[1].items() if name not in defaults)
    return keeps_places and keeps_defaults and adds_options and keywords <= now[2] and stars <= now[3]


def breaks(api):
    return [name + old for name, old in recorded().items() if name not in api or not serves(api[name], old)]


@pytest.fixture(scope="module")
def api():
    return current()


def test_nothing_released_is_broken(api):
    assert breaks(api) == []


def test_all_that_is_public_is_recorded(api):
    assert dict(api.items() - recorded().items()) == {}


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        ("(a, b=1, *, c=2)", True),
        ("(a=0, b=1, c=2, d=3, *, e=4)", True),
        ("", False),
        ("(x, b=1, *, c=2)", False),
        ("(a, /, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(a, b=2, *, c=2)", False),
        ("(a, b=1, *, c)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=2, d)", False),
    ],
)
def test_what_counts_as_a_break(new, is_compatible):
    assert serves(new, "(a, b=1, *, c=2)") == is_compatible


if __name__ == "__main__":
    if not all(map(public.can_import, public.NEEDS)):
        sys.exit("The record needs the `dev` extra.")
    if broken := breaks(now := current()):
        sys.exit("\n".join(["These would break:", *broken]))
    RECORD.write_text("".join(f"{name}{now[name]}\n" for name in sorted(now)), encoding="utf-8")
