"""Fuzzy systems' files, and the texts of rules, formulas and expressions."""

import functools
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from fastci.fuzzy import Formula, System, Triangle, Variable, logic, read, sets, words, write
from fastci.fuzzy._files import fcl_names, fis_names, fll, formulas, fuzzylite
from fastci.fuzzy._files.spelling import Speller
from fastci.fuzzy._kernels.arithmetic import ARITIES
from fastci.fuzzy._rules import Parser, quoted, words_of
from fastci.fuzzy._sets import formulas as propositions
from tests.fuzz.target import Target, from_file, from_text, written
from tests.fuzzy.test_fcl import FCL
from tests.fuzzy.test_fis import MAMDANI, SUGENO
from tests.fuzzy.test_fll import FLL
from tests.fuzzy.test_write import CASES
from tests.fuzzy.test_write import TARGETS as FORMATS

_MODULES = ("fastci.fuzzy._files", "fastci.fuzzy._rules", "fastci.fuzzy._formula", "fastci.fuzzy._rulebase")
_HEDGES = "not very somewhat extremely seldom more or less power( power(2) and "
_RULE_WORDS = _HEDGES + "if then is with any "
_NOTE = '{} fastci: {{"variable": "vent", "name": "a b", "terms": {{"open": "o"}}, "resolution": 9}}\n'
_NOTE_WORDS = 'fastci "dialect" "clip" "default" "sampling" null true NaN '
_FUZZYLITE_WORDS = " ".join([*fuzzylite.KINDS, *ARITIES, "x "])
_SHARES = np.random.default_rng(0).uniform(0, 1, (4, 1))  # Of the inputs' ranges.


def _check_system(suffix, data, dialect, folder):
    if (system := from_file(read, folder / f"system{suffix}", data, dialect=dialect)) is None:
        return False
    other, other_dialect = list(FORMATS.values())[zlib.crc32(data) % len(FORMATS)]
    is_written = written(write, system, path := folder / f"copy{other}", dialect=other_dialect)
    copy = read(path) if is_written else system
    assert _outline(copy) == _outline(system), "the copy has other names or ranges"
    # Beyond 1e99 a written shoulder ends.
    low, high = np.clip([variable.range for variable in system.inputs.values()], -1e90, 1e90).T
    answers = system.evaluate(rows := low + _SHARES * (high - low))
    assert answers.shape == (len(rows), len(system.outputs))
    for ours, theirs, output in zip(copy.evaluate(rows).T, answers.T, system.outputs.values()):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-5 * np.ptp(output.range))
    return True


def _outline(system):
    return [
        [(name, v.range, list(v.terms)) for name, v in side.items()]
        for side in (system.inputs, system.outputs)
    ]


def _system(suffix, dialects, texts, tokens):
    def seeds():
        yield from texts
        with tempfile.TemporaryDirectory() as folder:
            for able, system in CASES.values():
                for dialect in [FORMATS[letter][1] for letter in able if FORMATS[letter][0] == suffix][-1:]:
                    write(system, path := Path(folder, f"system{suffix}"), dialect=dialect)
                    yield None, path.read_bytes()

    check, tokens = functools.partial(_check_system, suffix), _NOTE_WORDS + _FUZZYLITE_WORDS + tokens
    return Target(check, seeds, tokens, _MODULES, (None, *dialects), (f"*{suffix}",))


_NAMES = ["low", "very", "very high", "any", "it's", "a and b", "(", "1"]
_SCALE = Variable((0, 9), {name: Triangle(k - 1, k, k + 2) for k, name in enumerate(_NAMES)})
_INPUTS, _OUTPUTS = dict.fromkeys(["a", "air speed", "not"], _SCALE), dict.fromkeys(["y", "then"], _SCALE)
_RULES = [
    "if a is low and a is 1 then y is low",
    "if (a is very 'very high' or a is ANY) and a is 1 then y is low",
    "IF air speed is very high or not (a is not very low and 'not' is any) THEN y is 'it''s' WITH 0.5",
    'if y is more or less "(" and power(1.5) (a is very) then seldom (very "then" is not low), y is a and b',
]


def _check_rule(data, *_):
    parser = Parser(_INPUTS, _OUTPUTS, chained=True)
    if (rule := from_text(parser.parse, data)) is None:
        return False
    text = data.decode()
    assert parser.parse(text) == rule, "what the parser remembers changes a rule"
    names = {name: quoted(name) for name in _INPUTS | _OUTPUTS}
    terms = {name: {term: quoted(term) for term in _NAMES} for name in names}
    speller = Speller(names, terms, taken={None: words_of(names)} | dict.fromkeys(names, words_of(_NAMES)))
    assert parser.parse(speller.rule(rule)) == rule, "spelling changes a rule"
    if system := from_text(lambda text: System(_INPUTS, _OUTPUTS, [text], resolution=9), data):
        strengths = system.explain(9 * _SHARES.repeat(3, axis=1)).rules
        assert ((strengths >= 0) & (strengths <= 1)).all()
    return True


def _check_formula(data, parse, _):
    if (formula := from_text(parse, data)) is None:
        return False
    if copy := from_text(lambda _: Formula(formulas.for_fuzzylite(formula, formulas.in_quotes)), data):
        assert repr(vars(copy)["_steps"]) == repr(vars(formula)["_steps"])
    if set(formula.names) <= {"x"}:
        degrees = formula([-2, 0, 0.5, 1e300])
        assert ((degrees >= 0) & (degrees <= 1)).all()
    return True


def _check_proposition(data):
    if (formula := from_text(propositions.Formula, data)) is None:
        return False
    values = dict.fromkeys(formula.names, _SHARES.ravel())
    truth = logic.evaluate(data.decode(), values)
    assert np.all((truth >= 0) & (truth <= 1))
    bracketed = formula.fold(
        lambda leaf: leaf if isinstance(leaf, str) else np.format_float_positional(leaf, trim="0"),
        lambda sign, *parts: f"({parts[0] if parts[1:] else ''} {sign} {parts[-1]})",
    )
    if from_text(propositions.Formula, bracketed.encode()):  # It may nest too deeply.
        assert_array_equal(logic.evaluate(bracketed, values), truth)
    return True


def _check_set(parse, data):
    if (term := from_text(parse, data)) is None:
        return False
    degrees = term(9 * _SHARES)
    assert ((degrees >= 0) & (degrees <= 1)).all()
    return True


_EXPRESSIONS = {
    _check_proposition: ["a -> not b", "(a * b) + 0.5 <-> ~c | true and ¬(a → b → .25)"],
    functools.partial(_check_set, functools.partial(words.meaning, _SCALE)): [
        "very low or about 8",
        "not (between 2 and 4.5 and more or less very high) or power(3) 'it''s'",
        "exactly 3 and any",
    ],
    functools.partial(_check_set, functools.partial(sets.hedge, Triangle(0, 4, 9))): [
        "not more or less",
        "extremely power(0.3) seldom very",
    ],
}
_FORMULAS = ["1 - abs(x) / 4", "-x^2 % .5e1 + sin(x * (2 - y))", "exp(-(x - 1)) * log(3)"]

TARGETS = {
    "fll": _system(
        ".fll",
        [],
        [(None, _NOTE.format("#") + FLL)],
        _RULE_WORDS
        + "none false Automatic Tsukamoto TakagiSugeno enabled lock-range lock-previous accumulation >= "
        + " ".join([*fll._T_NORMS, *fll._AGGREGATIONS, *fll._DEFUZZIFIERS, *fll._ACTIVATIONS]),
    ),
    "fis": _system(
        ".fis",
        ["matlab", "octave", "fuzzylite"],
        [
            (d, text)
            for d in ("matlab", "octave", "fuzzylite")
            for text in (_NOTE.format("%") + MAMDANI, SUGENO)
        ],
        "mamdani sugeno tsukamoto hybrid Enabled Default LockRange LockPrevious function 1.05 2.2 -1.3 "
        + " ".join([*fis_names.TERMS, *fis_names.T_NORMS, *fis_names.AGGREGATIONS])
        + " centroid bisector mom som lom wtaver wtsum centroid_integral",
    ),
    "fcl": _system(
        ".fcl",
        ["jfuzzylogic", "fuzzylite"],
        [
            (None, _NOTE.format("//") + FCL),
            (None, FCL.replace("on := 5", "on := FUNCTION (LN(heat) ^ 2 - 3 * damp)")),
            (
                "fuzzylite",
                re.sub(
                    "GAUSS|SIGM", "Sigmoid", re.sub("TRAPE|TRIAN", "Triangle", FCL.replace("30 60", "60"))
                ),
            ),
        ],
        _RULE_WORDS
        + "(* *) /* */ // := .. TERM RULE RANGE DEFAULT NC LOCK PREVIOUS ENABLED FALSE NONE TRIAN TRAPE "
        + "GAUSS GAUSS2 GBELL SIGM DSIGM COSINE SINGLETONS FUNCTION "
        + " ".join(sorted(fcl_names.STRUCTURE))
        + "".join(f" {k} {' '.join(v)}" for each in fcl_names.CHOICES.values() for k, v in each.items()),
    ),
    "rules": Target(
        _check_rule, lambda: [(None, rule) for rule in _RULES], _RULE_WORDS + " ".join(_NAMES), _MODULES
    ),
    "formula": Target(
        _check_formula,
        lambda: [
            *((parse, text) for parse in (Formula, formulas.from_jfuzzylogic) for text in _FORMULAS),
            (Formula, "max('a b', pi()) ** .-2 and !x or ~gt(x, inf)"),
        ],
        " ".join(ARITIES) + " x pi inf nan fabs LN ** .- .+ ^ ! ~",
        _MODULES,
        (Formula, formulas.from_jfuzzylogic),
    ),
    "expressions": Target(
        lambda data, check, _: check(data),
        lambda: [(check, text) for check, texts in _EXPRESSIONS.items() for text in texts],
        _HEDGES + "about approximately exactly between low <-> -> iff implies true false ↔ → ∧ ⊕ ⊗ ¬ + ~",
        (*_MODULES, "fastci.fuzzy._sets.formulas", "fastci.fuzzy._sets.phrases"),
        tuple(_EXPRESSIONS),
    ),
}
