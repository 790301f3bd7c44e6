"""Running code in a new interpreter."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastci


def start_python(code, *, cwd=None, prefix=(), **environment):
    """Start a process that imports this fastci, or a copy in `cwd`. A variable set to None is removed."""
    root = Path(fastci.__file__).parents[1]
    variables = {**os.environ, "PYTHONPATH": root, "PYTHONIOENCODING": "utf-8", **environment}
    return subprocess.Popen(
        [*prefix, sys.executable, "-c", textwrap.dedent(code)],
        cwd=cwd,
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def output_of(process, timeout=900):
    """Wait for a process to succeed, and return what it printed."""
    try:
        output, errors = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, output + errors
    return output.strip()


def run_python(code, timeout=900, **options):
    return output_of(start_python(code, **options), timeout)


def without_privilege():
    """Return the `prefix` for a process that permissions bind. Root is not bound until it says so."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX permissions")
    prefix = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    if prefix and not shutil.which("setpriv"):
        pytest.skip("root cannot give up its right to write")
    return prefix


def make_read_only(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
