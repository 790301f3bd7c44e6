import doctest
import inspect
import io
import sys

import numpy as np
import pandas as pd
import pytest

from fastci import plot
from fastci.bayes import BayesNet
from fastci.fuzzy import System, Triangle, Variable
from fastci.fuzzy.generalized import Type2
from fastci.neural import SOM, Hopfield
from tests.plot.models import X, searched
from tests.processes import run_python

NAME = r"_$\no^$ \$%"  # As mathematics or as TeX, it cannot be drawn.
TERMS = Variable((0, 2), {NAME: Triangle(0, 1, 2)})
NAMES = [f"{NAME}{k}" for k in range(4)]


def system():
    rule = f"if '{NAMES[0]}' is '{NAME}' then '{NAME}' is '{NAME}'"
    return System(dict.fromkeys(NAMES[:3], TERMS), {NAME: TERMS}, [rule])


def som():
    return SOM((1, 2), random_state=0).fit(X)


# Each draws a picture, and has the number of places in which the name stands.
PICTURES = {
    "loss_curve": (lambda: plot.loss_curve({NAME: [2, 1]}), 1),
    "convergence": (lambda: plot.convergence([2, 1], labels=[NAME]), 1),
    "run_times": (lambda: plot.run_times({NAME: searched([2, 1])}, 1), 1),
    "pareto_front": (lambda: plot.pareto_front({NAME: X}, names=NAMES[:3]), 4),
    "pareto_front, parallel": (lambda: plot.pareto_front(np.eye(4), names=NAMES), 4),
    "tour": (lambda: plot.tour([0, 1], X[:2]), 0),
    "u_matrix": (lambda: plot.u_matrix(som(), labels=[[NAME, None]]), 1),
    "hits": (lambda: plot.hits(som(), X), 0),
    "component_planes": (lambda: plot.component_planes(som(), [1], names=NAMES[:3]), 1),
    "patterns": (lambda: plot.patterns({NAME: [1], NAMES[0]: [1]}), 2),
    "energy": (lambda: plot.energy(Hopfield([[0, 1], [1, 0]]), [1, 1]), 0),
    "membership": (lambda: plot.membership(system(), names=NAME), 2),
    "membership, type 2": (lambda: plot.membership(Type2({NAME: [0, 1]}), names=NAME), 2),
    "rule_firing": (lambda: plot.rule_firing(system(), [1, 1, 1]), 2),
    "control_surface": (lambda: plot.control_surface(system(), n_points=5), 4),
    "network": (lambda: plot.network(BayesNet({NAME: NAMES[:2]}, {}, {NAME: [0.5, 0.5]})), 3),
    "heat_map": (lambda: plot.heat_map(pd.DataFrame([[NAME, NAME, 1]], columns=NAMES[:3]), *NAMES[:3]), 5),
}


def test_every_picture_is_here_and_takes_ax_by_keyword():
    assert sorted({name.partition(",")[0] for name in PICTURES}) == plot.__all__
    parameters = [inspect.signature(getattr(plot, name)).parameters["ax"] for name in plot.__all__]
    assert {(each.kind.name, each.default) for each in parameters} == {("KEYWORD_ONLY", None)}


@pytest.mark.parametrize("name", PICTURES)
def test_names_stay_text_and_settings_stay(pyplot, name):
    picture, count = PICTURES[name]
    with pyplot.rc_context({"svg.fonttype": "none"}):
        before = pyplot.rcParams.copy()
        (figure := np.ravel(picture())[0].figure).savefig(file := io.StringIO(), format="svg")
        assert pyplot.rcParams == before
    assert sum(NAME in line and "</text>" in line for line in file.getvalue().splitlines()) == count
    assert (
        figure.bbox_inches.padded(0.02).count_contains(figure.get_tightbbox().corners()) == 4
    )  # Nothing is cut off.


@pytest.mark.parametrize("name", [name for name, (_, count) in PICTURES.items() if count])
def test_names_do_not_go_to_tex(pyplot, name):
    with pyplot.rc_context({"text.usetex": True}):
        texts = np.ravel(PICTURES[name][0]())[0].figure.findobj(pyplot.Text)
        assert pyplot.rcParams["text.usetex"]
    assert {text.get_usetex() for text in texts if NAME in text.get_text()} == {False}


def test_a_very_long_name_leaves_room_for_the_picture():
    ax = plot.heat_map(pd.DataFrame({"a" * 999: ["word\t" * 999], "value": [1]}), "a" * 999, "a" * 999)
    ax.figure.draw_without_rendering()
    assert ax.get_position().size.min() > 0.1
    assert ax.get_yticklabels()[0].get_text().endswith("word…")


@pytest.mark.parametrize("name", PICTURES)
def test_without_matplotlib_the_error_names_the_extra(monkeypatch, name):
    with monkeypatch.context() as patch:
        for module in [each for each in sys.modules if each.startswith("matplotlib")]:
            patch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=r"pip install 'fastci\[plot\]'"):
            PICTURES[name][0]()


def test_only_drawing_imports_matplotlib():
    code = "import sys, fastci._cli.demo; from fastci.plot import *; print('matplotlib' in sys.modules)"
    assert run_python(code) == "False"


@pytest.mark.parametrize("name", plot.__all__)
def test_the_docstrings_example(name):
    (examples,) = doctest.DocTestFinder().find(getattr(plot, name))
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0 < attempted
