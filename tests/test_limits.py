"""Small files that ask for much are refused, and long ones are read, all under a cap on memory and time.

The cases run in one child process. A reader that allocated first and checked later would meet the cap on
memory, and one whose time grew as the square of a file's length would meet that on processor time.
"""

import contextlib
import functools
import gzip
import io
import itertools
import json
import re
import signal
import sys
import time
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import fastci
from fastci import bayes, fuzzy
from fastci.evolution import gp, problems
from fastci.fuzzy import logic, words
from tests.bayes.files import GARDEN
from tests.evolution.test_tsplib import PLANE, listed
from tests.fuzzy.test_fcl import FCL
from tests.fuzzy.test_fis import MAMDANI
from tests.fuzzy.test_fll import FLL
from tests.processes import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces both caps")

MOST_BYTES, MOST_SECONDS = 1 << 30, 20  # For each case, beyond what the imports take.
N = 100_000

SCALE = fuzzy.Variable((0, 1), {"on": fuzzy.Triangle(0, 1, 1)})
# A case's name ends in the key of its reader. These take a file,
READERS = {
    **dict.fromkeys(["bif", "xml", "net", "xdsl", "uai"], bayes.read),
    **dict.fromkeys(["fll", "fis", "fcl"], fuzzy.read),
    "evid": functools.partial(bayes.read_evidence, net=GARDEN),
    "tsp": problems.read_tsplib,
    "tour": problems.read_tour,
    "npz": fastci.load,
}
# and these a text.
PARSERS = {
    "rule": lambda text: fuzzy.System({"a": SCALE}, {"b": SCALE}, [text]),
    "formula": fuzzy.Formula,
    "logic": lambda text: logic.evaluate(text, {"a": 1}),
    "words": functools.partial(words.meaning, SCALE),
    "tree": gp.Tree,
}


def each(pattern, count, start=0):
    """Repeat a text, with a number for each @, and the number before it for each ^."""
    return "".join(pattern.replace("@", str(k)).replace("^", str(k - 1)) for k in range(start, start + count))


def gzip_bomb():
    return gzip.compress(b" " * 10**7) * 500


def npy(shape, descr="|u1"):
    """Return the header of an array's file."""
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue()


def archive(value, parts=(), method=zipfile.ZIP_STORED):
    text, file = f'{{"version": 1, "writer": "0", "value": {value}}}'.encode(), io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as members:
        members.writestr("fastci.npy", npy((len(text),)) + text)
        with members.open("0.npy", "w") as member:
            member.writelines(parts)
    return file.getvalue()


ARRAY = '{"array": "0"}'
BIF_ROOT = "variable v@ { type discrete [2] {a, b}; } probability (v@) { table 1 0; }\n"
BIF_CHILD = "variable x {{ type discrete [2] {{a, b}}; }} probability (x | {}) {{ default 1 0; }}"
STATES = '<state id="a"/><state id="b"/>'
XDSL_ROOT = f'<cpt id="v@">{STATES}<probabilities>1 0</probabilities></cpt>'
GATE = f'<noisymax id="x">{STATES}<parents>{each("v@ ", 50)}</parents></noisymax>'
NET_ROOT = 'node v@ { states = ("a" "b"); } potential (v@) { data = (1 0); }\n'
LAUGHS = (
    '<!DOCTYPE BIF [<!ENTITY e0 "ha">' + each('<!ENTITY e@ "&e^;&e^;&e^;">', 30, 1) + "]><BIF>&e30;</BIF>"
)
OPEN_FIS = re.sub(r"Num\w+=\d+", "", MAMDANI)
FIS_RULE = "0 1, 0 2 (1) : 1\n"
FLL_RULE = "rule: if damp is dry then mist is off\n"
RENAMING = '1\n# fastci: {"variable": "heat", "name": "' + "h" * 10**6 + '"}'

# For each file, its content or what makes it, and the error.
REFUSED = {
    **{
        f"bomb.{suffix}.gz": (gzip_bomb, f"LimitError: .* limit of {limit},000,000")
        for suffix, limit in {"bif": 200, "xdsl": 200, "evid": 200, "tsp": 200, "fis": 20}.items()
    },
    "default.bif": (each(BIF_ROOT, 50) + BIF_CHILD.format(each("v@,", 50)), "LimitError: .* of 100,000,000"),
    "parents.bif": (each(BIF_ROOT, 61) + BIF_CHILD.format(each("v@,", 61)), "LimitError: .* limit of 60"),
    "states.bif": ("variable a { type discrete [1000000000000] {a}; }", "FormatError: .* number of states"),
    "gate.xdsl": (f"<smile><nodes>{each(XDSL_ROOT, 50)}{GATE}</nodes></smile>", "LimitError: .* 100,000,000"),
    "entities.xml": (LAUGHS, "FormatError: .* entity 'e0' is not expanded"),
    "deep.xml": ("<a>" * N, "LimitError: .* limit of 100 levels"),
    "attributes.xml": (
        lambda: "<!DOCTYPE a [<!ATTLIST b" + each(' c@ CDATA "d"', N) + ">]><a>" + "<b/>" * N,
        "LimitError: .* attributes above the limit of 100;",
    ),
    "table.net": (
        each(NET_ROOT, 50) + f'node x {{ states = ("a"); }} potential (x | {each("v@ ", 50)}) {{ }}',
        "LimitError: .* of 100,000,000",
    ),
    "count.uai": ("MARKOV 1e12 2 2", "FormatError: .* the file ends before"),
    "factors.uai": ("MARKOV 1 2 1e12 1 0", "FormatError: .* the file ends before"),
    "variables.uai": ("MARKOV 1000001" + " 1" * 1_000_001, "LimitError: .* variables, .* of 1,000,000"),
    "states.uai": ("MARKOV 1 1e300 0", "LimitError: .* states, .* of 10,000,000"),
    "table.uai": ("MARKOV 2 100000 100000 1 2 0 1", "LimitError: .* of 100,000,000"),
    "scope.uai": (f"MARKOV 62 {'1 ' * 62} 1 62 {each('@ ', 62)} 1 1", "LimitError: .* limit of 61"),
    "count.evid": ("1e12 0 0", "FormatError: .* the file ends before"),
    "brackets.fll": (FLL.replace("if damp", "if " + "(" * N), r"LimitError: .*line \d+: .* limit of 50"),
    "formula.fll": (FLL.replace("sin(", "(" * 10_000), r"LimitError: .*line \d+: .* limit of 50"),
    "hedges.fll": (
        FLL.replace("mist is off\n", "mist is very off and " * 10_000 + "mist is off\n"),
        r"LimitError: .*line \d+: .* limit of 50 hedges",
    ),
    "grid.fll": (FLL.replace("Centroid 200", "Centroid 1e12"), r"LimitError: .*line \d+: .* 20,000,000"),
    "renamed.fll": (
        FLL.replace("sin(heat / 10)", "heat+" * 10_000 + RENAMING),
        r"LimitError: .*line \d+: .* 100,000 characters",
    ),
    "variables.fll": (
        each("InputVariable: v@\n", 10_001),
        "LimitError: .*line 10001: .* variables .* 10,000",
    ),
    "count.fis": (MAMDANI.replace("NumRules=3", "NumRules=1e12"), "FormatError: .* the file has 3 rules"),
    "names.fis": (OPEN_FIS.replace("dry", "d" * 10**6) + FIS_RULE * 100, "LimitError: .* shorten the names"),
    **{
        f"{name}.fcl": (FCL.replace(old, new), rf"LimitError: .*line \d+: .* limit of {limit}")
        for name, old, new, limit in [
            ("brackets", "IF damp", "IF " + "(" * N, 50),
            ("connectives", "IF damp", "IF " + "damp IS dry OR damp IS dry AND " * 1000 + "damp", 50),
            ("formula", "on := 5", "on := FUNCTION " + "(" * 10_000, 50),
            ("powers", "on := 5", "on := FUNCTION " + "2 ^ " * 10_000, 50),
            ("weights", "mist IS on", "mist IS on WITH 0.5, " * 50 + "mist IS on", 50),
            (
                "copies",
                "THEN mist IS on",
                "AND damp IS dry " * 130_000 + "THEN " + ",".join(["mist IS on WITH 0.5"] * 50),
                "100,000,000",
            ),
        ]
    },
    "cities.tsp": (PLANE.replace(": 3", f": {10**12}"), "FormatError: .* has 3 cities"),
    "matrix.tsp": (listed("UPPER_ROW", "1").replace(": 4", f": {10**12}"), "FormatError: .* has 1 numbers"),
    "cities.tour": (f"DIMENSION: {10**12}\nTOUR_SECTION\n1 -1", "FormatError: .* has 1 cities"),
    "bomb.npz": (
        lambda: archive(ARRAY, [npy((201 * 10**6,)), *[bytes(10**6)] * 201], zipfile.ZIP_DEFLATED),
        "LimitError: .* limit of 200 MB; zip it again",
    ),
    "bzip2.npz": (archive(1, method=zipfile.ZIP_BZIP2), "FormatError: .* another method than deflate"),
    "header.npz": (archive(ARRAY, [npy((10**12,))]), "FormatError: .* does not fit in memory"),
    "overflow.npz": (archive(ARRAY, [npy((2**63, 3))]), "FormatError: .* damaged"),
    "hollow.npz": (archive(ARRAY, [npy((10**12, 0))]), "LimitError: .* limit of 10,000,000"),
    "no width.npz": (archive(ARRAY, [npy((10**12,), "|V0")]), "LimitError: .* limit of 10,000,000"),
    "no objects.npz": (archive(f'{{"objects": [[{10**12}, 0], []]}}'), "LimitError: .* limit of 10,000,000"),
    "deep.npz": (archive("[" * N + "]" * N), "LimitError: .* limit of 100 levels"),
    "deep.rule": ("if " + "(" * N, "LimitError: .* limit of 50"),
    "deep.formula": ("(" * 1000, "LimitError: .* limit of 50"),
    "long.formula": ("a+" * N, "LimitError: .* 100,000 characters"),
    "deep.logic": ("(" * N, "LimitError: .* limit of 50"),
    "deep.words": ("(" * N, "LimitError: .* limit of 50"),
    "hedges.words": ("not very " * N + "on", "LimitError: .* nest 30 deep"),
    "deep.tree": ("(sin " * N, "LimitError: .* limit of 100 levels"),
    "wide.tree": ("(+ " + "x " * N, "LimitError: .* limit of 16384 nodes"),
}

# Reaching these limits takes seconds, so each is lowered to 100.
COUNTED = {
    "elements.xml": ("<a>" + "<b/>" * 100, "bayes._formats.elements.MAX_ELEMENTS"),
    "variables.bif": (each(BIF_ROOT, 101), "bayes._formats.draft.MAX_VARIABLES"),
    "states.net": (each(NET_ROOT, 51), "bayes._formats.draft.MAX_STATES"),
    **{
        f"{things}.{suffix}": (text.replace(old, each(new, 100, 3) + old, 1), f"fuzzy._files.draft.{limit}")
        for things, limit, suffix, text, old, new in [
            ("rules", "MAX_RULES", "fll", FLL, "rule:", FLL_RULE),
            ("rules", "MAX_RULES", "fis", OPEN_FIS, FIS_RULE, FIS_RULE),
            ("rules", "MAX_RULES", "fcl", FCL, "RULE 3", "RULE @ : IF damp IS dry THEN mist IS on;"),
            ("terms", "MAX_TERMS", "fll", FLL, "term:", "term: t@ Ramp 0 1\n"),
            ("terms", "MAX_TERMS", "fis", OPEN_FIS, "MF1", "MF@='t':'trimf',[0 1 2]\n"),
            ("terms", "MAX_TERMS", "fcl", FCL, "TERM", "TERM t@ := TRIAN 0 1 2;"),
        ]
    },
}

MIXED = '{"object": ["evolution.Mixed", {"parts": [{"object": ["evolution.Bits", {"size": 20000000}]}]}]}'
BIF_LINK = "variable v@ { type discrete [1] {a}; } probability (v@ | v^) { default 1; }\n"
DECISION = 'decision v@ { states = ("a" "b"); } potential (v@ | v^) { }\n'
FLL_OUTPUT = "OutputVariable: v@\nterm: t Ramp 0 1\n"
# Long files below the limits.
LONG = {
    **{
        f"repeat {k}.{suffix}": (start + piece * N, "FormatError")
        for suffix, starts, pieces in [
            (
                "bif",
                ["", "network {property ", "variable ", "probability (a) { table "],
                [*'{(/"\n,', "/*", "a "],
            ),
            ("net", ["", 'net { a = "', "potential (a) { data = "], [*'{("\n ', '\\" ', "1 ", "% ", "a = "]),
            ("uai", ["", "BAYES 1 2 "], [*"\n ", "1 ", "# ", "1 #{", "c "]),
            ("fis", ["", OPEN_FIS, OPEN_FIS.partition("'trimf'")[0]], [*"'[( 1", "': "]),
            (
                "fcl",
                ["", FCL.partition("(0 ..")[0], FCL.partition("IF damp")[0]],
                [*"( .", "(*", "a,", "TERM "],
            ),
        ]
        for k, (start, piece) in enumerate(itertools.product(starts, pieces))
        if (suffix, start, piece) != ("fis", OPEN_FIS, " ")
    },
    "name.fll": (
        f"InputVariable: {'damp ' * 4 * N}\n{FLL.replace('Linear', 'Linear 0')}"
        + FLL_RULE.replace("if ", "if " + "damp is not dry or " * 30_000),
        "read",
    ),
    "packed.npz": (archive(ARRAY, [npy((10**6,)), bytes(10**6)], zipfile.ZIP_DEFLATED), "read"),
    "mixed.npz": (archive(f'{{"dict": [[{MIXED}, 1]]}}'), "read"),
    "digits.logic": ("1" * N + "x", "ValueError: .* expected a name"),
    "chain.bif": (each(BIF_ROOT, 1) + each(BIF_LINK, 20_000, 1), "read"),
    "decisions.net": (each(NET_ROOT, 1) + each(DECISION, 20_000, 1), "read"),
    "many.uai": (f"MARKOV 20000 {'2 ' * 20_000} 20000 {each('1 @ ', 20_000)} {'2 1 0 ' * 20_000}", "read"),
    "many.fis": (OPEN_FIS + FIS_RULE * 15_625, "read"),
    "outputs.fll": (FLL + each(FLL_OUTPUT, 5000), "read"),
    "many.tsp": (
        "DIMENSION: 85900\nEDGE_WEIGHT_TYPE: CEIL_2D\nNODE_COORD_SECTION\n" + each("@ 1 @\n", 85_900, 1),
        "read",
    ),
}


def outcome(name, content):
    """Return "read", or the type and the message of the error."""
    content, kind = content() if callable(content) else content, name.removesuffix(".gz").rpartition(".")[2]
    try:
        if kind in PARSERS:
            PARSERS[kind](content)
        else:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
            READERS[kind](name)
    except (Exception, KeyboardInterrupt) as error:
        return f"{type(error).__name__}: {error!s:.2000}"
    return "read"


def run_capped():
    import resource

    def cap(kind, value):
        resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))

    warnings.simplefilter("error")
    signal.signal(signal.SIGXCPU, signal.default_int_handler)
    cap(
        resource.RLIMIT_AS,
        int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MOST_BYTES,
    )
    found = {}
    for name, (content, detail) in (REFUSED | COUNTED | LONG).items():
        cap(resource.RLIMIT_CPU, int(time.process_time()) + MOST_SECONDS)
        with mock.patch(f"fastci.{detail}", 100) if name in COUNTED else contextlib.nullcontext():
            found[name] = outcome(name, content)
    print(json.dumps(found))


def test_each_case_ends_as_it_should(tmp_path):
    code = "from tests.test_limits import run_capped; run_capped()"
    outcomes = json.loads(run_python(code, cwd=tmp_path, OMP_NUM_THREADS=1))
    assert len(outcomes) == len(REFUSED) + len(COUNTED) + len(LONG)
    expected = {name: pattern for name, (_, pattern) in (REFUSED | LONG).items()}
    expected |= dict.fromkeys(COUNTED, r"LimitError: .* limit of 100\b")
    assert {name: outcomes[name] for name in expected if not re.match(expected[name], outcomes[name])} == {}


def test_a_name_of_many_words_needs_quotes():
    short, long = "a " * 19 + "b", "a " * 20 + "b"
    inputs = dict.fromkeys([short, long], SCALE)
    system = fuzzy.System(
        inputs, {"y": SCALE}, [f"if {name} is on then y is on" for name in (short, repr(long))]
    )
    assert system.explain([[0.25, 0.5]]).rules.tolist() == [[0.25, 0.5]]
    with pytest.raises(ValueError, match="expected an input"):
        fuzzy.System(inputs, {"y": SCALE}, [f"if {long} is on then y is on"])


def test_an_array_that_could_not_be_loaded_is_not_saved(tmp_path):
    fastci.save(np.empty((10**7, 0)), path := tmp_path / "hollow.npz")
    with pytest.raises(fastci.LimitError, match="store its shape"):
        fastci.save(np.empty((10**7 + 1, 0)), path)
    assert fastci.load(path).shape == (10**7, 0)
