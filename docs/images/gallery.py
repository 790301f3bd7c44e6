"""Draw the demo's sheet and the gallery: `python docs/images/gallery.py [FOLDER]`."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import fastci
from fastci import plot
from fastci.bayes import DecisionNet
from fastci.evolution import (
    DE,
    GA,
    NSGA3,
    PSO,
    Real,
    ant_colony,
    minimize,
    minimize_many,
    minimize_pareto,
    problems,
)
from fastci.fuzzy import Gaussian, System, Trapezoid, Triangle, Variable
from fastci.fuzzy.generalized import IntervalValued
from fastci.neural import SOM, Hopfield, MLPClassifier, fit_many


def sheet(*titles):
    """Return a figure with three panels in a row, and their axes."""
    figure = Figure((13.5, 3.7 * len(titles) / 3), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)
    panels = figure.subfigures(len(titles) // 3, 3).ravel()
    for panel, title in zip(panels, titles):
        panel.suptitle(title, family="monospace", weight="bold")
    return figure, iter(panels)


def searches():
    figure, panels = sheet("convergence", "run_times", "heat_map", "pareto_front", "pareto_front", "tour")
    space, labels = Real(-5.12, 5.12, 5), ["GA", "DE", "PSO"]
    algorithms = [GA(population=50), DE(population=30), PSO()]
    runs = minimize_many(problems.rastrigin, space, algorithms, seeds=range(25), evaluations=20_000)
    plot.convergence(runs, by="evaluations", labels=labels, ax=next(panels).subplots())
    plot.run_times(runs, np.logspace(1.5, -4, 23), labels=labels, ax=next(panels).subplots())

    def run(weight, crossover_rate, seed):
        return minimize(problems.sphere, space, DE(30, weight, crossover_rate), generations=40, seed=seed).fun

    grid = {"weight": [0.3, 0.5, 0.7, 0.9], "crossover_rate": [0.1, 0.5, 0.9]}
    plot.heat_map(fastci.sweep(run, grid, repeats=9, seed=0), *grid, ax=next(panels).subplots())
    for count, projection in ((3, "3d"), (5, None)):
        front = minimize_pareto(
            problems.dtlz2, Real(0, 1, 10), NSGA3(), n_objectives=count, generations=150, seed=0
        )
        names = [f"f{k + 1}" for k in range(count)]
        plot.pareto_front(front, names=names, ax=next(panels).add_subplot(projection=projection))
    cities = np.random.default_rng(0).random((120, 2)) * (130, 100)
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    plot.tour(ant_colony(distances, generations=30, seed=0), cities, ax=next(panels).subplots())
    return figure


def models():
    figure, panels = sheet(
        *("loss_curve", "hits", "component_planes"),
        *("energy", "membership", "rule_firing"),
        *("membership", "control_surface", "network"),
    )
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = (X - X.mean()) / X.std()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = {
            solver: fit_many(
                [MLPClassifier((8,), solver=solver, batch_size=16, random_state=k) for k in range(16)], X, y
            )
            for solver in ("adam", "sgd")
        }
    plot.loss_curve(fitted, ax=next(panels).subplots())
    som = SOM((8, 9), topology="hexagonal", random_state=0).fit(X)
    plot.hits(som, X, ax=next(panels).subplots())
    plot.component_planes(som, names=[name[:-5] for name in X], ax=next(panels).subplots(2, 2))

    rng = np.random.default_rng(0)
    stored = rng.choice([-1, 1], (30, 300))
    probes = np.where(rng.random(stored.shape) < 0.3, -stored, stored)
    plot.energy(Hopfield.from_patterns(stored), probes[:5], ax=next(panels).subplots())

    service = Variable((0, 10), {"poor": Gaussian(0, 2), "good": Gaussian(5, 1.5), "great": Gaussian(10, 2)})
    food = Variable((0, 10), {"stale": Trapezoid(0, 0, 1, 6), "tasty": Trapezoid(4, 9, 10, 10)})
    tip = Variable(
        (0, 30), {"low": Triangle(0, 5, 13), "fair": Triangle(8, 15, 22), "high": Triangle(17, 25, 30)}
    )
    rules = [
        "if service is poor or food is stale then tip is low",
        "if service is good then tip is fair",
        "if service is great or food is tasty then tip is high",
    ]
    system = System({"service": service, "food": food}, {"tip": tip}, rules)
    plot.membership(system, names=["service", "tip"], at=[6, 5.5], ax=next(panels).subplots(2))
    plot.rule_firing(system, [6, 5.5], ax=next(panels).subplots())
    means = {"cold": 0, "mild": 15, "hot": 30}
    vague = {name: IntervalValued(Gaussian(mean, 3), Gaussian(mean, 5)) for name, mean in means.items()}
    plot.membership(Variable((0, 30), vague), names="temperature", ax=next(panels).subplots())
    plot.control_surface(system, ax=next(panels).add_subplot(projection="3d"))

    net = DecisionNet(
        states={"rain": ["no", "yes"], "sky": ["blue", "gray"], "coat": ["leave", "take"]},
        parents={"sky": ["rain"], "coat": ["sky"], "comfort": ["rain", "coat"]},
        tables={"rain": [0.75, 0.25], "sky": [[0.8, 0.2], [0.2, 0.8]]},
        decisions=["coat"],
        utilities={"comfort": [[100, 80], [0, 60]]},
    )
    plot.network(net, {"sky": "gray"}, ax=next(panels).subplots())
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for draw in (searches, models):
        draw().savefig(folder / f"{draw.__name__}.png", dpi=100)
    subprocess.run([sys.executable, "-m", "fastci", "demo", "--plot", folder / "demo.png"], check=True)
    for name in ("searches.png", "models.png", "demo.png"):  # A palette takes a third of the space.
        with Image.open(folder / name) as image:
            small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
        small.save(folder / name, optimize=True)
