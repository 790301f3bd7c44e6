"""Mends what autodoc would show wrongly."""

import inspect
import re
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.napoleon import NumpyDocstring

from tests import public


def tidy_signature(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, signature: str | None, returns: str | None
) -> tuple[str | None, str | None]:
    """Hide constructors that are not public, and write NumPy's types as one would type them."""
    if signature and kind == "class" and not public.is_made_by_users(value):
        return "", None
    if signature:
        private = kind == "class" and re.search(r"[( ]_\w", signature)
        signature = "()" if private else re.sub(r"<class 'numpy\.(\w+)'>", r"np.\1", signature)
    return signature, returns


def read_property(app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """Read a property's docstring as a method's. Napoleon takes all before a first colon for its type."""
    if kind == "property":
        lines[:] = [*NumpyDocstring(inspect.getdoc(value) or "", app.config, what="method").lines(), ""]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-signature", tidy_signature)
    app.connect("autodoc-process-docstring", read_property, priority=600)  # After Napoleon.
    return {"parallel_read_safe": True}
