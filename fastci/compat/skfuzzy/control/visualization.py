"""Pictures of variables and systems. They need matplotlib."""

from typing import Any

import numpy as np

from fastci.compat.skfuzzy._shared import ParameterError
from fastci.compat.skfuzzy.control._crisp import CrispValueCalculator
from fastci.compat.skfuzzy.control.antecedent_consequent import Antecedent, Consequent
from fastci.compat.skfuzzy.control.controlsystem import ControlSystemSimulation
from fastci.compat.skfuzzy.control.fuzzyvariable import FuzzyVariable
from fastci.compat.skfuzzy.control.term import Term

__all__ = ["ControlSystemVisualizer", "FuzzyVariableVisualizer"]

_LOWEST_MARK = 0.1  # A shorter mark at the crisp value could be missed, so it is drawn at full height.


def show(figure: Any, axes: Any) -> None:
    """Put a figure on the screen, if there is one."""
    figure.show(warn=False)


def _new_figure() -> tuple[Any, Any]:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("view() needs matplotlib: pip install 'fastci[plot]'") from error
    return pyplot.subplots()


def _as_plain(*texts: Any) -> None:
    for text in texts:
        text.set(parse_math=False, usetex=False)


class FuzzyVariableVisualizer:
    """Draws a variable, or a term in bold among its variable's others, on a new figure.

    Attributes
    ----------
    fig, ax
        The figure and its axes.
    plots
        For each term's label, a list that holds its line.
    """

    def __init__(self, fuzzy_var: FuzzyVariable | Term) -> None:
        if not isinstance(fuzzy_var, FuzzyVariable | Term):
            raise ValueError(f"fuzzy_var must be a fuzzy variable or a term, got {fuzzy_var!r}")
        self.term = fuzzy_var.label if isinstance(fuzzy_var, Term) else None
        self.fuzzy_var = fuzzy_var._variable() if isinstance(fuzzy_var, Term) else fuzzy_var
        self.plots: dict[Any, Any] = {}
        self.fig, self.ax = _new_figure()

    def __repr__(self) -> str:
        return f"<FuzzyVariableVisualizer of {self.fuzzy_var.label!r}>"

    def view(self, sim: Any = None, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        """Draw the terms, with the cuts and the crisp value of `sim`, and return the figure and its axes.

        Where `sim` has arrays as inputs, only the terms are drawn. Further arguments change nothing.
        """
        if not (sim is None or isinstance(sim, ControlSystemSimulation)):
            raise ParameterError(f"sim must be a ControlSystemSimulation, got {sim!r}")
        variable, axes = self.fuzzy_var, self.ax
        for label, term in variable.terms.items():
            width = 3 if label == self.term else 1
            self.plots[label] = axes.plot(variable.universe, term.mf, label=str(label), linewidth=width)
        axes.set(xlabel=str(variable.label), ylabel="Membership", ylim=(0, 1.01))
        axes.set_xlim(np.min(variable.universe), np.max(variable.universe))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(direction="out", top=False, right=False)
        _as_plain(axes.xaxis.label)
        if self.plots:
            # The labels come afterwards, since a legend may leave out those that start with an underscore.
            legend = axes.legend(
                [line for (line,) in self.plots.values()], ["-"] * len(self.plots), framealpha=0.5
            )
            for text, label in zip(legend.get_texts(), self.plots):
                text.set_text(str(label))
                _as_plain(text)
        if sim is not None and not any(map(np.ndim, sim._get_inputs().values())):
            self._shade(sim)
        return self.fig, axes

    def _shade(self, simulation: Any) -> None:
        variable, crisp = self.fuzzy_var, None
        points, joined, parts = CrispValueCalculator(variable, simulation).find_memberships()
        for label, degrees in parts.items():
            self.ax.fill_between(points, 0, degrees, facecolor=self.plots[label][0].get_color(), alpha=0.4)
        if isinstance(variable, Antecedent | Consequent):
            crisp = (variable.input if isinstance(variable, Antecedent) else variable.output)[simulation]
        if joined.any() and crisp is not None and not isinstance(crisp, str):
            height = max(np.interp(crisp, variable.universe, variable[label].mf, 0, 0) for label in parts)
            top = height if height >= _LOWEST_MARK else 1.0
            self.ax.plot([crisp, crisp], [0, top], color="k", linewidth=3, label="crisp value")


class ControlSystemVisualizer:
    """Draws the graph of a system or a rule on a new figure, which is `fig`, with the axes `ax`."""

    def __init__(self, control_system: Any) -> None:
        self.ctrl = control_system
        self.fig, self.ax = _new_figure()

    def __repr__(self) -> str:
        return f"<ControlSystemVisualizer of a {type(self.ctrl).__name__}>"

    def view(self) -> tuple[Any, Any]:
        """Draw variables, terms and rules as nodes, and return the figure and its axes."""
        import networkx

        graph = self.ctrl.graph
        networkx.draw(graph, networkx.spring_layout(graph, seed=0), ax=self.ax)
        return self.fig, self.ax

    def view_n(self) -> tuple[Any, Any]:
        """Draw the labels, green where a premise uses them, and return the figure and its axes."""
        import networkx

        graph, colours = self.ctrl.graph_n
        used = {label for label, colour in colours if colour == "green"}
        shades = ["green" if label in used else "red" for label in graph]
        networkx.draw_networkx(graph, networkx.spring_layout(graph, seed=0), ax=self.ax, node_color=shades)
        _as_plain(*self.ax.texts)
        return self.fig, self.ax
