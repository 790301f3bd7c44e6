"""The manual: `sphinx-build -W docs docs/_build`. It needs no network, and runs no kernel."""

import sys
from contextlib import ExitStack
from pathlib import Path

from sphinx.ext.autodoc.mock import mock

import fastci

# The extensions, and the clone, whose `tests.public` says what is public.
sys.path[:0] = str(Path(__file__).parent / "_sphinx"), str(Path(__file__).parents[1])
# For the whole build: `autodoc_mock_imports` ends before a lazy export is looked up.
_mocks = ExitStack()
_mocks.enter_context(mock(["pgmpy"]))

project = "fastci"
release = fastci.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "contents",
    "reference",
    "tidy",
]
exclude_patterns = ["_build"]

myst_heading_anchors = 4
smartquotes_action = "D"  # Dashes alone: option strings keep their straight quotes.

default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # The docstrings give the types in words.
autosummary_generate = False
napoleon_google_docstring = False
# Types are prose, so Sphinx must not look their words up as names.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_attr_annotations = False
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"fastci {release}"
html_copy_source = False
html_show_copyright = False
