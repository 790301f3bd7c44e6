"""scikit-fuzzy's own tests, read from the installed package, with the imports changed."""

import re
from pathlib import Path

import pytest

from tests.processes import run_python


def test_scikit_fuzzys_own_tests(tmp_path):
    package = Path(pytest.importorskip("skfuzzy").__file__).parent
    for path in package.glob("*/tests/test_*.py"):
        text = path.read_text("utf-8").replace("skfuzzy.image.__path__[0]", "PICTURES")
        text = re.sub(r"\bskfuzzy\b", "fastci.compat.skfuzzy", text)
        (tmp_path / path.name).write_text(f"{text}\nPICTURES = {str(package / 'image')!r}\n", "utf-8")
    report = run_python(
        """
        import sys, pytest
        status = pytest.main(["-q", "--tb=short", "-p", "no:cacheprovider"])
        sys.exit(status or "skfuzzy" in sys.modules)
        """,
        cwd=tmp_path,
        MPLBACKEND="agg",
        PYTEST_ADDOPTS="",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1,
    )
    assert int(re.search(r"(\d+) passed", report)[1]) >= 104, report
