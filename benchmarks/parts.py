"""Packages whose modules each bring some workloads or rows."""

import importlib
import pkgutil


def gathered(package, name):
    """Return the items of the tuple `name` in each module of a package."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return tuple(
        item for each in modules for item in getattr(importlib.import_module(f"{package}.{each.name}"), name)
    )
