"""Workloads of the evolutionary and swarm methods: those of each module here."""

import importlib
import pkgutil

WORKLOADS = tuple(
    workload
    for module in pkgutil.iter_modules(__path__)
    for workload in importlib.import_module(f"{__name__}.{module.name}").WORKLOADS
)
