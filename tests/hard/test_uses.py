import importlib
import sys
from pathlib import Path

import pytest

from tests import public
from tests.processes import run_python

PARTS = sorted(path.stem for path in Path(__file__).with_name("uses").glob("*.py"))


def uses_of(part):
    try:
        return importlib.import_module(f"tests.hard.uses.{part}")
    except ModuleNotFoundError as error:
        if error.name not in public.NEEDS.values():
            raise
        pytest.skip(f"needs {error.name}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and Linux's limits")
@pytest.mark.parametrize("options", [[], pytest.param(["--all"], marks=pytest.mark.slow)], ids=["few", "all"])
@pytest.mark.parametrize("part", PARTS)
def test_spoiled_uses_give_an_answer_or_a_clear_error(part, options):
    uses_of(part)
    code = f"import runpy, sys; sys.argv[1:] = {[part, *options]}; runpy.run_module('tests.hard')"
    assert run_python(code, timeout=3600).endswith(" 0 faults of 0 kinds")


def test_every_public_module_has_uses():
    entries = [public.listed(entry) for part in PARTS for entry in uses_of(part).MODULES]
    covered = {(module, name) for module, names in entries for name in names}
    wanted = {(module, name) for module in public.module_names() for name in public.exports(module)}
    assert sorted(wanted - covered) == []
