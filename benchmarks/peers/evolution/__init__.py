"""The evolutionary and swarm methods beside their peers: the rows of each module here."""

import importlib
import pkgutil

ROWS = tuple(
    row
    for module in pkgutil.iter_modules(__path__)
    for row in importlib.import_module(f"{__name__}.{module.name}").ROWS
)
