"""Remembering the signatures of built-in operations. Numba tries dozens of templates for each `+`."""

from typing import Any

from numba.core import types

_signatures: dict[Any, Any] = {}


class Typing:
    """Stands in for Numba's typing context."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if keywords or type(function) is not types.Function:
            return self._context.resolve_function_type(function, args, keywords)
        if (signature := _signatures.get(key := (function, *args))) is None:
            signature = self._context.resolve_function_type(function, args, keywords)
            # An `overload` has code of its own, which depends on the caller's options.
            if signature is not None and function.get_impl_key(signature) == function.typing_key:
                _signatures[key] = signature
        return signature
