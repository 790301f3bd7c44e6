"""What is public: the names in each module's `__all__`, and their members that have no underscore."""

import contextlib
import importlib
import importlib.util
import inspect
import pkgutil
import re

import fastci

NEEDS = {"fastci.compat.pgmpy": "pgmpy", "fastci.plot": "matplotlib"}
PROTOCOLS = "__call__", "__getitem__", "__iter__", "__len__", "__and__", "__or__", "__invert__"
PROTOCOLS += "__add__", "__sub__", "__mul__", "__truediv__", "__neg__"
RESULTS = {
    "neural": "Annealing Descent Fit Logistic Polynomial PowerLaw Recall Relaxation Run Tours Training",
    "evolution": "Coevolution ColonyResult History Instance Match Motion Problem Result Results Standings",
    "fuzzy": "Combined Explanation Simulation",
    "bayes": "Assignment CausalGraph Estimates Posteriors Significance Skeleton Solution",
    "hybrid": "EvolvedNetwork EvolvedSystem",
    "_core": "RowKernel",
}


def module_names(package=fastci):
    """Return the public modules' names, importing none that needs an optional package."""
    names = [package.__name__]
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if "._" not in module.name:
            inside = module.ispkg and module.name not in NEEDS
            names += module_names(importlib.import_module(module.name)) if inside else [module.name]
    return names


def can_import(module):
    return module not in NEEDS or importlib.util.find_spec(NEEDS[module]) is not None


def exports(module_name):
    module = importlib.import_module(module_name)
    found = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in found.items() if not inspect.ismodule(value)}


def listed(entry):
    """Return the module of "module" or "module:Name,Name", and all its exports or those named."""
    module, _, names = entry.partition(":")
    found = exports(module)
    return module, {name: found[name] for name in names.split(",")} if names else found


def is_ours(kind):
    return kind.__module__.partition(".")[0] == "fastci"


def members(kind):
    """Return a class's public methods and properties, without those that other packages give it."""
    found = {}
    for owner in reversed(kind.__mro__):
        for name, value in vars(owner).items():
            if not is_ours(owner) or value is None:
                found.pop(name, None)
            elif (name[0] != "_" or name in PROTOCOLS) and not re.fullmatch(r"set_\w+_request", name):
                found[name] = value
    return found


def is_method(member):
    return inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)


def is_made_by_users(kind):
    """Only fastci's calls make results, and a constructor from another package is that package's."""
    owner = next(each for each in kind.__mro__ if {"__init__", "__new__"} & vars(each).keys())
    family = kind.__module__.partition(".")[2].partition(".")[0]
    return is_ours(owner) and kind.__name__ not in RESULTS.get(family, "").split()


def attributes_of(value):
    """Return the public attributes and properties that can be read now: an unfitted model lacks some."""
    own = [name for name in getattr(value, "__dict__", ()) if name[0] != "_"]
    shared = [name for name, member in members(type(value)).items() if not is_method(member)]
    found = {}
    for name in sorted({*own, *shared}):
        with contextlib.suppress(AttributeError, ValueError):
            found[name] = getattr(value, name)
    return found
