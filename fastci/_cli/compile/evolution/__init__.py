"""Evolution: each module here exercises one group of methods."""

import importlib
import pkgutil


def exercise() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}").exercise()
