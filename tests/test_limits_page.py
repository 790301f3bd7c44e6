"""docs/limits.md is in step with the code. After each value, a comment names its module and constants."""

import ast
import importlib
import re
from pathlib import Path

import fastci

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
CELLS = re.findall(r"\| ([^|]*) <!-- (\S+) (.*?) -->", PAGE)


def test_the_page_has_the_values_of_the_code():
    assert len(CELLS) == PAGE.count("<!--")
    for text, module, names in CELLS:
        known = dict(vars(importlib.import_module(f"fastci.{module}")))
        values = [f"{eval(name, known):,}" for name in names.split()]
        assert re.findall(r"\d[\d,]*", text) == values, f"{names} of {module}"


def test_each_constant_in_the_message_of_a_limit_is_on_the_page():
    stated = {
        (name, value)
        for _, module, names in CELLS
        for name in re.findall(r"\w+", names)
        if isinstance(value := vars(importlib.import_module(f"fastci.{module}")).get(name), int)
    }
    root, missing = Path(fastci.__file__).parent, []
    for path in root.rglob("*.py"):
        if "LimitError(" in (source := path.read_text(encoding="utf-8")):
            module = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
            known = vars(importlib.import_module(module))
            for call in ast.walk(ast.parse(source)):
                if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "LimitError":
                    names = [node.id for node in ast.walk(call) if isinstance(node, ast.Name)]
                    constants = [(name, known[name]) for name in names if isinstance(known.get(name), int)]
                    missing += [(module, *each) for each in constants if each not in stated]
    assert missing == []
