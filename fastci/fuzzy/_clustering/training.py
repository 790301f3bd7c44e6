"""Alternating optimisation: memberships from prototypes, and prototypes from memberships."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.fuzzy._clustering.data import LABEL, LEAST_PULL, NOTHING, Data, Sums
from fastci.fuzzy._clustering.prototypes import Prototypes, apply
from fastci.fuzzy._clustering.settings import Settings
from fastci.fuzzy._clustering.start import hard_sums, moved
from fastci.fuzzy._clustering.tiles import FLOOR
from fastci.fuzzy._clustering.validity import indices

_WIDEST = 1e100  # Squares of lengths from its inverse up to it can be stored, with room for a ridge.
_GROWTH, _LONGEST_CONTEST = 1.05, 200  # A search's factor on the reward, and the most steps that apply it.
_TILT = 1e-3  # Of the first rewards. Without it, clusters that coincide would tie for ever.


class Run(NamedTuple):
    model: Prototypes
    costs: list[float]  # The objective before each step.
    converged: bool


class Trainer:
    def __init__(self, data: Data, settings: Settings) -> None:
        self._data, self._settings = data, settings
        squares = settings.shaped or settings.objective in ("possibilistic", "agglomeration")
        if squares and (span := float(data.spans.max()) / data.scale) and not 1 / _WIDEST <= span <= _WIDEST:
            raise ValueError(f"this variant needs X to span from 1e-100 to 1e100, got {span:g}; rescale it")
        if settings.shaped:
            size = 8 * 16 * settings.n_clusters * data.X.shape[1] ** 2
            check_memory(size, "fitting the covariances", "use fewer features, or metric='euclidean'")

    @functools.cached_property
    def _mean(self) -> Floats:
        origin = np.zeros((1, self._data.X.shape[1]))
        return moved(origin, hard_sums(self._data, origin, "pulls"))

    @functools.cached_property
    def _variances(self) -> Floats:
        """Of each feature, in the data's units. A constant feature gets the largest."""
        data = self._data
        found = np.diag(hard_sums(data, self._mean, "scatter").scatter[0]) / data.total
        varies = found > np.maximum(FLOOR, (1e-14 * self._mean[0]) ** 2)
        found = np.maximum(found / data.scale / data.scale, 1e-250, where=varies, out=np.zeros(len(found)))
        return np.where(varies, found, found.max() or 1.0)

    @functools.cached_property
    def _variance(self) -> float:
        """The features' mean variance, in the frame."""
        return hard_sums(self._data, self._mean).cost / self._data.total / self._mean.size

    def _covariances(self, old: Prototypes, centers: Floats, sums: Sums) -> Floats:
        """Return the scatter about the new centers, with a ridge that keeps it positive definite."""
        full, scale = sums.pulls > LEAST_PULL, self._data.scale
        moments = sums.scatter / np.where(full, sums.pulls, 1)[:, None, None] / scale / scale
        moments, moves = (moments + moments.swapaxes(1, 2)) / 2, (centers - old.centers) / scale
        ridge = self._settings.reg_covar * self._variances + 1e-11 * np.einsum("ikk->ik", moments)
        found = moments - moves[:, :, None] * moves[:, None] + ridge[:, None] * np.eye(centers.shape[1])
        found[~full] = old.covariances[~full] if len(old.covariances) else np.diag(self._variances)
        return found

    def _wanted(self) -> list[str]:
        settings = self._settings
        sizes = settings.uses_priors or settings.objective == "possibilistic"
        return ["pulls", *["sizes"] * sizes, *["scatter"] * settings.shaped]

    def _updated(self, old: Prototypes, sums: Sums, step: int) -> Prototypes:
        settings, total, centers = self._settings, self._data.total, moved(old.centers, sums)
        new = old._replace(centers=centers)
        if settings.shaped:
            new = new._replace(covariances=self._covariances(old, centers, sums))
        if settings.uses_priors:
            new = new._replace(priors=sums.sizes / total)
        if settings.objective == "possibilistic" and settings.renews_eta:
            eta = np.divide(sums.spreads, sums.pulls, out=old.eta.copy(), where=sums.pulls > LEAST_PULL)
            new = new._replace(eta=eta)
        if settings.objective == "agglomeration":
            new = self._after_competition(new, float(sums.spreads.sum()) / total, step)
        return new

    def _after_competition(self, model: Prototypes, spread: float, step: int) -> Prototypes:
        """Drop the smallest cluster if it has lost, and weigh the next reward against the mean cost."""
        settings, priors = self._settings, model.priors
        kept = np.ones(len(priors), bool)
        kept[priors.argmin()] = len(priors) == 1 or priors.min() >= settings.min_share
        if step == 0 and settings.gamma:
            priors = priors * np.linspace(1 + _TILT, 1, len(priors))
        priors = priors[kept] / priors[kept].sum()
        weight = settings.gamma * settings.decay**step * spread / float(np.square(priors).sum())
        covariances = model.covariances[kept] if settings.shaped else NOTHING
        return Prototypes(model.centers[kept], covariances, priors, competition=weight)

    def _is_settled(self, old: Prototypes, new: Prototypes) -> bool:
        tol = self._settings.tol
        variance = self._variance if tol else 0.0  # It takes two passes to find.
        if len(old.centers) != len(new.centers):
            return False
        if abs(new.competition - old.competition) > tol * variance:
            return False
        if np.square(new.centers - old.centers).sum(1).max() > tol * tol * variance:
            return False
        if self._settings.shaped:
            widths = np.sqrt(np.einsum("ikk->ik", new.covariances))
            change = np.abs(new.covariances - old.covariances) / widths[:, None] / widths[:, :, None]
            if not change.max() <= tol:
                return False
        return bool(
            np.all(abs(new.priors - old.priors) <= tol) and np.all(abs(new.eta - old.eta) <= tol * old.eta)
        )

    def _first(self, centers: Floats) -> Prototypes:
        """Return prototypes with these centers. The rest comes from the standard objective's memberships."""
        settings, model = self._settings, Prototypes(centers)
        wanted = self._wanted()
        if len(wanted) == 1:
            return model
        sums = apply(self._data, _standard(settings, "euclidean"), model, wanted)
        if settings.shaped:
            model = model._replace(covariances=self._covariances(model, centers, sums))
        if settings.uses_priors:
            model = model._replace(priors=sums.sizes / self._data.total)
        return model

    def _descend(self, model: Prototypes) -> Run:
        costs, wanted = list[float](), self._wanted()
        with Progress(LABEL, self._settings.max_iter) as progress:
            for step in range(self._settings.max_iter):
                sums = apply(self._data, self._settings, model, wanted)
                old, model = model, self._updated(model, sums, step)
                costs.append(sums.cost)
                if self._is_settled(old, model):
                    return Run(model, costs, True)
                progress.reach(step + 1)
        return Run(model, costs, False)

    def _thinned(self, model: Prototypes) -> Prototypes | None:
        """Raise the reward until a cluster is dropped, and return the others, with no reward."""
        contest = Trainer(self._data, dataclasses.replace(self._settings, gamma=1.0, decay=_GROWTH))
        clusters, wanted = len(model.centers), self._wanted()
        for step in range(min(self._settings.max_iter, _LONGEST_CONTEST)):
            model = contest._updated(model, apply(self._data, self._settings, model, wanted), step)
            if len(model.centers) < clusters:
                return model._replace(competition=0.0)
        return None

    def _runs(self, model: Prototypes) -> Iterator[Run]:
        """Yield the run from these prototypes; in a search, also one for each lower number of clusters."""
        if not self._settings.searches:
            yield self._descend(model)
            return
        plain = Trainer(self._data, dataclasses.replace(self._settings, gamma=0.0))
        yield (run := plain._descend(model))
        while len(run.model.centers) > 2 and (fewer := self._thinned(run.model)) is not None:
            yield (run := plain._descend(fewer))

    def _merit(self, run: Run) -> float:
        """The lower, the better. Objectives with different numbers of clusters cannot be compared."""
        if self._settings.objective == "agglomeration":
            index = indices(self._data, self._settings, run.model)["xie_beni"]
            return math.inf if math.isnan(index) else index
        return apply(self._data, self._settings, run.model, ()).cost

    def _possibilistic(self, starts: Iterable[Floats], given: bool) -> Run:
        """Restarts serve the preceding run alone: this objective is lowest where all centers coincide."""
        settings, scale = self._settings, self._data.scale
        plain = _standard(settings, settings.metric)
        model = self._first(*starts) if given else Trainer(self._data, plain).fit(starts, given).model
        if isinstance(settings.eta, str):
            sums = apply(self._data, plain, model, ("pulls", "sizes"))
            return self._descend(model._replace(eta=sums.spreads / np.maximum(sums.pulls, LEAST_PULL)))
        return self._descend(model._replace(eta=settings.eta * scale * scale))

    def fit(self, starts: Iterable[Floats], given: bool) -> Run:
        """Return the best run from these centers. Unless `given`, some variants first make a plain run."""
        settings = self._settings
        if settings.objective == "possibilistic":
            return self._possibilistic(starts, given)
        if not given and (settings.likelihood or settings.objective == "agglomeration"):
            plain = Trainer(self._data, _standard(settings, "euclidean"))
            starts = (plain._descend(Prototypes(centers)).model.centers for centers in starts)
        runs = (run for centers in starts for run in self._runs(self._first(centers)))
        best, merit = next(runs), None
        for run in runs:
            merit = self._merit(best) if merit is None else merit
            if (new := self._merit(run)) < merit:
                best, merit = run, new
        return best


def _standard(settings: Settings, metric: str) -> Settings:
    return dataclasses.replace(settings, objective="standard", metric=metric)
