"""The estimator."""

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_matrix, as_seed, for_kernel
from fastci._core.covariances import as_covariances
from fastci._core.estimators import Estimator, checked_table, sample_weights, undone_on
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints, Seed
from fastci.fuzzy._clustering.data import NOTHING, Data
from fastci.fuzzy._clustering.prototypes import Prototypes, apply, in_units, shapes_of
from fastci.fuzzy._clustering.settings import (
    Metric,
    Objective,
    Settings,
    as_fuzzifier,
    checked_settings,
    one_each,
)
from fastci.fuzzy._clustering.start import Starts
from fastci.fuzzy._clustering.training import Trainer
from fastci.fuzzy._clustering.validity import indices

_FINEST = 1e-70  # The least share of the frame that the centers may span.


def _weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = sample_weights(sample_weight, rows)
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must not be negative, and not all weights may be zero")
    return weights


@storable("fuzzy.FuzzyCMeans")
class FuzzyCMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """Clusters to which each sample belongs by degrees: fuzzy c-means and its relatives.

    Parameters
    ----------
    n_clusters : int
        For "agglomeration", how many to start with.
    m : float
        The fuzzifier, above 1. The larger it is, the softer the borders.
    objective : str
        What is minimised, summed over samples and clusters, with memberships u and distances d:

        - "standard": u^m d².
        - "hard": u d², which is k-means.
        - "polynomial": ((1 - beta) u² + 2 beta u) d² / (1 + beta). Far clusters get exactly 0.
        - "shannon": u d² + gamma u ln u.
        - "quadratic": u d² + gamma u². Far clusters get exactly 0.
        - "daroczy": u d², less gamma times Daróczy's entropy of order beta.
        - "fermi_dirac": u d² + gamma (u ln u + (1 - u) ln(1 - u)).
        - "kullback_leibler": u d² + gamma u ln(u / p), where p is the cluster's prior.
        - "shifted": u^m (d² + gamma).
        - "standard_shannon": u^m d² + gamma u ln u.
        - "agglomeration": u^m d², less a reward for large clusters. Those that lose are dropped.
        - "possibilistic": u^m d² + eta (1 - u)^m. A sample's memberships need not sum to 1.
    metric : {"euclidean", "gustafson_kessel", "gath_geva"}
        The last two give each cluster a covariance matrix: of any shape, or of any shape and size.
    gamma : float, optional
        The regulariser's weight, a squared distance; by default 1. For "agglomeration", the reward at the
        start, as a multiple of the rest of the objective; by default each number of clusters is tried.
    beta : float
        From 0 to below 1 for "polynomial"; above 0 and at most 4 for "daroczy".
    eta : {"fixed", "updated"}, float or array-like of shape (n_clusters,)
        For "possibilistic", the squared distance at which a membership is 1/2. By default it is each
        cluster's mean squared distance under the standard objective; "updated" renews it at each step.
    decay, min_share : float
        For "agglomeration": each step's factor on a given `gamma`, and the prior below which the smallest
        cluster is dropped.
    reg_covar : float
        The share of each feature's overall variance that is added to a covariance's diagonal.
    init : {"k-means++", "random"} or array-like of shape (n_clusters, features)
        Start from the cells of random rows that lie far apart, or of any random rows; or from these centers.
    n_init : int
        How many random starts are tried. The run with the lowest objective is kept; for "agglomeration", that
        with the lowest Xie-Beni index.
    max_iter : int
        The most steps of a run. With 0, the centers stay as `init` makes them.
    tol : float
        A run ends when no center moves farther than `tol` standard deviations of the data, and no covariance,
        prior or eta changes by a larger share.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (clusters, features)
    memberships_ : ndarray of shape (samples, clusters)
    labels_ : ndarray of shape (samples,)
        Where each sample's membership is largest.
    priors_ : ndarray of shape (clusters,)
        The mean memberships.
    covariances_ : ndarray of shape (clusters, features, features)
        None for the Euclidean metric.
    eta_ : ndarray of shape (clusters,)
        None unless the objective is "possibilistic".
    competition_ : float
        The last weight of agglomeration's reward, for each sample; else 0.
    objective_ : float
    objective_curve_ : ndarray of shape (n_iter_ + 1,)
        The objective at the start and after each step.
    partition_coefficient_ : float
        A sample's mean sum of squared memberships; see `validity`.
    n_iter_ : int
    converged_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the data had names for its columns.

    Examples
    --------
    >>> from fastci.fuzzy import FuzzyCMeans
    >>> model = FuzzyCMeans(2, init=[[1], [4]]).fit([[0.0], [0.2], [5.0], [5.2]])
    >>> model.cluster_centers_.round(2).tolist(), model.memberships([[2.0]]).round(2).tolist()
    ([[0.1], [5.1]], [[0.73, 0.27]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2.0,
        *,
        objective: Objective = "standard",
        metric: Metric = "euclidean",
        gamma: float | None = None,
        beta: float = 0.5,
        eta: Literal["fixed", "updated"] | ArrayLike = "fixed",
        decay: float = 0.95,
        min_share: float = 0.01,
        reg_covar: float = 1e-8,
        init: Literal["k-means++", "random"] | ArrayLike = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.objective = objective
        self.metric = metric
        self.gamma = gamma
        self.beta = beta
        self.eta = eta
        self.decay = decay
        self.min_share = min_share
        self.reg_covar = reg_covar
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find clusters among the rows of `X`, of shape (samples, features). `y` is ignored."""
        with undone_on(BaseException, self):
            settings, rows = checked_settings(self), self._table(X, reset=True)
            n_init, seed = as_int(self.n_init, "n_init", 1), as_seed(self.random_state, "random_state")
            given = self._given_centers(settings.n_clusters, rows)
            data = Data(rows, _weights(sample_weight, len(rows)), given, settings.length)
            degrees = data.table(settings.n_clusters)  # Now, so that what cannot fit is refused at once.
            trainer = Trainer(data, settings)
            if given is None:
                starts = Starts(data, settings.n_clusters, self.init == "k-means++", seed)
                run = trainer.fit(map(starts.centers, range(n_init)), given=False)
            else:
                run = trainer.fit([data.enter(given)], given=True)
            self.cluster_centers_ = data.leave(run.model.centers)
            model = run.model._replace(centers=data.enter(self.cluster_centers_))
            if len(model.centers) < settings.n_clusters:
                degrees = data.table(len(model.centers))
            self.memberships_, self.labels_ = degrees, np.empty(len(rows), np.int64)
            sums = apply(data, settings, model, ["sizes"], degrees=self.memberships_, labels=self.labels_)
            self.priors_ = model.priors if settings.uses_priors else sums.sizes / data.total
            self.covariances_ = model.covariances if settings.shaped else None
            self.eta_ = model.eta / data.scale / data.scale if len(model.eta) else None
            self.competition_ = model.competition / data.scale / data.scale
            self.objective_curve_ = np.array(
                [in_units(data, settings, cost) for cost in (*run.costs, sums.cost)]
            )
            self.objective_ = float(self.objective_curve_[-1])
            self.partition_coefficient_ = float(sums.squares.sum() / data.total)
            self.n_iter_, self.converged_ = len(run.costs), run.converged
        return self

    def memberships(self, X: ArrayLike) -> Floats:
        """Return the degree to which each row of `X` belongs to each cluster."""
        data, settings, model = self._applied_to(X)
        apply(data, settings, model, (), degrees=(degrees := data.table(len(model.centers))))
        return degrees

    def predict(self, X: ArrayLike) -> Ints:
        """Return the cluster of each row's largest membership; of equal ones, the first."""
        data, settings, model = self._applied_to(X)
        apply(data, settings, model, (), labels=(labels := np.empty(len(data.X), np.int64)))
        return labels

    def transform(self, X: ArrayLike) -> Floats:
        """Return each row's distance from each center. For "gath_geva" it is Mahalanobis's distance."""
        data, settings, model = self._applied_to(X)
        shapes = shapes_of(data, settings, model)
        shapes[-len(model.centers) :] = 0
        return data.distances(model.centers, shapes, math.sqrt(0.5) if settings.likelihood else data.scale)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the negative objective on `X`, for searches that take larger to be better."""
        data, settings, model = self._applied_to(X, sample_weight)
        return -in_units(data, settings, apply(data, settings, model, ()).cost)

    def validity(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> dict[str, float]:
        """Return indices of how well the clusters suit `X`, for choosing their number.

        Larger is better for "partition_coefficient" and "modified_partition_coefficient". Smaller is better
        for "partition_entropy", "xie_beni", "kwon", "fukuyama_sugeno" and, where clusters have covariances,
        "hypervolume".
        """
        return indices(*self._applied_to(X, sample_weight))

    def _table(self, X: Any, reset: bool) -> Floats:
        return for_kernel(checked_table(self, X, reset), np.float64)

    def _given_centers(self, clusters: int, X: Floats) -> Floats | None:
        if self.init is None or isinstance(self.init, str):
            as_choice(self.init, "init, if not an array,", ("k-means++", "random"))
            if clusters > len(X):
                raise ValueError(f"n_clusters={clusters} needs as many rows of X, got n_samples={len(X)}")
            return None
        if (centers := as_floats(self.init, "init")).shape != (shape := (clusters, X.shape[1])):
            raise ValueError(
                f"init must have the shape (n_clusters, features) = {shape}, got {centers.shape}"
            )
        return centers

    def _fitted(self, name: str) -> Any:
        if (value := getattr(self, name, None)) is None:
            raise ValueError(
                f"this objective and metric need {name}, which the last fit did not find; call fit"
            )
        return value

    def _applied_to(self, X: Any, sample_weight: Any = None) -> tuple[Data, Settings, Prototypes]:
        """Return the rows and the fitted attributes in one frame. Users may have assigned to the latter."""
        check_is_fitted(self)
        settings, rows = checked_settings(self), self._table(X, reset=False)
        centers = as_matrix(self.cluster_centers_, "cluster_centers_", n_columns=rows.shape[1])
        as_fuzzifier(settings.m, len(centers))
        covariances, priors, eta, competition = NOTHING, NOTHING, NOTHING, 0.0
        if settings.shaped:
            covariances = as_covariances(self._fitted("covariances_"), "covariances_", *centers.shape)
        if settings.uses_priors:
            priors = np.minimum(one_each(self._fitted("priors_"), "priors_", len(centers)), 1)
        if settings.objective == "possibilistic":
            eta = one_each(self._fitted("eta_"), "eta_", len(centers))
        if settings.objective == "agglomeration":
            competition = as_float(self._fitted("competition_"), "competition_", 0)
        length = max(settings.length, math.sqrt(eta.max(initial=competition)))
        data = Data(rows, _weights(sample_weight, len(rows)), centers, length)
        if (centers != centers[0]).any() and np.ptp(
            data.enter(centers), 0
        ).max() < _FINEST * data.spans.max():
            raise ValueError("X has rows so far from the clusters that other rows' distances would underflow")
        eta, competition = eta * data.scale * data.scale, competition * data.scale * data.scale
        return data, settings, Prototypes(data.enter(centers), covariances, priors, eta, competition)
