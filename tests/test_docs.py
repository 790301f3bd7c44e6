"""The manual: its samples run, its links lead somewhere, and its lists are complete."""

import builtins
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from fastci._cli import main
from tests import public
from tests.executors import mpiexec
from tests.processes import run_python

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(page for page in DOCS.rglob("*.md") if "_build" not in page.parts)]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
# A `py` block needs a GPU. These changes let it follow its page's `python` blocks on any machine.
WITHOUT_A_CARD = {
    'device="cuda"': 'device="cpu"',
    "dtype=np.float32": "dtype=np.float64",
    "cupy.": "__import__('numpy').",
    "range(8192)": "range(2)",
    "=4096": "=2",
}


def each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page, language):
    return [code for found, code in FENCE.findall(page.read_text(encoding="utf-8")) if found == language]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page):
    """Return those that GitHub gives the headings."""
    titles = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(page):
    """Return the words of each shell command, in blocks and in the text. Optional parts are left out."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    lines += [re.sub(r" \[.*\]", "", span) for span in spans(page) if re.match(r"(fastci|python|pip) ", span)]
    parts = (part for line in lines for part in line.split("&&"))
    return [shlex.split(part.replace(".venv/bin/", ""), comments=True) for part in parts]


COMMANDS = sorted({tuple(words) for page in PAGES for words in commands(page) if words})


@each(PAGES)
def test_no_sample_escapes_in_another_fence(page):
    languages = {language for language, _ in FENCE.findall(page.read_text(encoding="utf-8"))}
    assert languages <= {"python", "py", "sh", "text"}
    assert re.findall(r"```|~~~|>>> ", prose(page)) == []
    assert [code for code in blocks(page, "py") if 'device="cuda"' not in code] == []


@each(page for page in PAGES if blocks(page, "python") or blocks(page, "py"))
def test_a_pages_examples_run(page, tmp_path):
    on_a_card = "\n".join(blocks(page, "py"))
    for old, new in WITHOUT_A_CARD.items():
        on_a_card = on_a_card.replace(old, new)
    code = "\n".join([*blocks(page, "python"), on_a_card, "print('the end')"])
    for package in ("pgmpy", "pyagrum", "matplotlib"):
        if re.search(rf"^(from|import) {package}", code.replace("fastci import plot", "matplotlib"), re.M):
            pytest.importorskip(package)
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    assert run_python("import page", cwd=tmp_path, MPLBACKEND="agg").endswith("the end")
    if page.parent.name == "tutorials":
        shown = {link for link, _ in links(page) if link.endswith(".png")}
        assert shown == {picture.name for picture in tmp_path.glob("*.png")}


@pytest.mark.parametrize("words", [words for words in COMMANDS if words[0] == "fastci"], ids=" ".join)
def test_the_command_line_takes_each_sample(words, monkeypatch):
    """The commands' own tests run them, so here only the arguments must fit."""
    command = import_module(f"fastci._cli.{words[1]}")
    signature = inspect.signature(command.run)
    monkeypatch.setattr(command, "run", lambda **options: signature.bind(**options) and 0)
    assert main([word.replace("FILE", "sheet.png") for word in words[1:]]) == 0


def test_other_commands_name_modules_and_extras_that_exist():
    """.ci/run and .ci/full run these, or the like: they install, test and measure."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    words = {word for command in COMMANDS for word in command}
    extras = {name for word in words for name in re.findall(r"\w+", "".join(re.findall(r"\[(.*)\]$", word)))}
    assert {"plot", "docs"} <= extras <= set(project["optional-dependencies"])
    assert [word for word in words if word.startswith("benchmarks.") and not find_spec(word)] == []


@pytest.mark.slow
def test_the_commands_for_clusters_run(tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    [script] = blocks(DOCS / "clusters.md", "sh")
    script = script.replace("mpiexec -n 3", shlex.join(mpiexec(3)))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output(["bash", "-ec", script], cwd=folder.parent, env=environment, text=True)
    assert printed.count("720 runs, of which 0 failed") == 2
    assert printed.count("island ") == 3


@each(PAGES)
def test_links_lead_to_files_and_headings(page):
    targets = [(page.parent / link if link else page, anchor) for link, anchor in links(page)]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path.name, anchor) for path, anchor in targets if anchor and anchor not in anchors(path)] == []


def test_the_front_page_lists_every_page_once():
    listed = re.findall(r"^- \[.+?\]\((.+?)\)", prose(DOCS / "index.md"), re.M)
    assert sorted(DOCS / link for link in [*listed, "index.md"]) == PAGES[1:]


def public_words():
    """Return each public name, member and parameter, alone and after the name that holds it."""
    words = set()
    for module in filter(public.can_import, public.module_names()):
        if "compat" in module:
            continue
        words |= set(module.split("."))
        for name, value in public.exports(module).items():
            members = public.members(value) if inspect.isclass(value) else {}
            words |= {name, f"{module.rpartition('.')[2]}.{name}", *members}
            for function in filter(callable, [value, *(getattr(value, name, None) for name in members)]):
                if not (inspect.isclass(function) and issubclass(function, Exception)):
                    words |= set(inspect.signature(function).parameters)
    return words


def test_each_name_in_the_map_of_the_book_exists():
    known = public_words()
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "fastci").rglob("*.py"))
    text = " ".join(spans(DOCS / "book.md"))
    assert [option for option in re.findall(r'"\w+"', text) if option not in source] == []
    names = set(re.findall(r"[A-Za-z][\w.]+", re.sub(r'"\w+"', "", text), re.A))
    unknown = {name for name in names - known if f'"{name}"' not in source}  # A tree's functions are text.
    assert {name for name in unknown if re.sub(r"^(net|result)\.", "", name) not in known} <= set(
        dir(builtins)
    )


def test_every_public_name_is_in_the_reference():
    pages = runpy.run_path(str(DOCS / "_sphinx" / "reference.py"))["pages"]()
    assert sorted(pages) == sorted(public.module_names())
    for module in pages:
        names = [name for name in import_module(module).__all__ if f"{module}.{name}" not in pages]
        entry = r"^   (\w+)$" if "compat" in module else r"^\.\. (?:autoclass|autofunction|py:data):: (\w+)$"
        assert set(names) <= set(re.findall(entry, pages[module], re.M)), module


@pytest.mark.slow
def test_the_site_builds_without_pgmpy_and_shows_only_what_is_public(tmp_path):
    pytest.importorskip("sphinx")
    (tmp_path / "pgmpy.py").write_text("raise ModuleNotFoundError('pgmpy')")
    arguments = ["-W", "-q", str(DOCS), "site"]
    run_python(f"from sphinx.cmd.build import main; raise SystemExit(main({arguments}))", cwd=tmp_path)
    for module in public.module_names():
        html = (tmp_path / "site" / "reference" / "modules" / f"{module}.html").read_text(encoding="utf-8")
        assert re.findall(r"fastci[\w.]*\._[a-z]\w+|set_\w+_request| at 0x|&lt;function", html) == [], module
        if "compat" not in module:
            assert [name for name in public.exports(module) if f'id="{module}.{name}"' not in html] == []
