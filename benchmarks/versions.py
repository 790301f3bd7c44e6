"""Versions of asv's benchmarks. Its own hash only a benchmark's function, and so miss a changed workload."""

import hashlib
import re
from pathlib import Path

_IMPORT = re.compile(r"^from benchmarks\.(\w+\.\w+) import", re.MULTILINE)


def version_of(*modules):
    """Hash modules under `benchmarks`, such as "neural.mlp", and those that they import from its folders."""
    sources, waiting = {}, set(modules)
    while waiting:
        module = waiting.pop()
        sources[module] = Path(__file__).parent.joinpath(f"{module.replace('.', '/')}.py").read_text("utf-8")
        waiting |= set(_IMPORT.findall(sources[module])) - sources.keys()
    return hashlib.sha256(ascii(sorted(sources.items())).encode()).hexdigest()
