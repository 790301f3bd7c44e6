"""Fuzzing every parser.

`targets` says, for each parser, what to start from and what must hold for any input. `test_quick.py` gives
each a seeded run. `python -m tests.fuzz [TARGET ...] --seconds 600` gives each a long one under atheris,
guided by coverage; it needs the `fuzz` extra.
"""
