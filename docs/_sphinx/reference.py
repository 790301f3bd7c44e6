"""Writes a page for each public module, from its `__all__`, into `reference/modules`."""

import inspect
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

from tests import public

FOLDER = "reference/modules"


def is_drop_in(module: str) -> bool:
    """Its peer's manual describes such a module, so a table is enough."""
    return module.startswith("fastci.compat")


def is_instance(value: object) -> bool:
    """Whether this is a ready-made object, such as a built-in problem, which its class describes."""
    return not inspect.isclass(value) and value.__doc__ is type(value).__doc__


def methods(cls: type) -> Iterator[str]:
    """Yield the documented methods and properties that fastci wrote, inherited or not."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        member = getattr(member, "__func__", member)
        ours = inspect.isfunction(member) and member.__module__.startswith("fastci.")
        # A method's docstring may be its base's. Python's own for a call says nothing.
        documented = ours and inspect.getdoc(member) not in (None, type.__call__.__doc__)
        if documented and (name == "__call__" or name[0] != "_"):
            yield name


def directive(name: str, argument: str = "", body: Iterable[str] = (), **options: str) -> str:
    lines = [*(f":{key.replace('_', '-')}: {value}" for key, value in options.items()), "", *body]
    return f".. {name}:: {argument}\n" + "".join(f"   {line}\n" for line in lines)


def entry(name: str, value: object) -> str:
    if is_instance(value):
        return directive("py:data", name, type=type(value).__name__, no_contents_entry="")
    if inspect.isclass(value):
        members = ", ".join(methods(value))
        return directive("autoclass", name, **({"members": members} if members else {}))
    return directive("autofunction", name)


def listing(modules: dict[str, str]) -> Iterator[str]:
    """Yield a table of modules, and their entries in the menu. The keys are their names on this page."""
    yield directive("autosummary", body=modules)
    yield directive("toctree", body=[f"{key} </{FOLDER}/{name}>" for key, name in modules.items()], hidden="")


def sections(module: str, modules: list[str]) -> Iterator[str]:
    yield f"{module}\n{'=' * len(module)}\n"
    yield directive("automodule", module)
    if is_drop_in(module):
        yield ":doc:`/drop-ins` says what differs from the peer, whose own manual describes the parameters.\n"
    values = {} if is_drop_in(module) else public.exports(module)
    instances = [name for name, value in values.items() if is_instance(value)]
    names = [name for name in import_module(module).__all__ if f"{module}.{name}" not in modules]
    if described := [name for name in names if name not in instances]:
        yield directive("autosummary", body=described, signatures="none")
    children = {name.rpartition(".")[2]: name for name in modules if name.rpartition(".")[0] == module}
    if children and module != "fastci":
        yield directive("rubric", "Modules")
        yield from listing(children)
    for name in sorted(values, key=instances.__contains__):
        yield entry(name, values[name])


def pages() -> dict[str, str]:
    modules = sorted(public.module_names())
    return {module: "\n".join(sections(module, modules)) for module in modules}


def write_pages(app: Any) -> None:
    folder = app.srcdir / FOLDER
    folder.mkdir(exist_ok=True)
    texts = {folder / f"{module}.rst": text for module, text in pages().items()}
    for stale in set(folder.iterdir()) - set(texts):
        stale.unlink()
    for path, text in texts.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:  # Or Sphinx would read it again.
            path.write_text(text, encoding="utf-8")


def list_packages(app: Any, page: str, source: list[str]) -> None:
    if page == "reference/index":
        packages = {name: name for name in sorted(public.module_names()) if name.count(".") < 2}
        source[0] += "\n```{eval-rst}\n" + "\n".join(listing(packages)) + "```\n"


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_packages)
    return {"parallel_read_safe": True}
