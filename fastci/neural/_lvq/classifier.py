"""Learning vector quantisation as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_bool, as_choice, as_float, as_int, as_matrix, as_seed, for_kernel
from fastci._core.estimators import Estimator, checked_table, for_sklearn, undone_on
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.neural._lvq.rules import GLVQ, GMLVQ, ROBUST, RULES, SOFT, Rule
from fastci.neural._lvq.training import FLEW_APART, Plan, standard_frame, start_matrix, start_of_class, train
from fastci.neural._som.frame import LARGEST_VALUE, Frame, largest_magnitude, scale_for
from fastci.neural._som.metrics import PLAIN
from fastci.neural._som.settings import CURVES, checked_schedule
from fastci.neural._som.start import given
from fastci.neural._som.table import distance_table
from fastci.neural._som.winners import nearest
from fastci.neural._training.activations import as_activation
from fastci.neural._training.solvers import as_solver

if TYPE_CHECKING:
    from fastci.neural._training.activations import Activation
    from fastci.neural._training.solvers import Solver


@storable("neural.LVQ")
class LVQ(ClassifierMixin, Estimator):
    """Learning vector quantisation: a sample gets the class of the nearest of a few learned prototypes.

    Parameters
    ----------
    n_prototypes : int or dict
        How many prototypes each class has, or a dict from each class to its number.
    rule : {"glvq", "gmlvq", "lvq1", "lvq2.1", "soft", "robust"}
        "glvq" (Sato and Yamada, 1996) descends on `activation(steepness * (a - b) / (a + b))`, where a and b
        are the squared distances to the nearest prototype of the sample's class and of any other. "gmlvq"
        (Schneider et al., 2009) learns a linear map for those distances too. With "lvq1" a sample attracts
        its nearest prototype if that has its class, and else repels it. With "lvq2.1" it does so to its two
        nearest, if just one has its class (Kohonen, 1990). "soft" and "robust" (Seo and Obermayer, 2003)
        raise the likelihood of the sample's class in a mixture of Gaussians, against the other classes or
        against all.
    n_epochs : int
        The passes over the data. With 0, the prototypes stay as `init` makes them.
    learning_rate : float or (float, float)
        A constant, or its first and last value; at most 1. For "glvq", "gmlvq" and any `solver`, it applies
        to the data scaled to a total variance of 1.
    schedule : {"geometric", "power", "inverse", "linear"}
        How the rate gets from first to last with each sample, as in `SOM`.
    window : float, optional
        "lvq2.1" and "soft" learn only from samples whose two distances have a ratio above
        `(1 - window) / (1 + window)`. With None they learn from all, and may drive the prototypes apart.
    sigma : float, optional
        The Gaussians' standard deviation for "soft" and "robust"; 0 gives their hard limits. By default it is
        a quarter of the root of the data's total variance.
    activation : str or fastci.neural.functions.Activation
    steepness : float
        For "glvq" and "gmlvq".
    n_components : int, optional
        The dimensions that "gmlvq" maps to; by default all.
    matrix_rate : float
        The share of the learning rate at which "gmlvq" changes its map, if there is no `solver`.
    solver : str or an object of fastci.neural.optimizers, optional
        Takes steps on the mean gradient of `batch_size` samples. With None, each sample makes its moves at
        once.
    batch_size : int
    init : {"k-means", "sample"} or array-like of shape (prototypes, features)
        Start from each class's cluster means, from random rows of it, or from these, sorted by class.
    shuffle : bool
        Whether each epoch takes the rows in a new random order, or in their own.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        float32 if the data were.
    prototype_labels_ : ndarray of shape (prototypes,)
    components_ : ndarray of shape (n_components, features) or None
        The map of "gmlvq". The sums of its squared columns are the features' relevances, and add up to 1.
    loss_curve_ : list of float
        Each epoch's mean loss, taken as the prototypes move. For "soft" and "robust" it is minus `sigma**2`
        times the log of the likelihood ratio, and for Kohonen's two rules the share of errors.
    classes_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the data had names for its columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastci.neural import LVQ
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LVQ(rule="gmlvq", random_state=0).fit(X, y)
    >>> model.prototypes_.shape, model.score(X, y) > 0.95
    ((3, 4), True)
    """

    def __init__(
        self,
        n_prototypes: int | Mapping[Any, int] = 1,
        *,
        rule: Literal["glvq", "gmlvq", "lvq1", "lvq2.1", "soft", "robust"] = "glvq",
        n_epochs: int = 30,
        learning_rate: float | tuple[float, float] = (0.03, 0.001),
        schedule: Literal["geometric", "power", "inverse", "linear"] = "geometric",
        window: float | None = 0.05,
        sigma: float | None = None,
        activation: "str | Activation" = "logistic",
        steepness: float = 10.0,
        n_components: int | None = None,
        matrix_rate: float = 0.1,
        solver: "str | Solver | None" = None,
        batch_size: int = 32,
        init: Literal["k-means", "sample"] | ArrayLike = "k-means",
        shuffle: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.rule = rule
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.window = window
        self.sigma = sigma
        self.activation = activation
        self.steepness = steepness
        self.n_components = n_components
        self.matrix_rate = matrix_rate
        self.solver = solver
        self.batch_size = batch_size
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prototypes_")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the prototypes from the rows of `X`, of shape (samples, features), and their classes `y`."""
        with undone_on(BaseException, self):
            plan, y = self._plan(), validate_data(self, y=for_sklearn(y, "y"))
            data = for_kernel(checked_table(self, X, True, order="C"))
            check_consistent_length(data, y)
            check_classification_targets(y)
            magnitude, (self.classes_, counts) = largest_magnitude(data, "X"), self._classes(y)
            codes, components = np.searchsorted(self.classes_, y), self._components(data.shape[1])
            check_memory(
                64.0 * (sum(counts) + data.shape[1] * bool(components)) * (data.shape[1] + 8)
                + 64.0 * plan.n_epochs,
                f"training {sum(counts)} prototypes of {data.shape[1]} features",
                "lower n_prototypes or n_epochs, or drop features",
            )
            frame, labels = standard_frame(data, magnitude), np.repeat(np.arange(len(counts)), counts)
            rule, start = self._rule(frame), self._start(data, codes, counts, plan.seed)
            if rule.kind not in (GLVQ, GMLVQ) and plan.solver is None:  # Exact scaling keeps ties.
                exact = Frame(np.zeros(data.shape[1]), scale_for(1 / frame.scale))
                rule, frame = rule._replace(variance=rule.variance * (exact.scale / frame.scale) ** 2), exact
            matrix = start_matrix(data, frame, components) if components else np.empty((0, data.shape[1]))
            prototypes, matrix, curve = train(data, codes, frame, start, labels, matrix, rule, plan)
            if not np.abs(prototypes).max() <= min(float(np.finfo(data.dtype).max), LARGEST_VALUE):
                raise ValueError(FLEW_APART)
            self.prototypes_, self.prototype_labels_ = prototypes.astype(data.dtype), self.classes_[labels]
            self.components_ = matrix.astype(data.dtype, order="C") if components else None
            self.loss_curve_ = (
                curve / frame.scale / frame.scale if rule.kind in (SOFT, ROBUST) else curve
            ).tolist()
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of the nearest prototype to each row of `X`; of equally near ones, the first."""
        data, prototypes, labels = self._mapped(X)
        return labels[nearest(data, prototypes).units[:, 0]]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return `(b - a) / (a + b)` for each row and class: from -1 to 1, and above 0 for the winner.

        a and b are the squared distances to the nearest prototype of that class and of any other. Of two
        classes, only the second is given.
        """
        data, prototypes, labels = self._mapped(X)
        # The scores are ratios, so values whose squares would underflow can be scaled up.
        magnitude = max(largest_magnitude(data, "X"), float(np.abs(prototypes).max()))
        if magnitude < 1e-100:
            scale = np.float64(scale_for(magnitude))
            data, prototypes = for_kernel(data * scale), prototypes * scale
        table = distance_table(data, prototypes, PLAIN)
        own = np.column_stack([table[:, labels == label].min(1) for label in self.classes_]) ** 2
        least, second = np.partition(own, 1, axis=1).T[:2, :, None]
        other = np.where(own == least, second, least)
        scores = (other - own) / np.maximum(other + own, np.finfo(float).tiny)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _plan(self) -> Plan:
        curve = as_choice(self.schedule, "schedule", CURVES)
        return Plan(
            n_epochs=as_int(self.n_epochs, "n_epochs", high=2**31),
            learning_rate=checked_schedule(self.learning_rate, "learning_rate", curve, 1, curve == "linear"),
            matrix_share=as_float(self.matrix_rate, "matrix_rate", 0, 1e6),
            solver=None if self.solver is None else as_solver(self.solver),
            batch_size=as_int(self.batch_size, "batch_size", 1),
            shuffle=as_bool(self.shuffle, "shuffle"),
            seed=as_seed(self.random_state, "random_state"),
        )

    def _rule(self, frame: Frame) -> Rule:
        window = 1.0 if self.window is None else as_float(self.window, "window", high=1, positive=True)
        sigma = 0.25 if self.sigma is None else min(as_float(self.sigma, "sigma", 0) * frame.scale, 1e100)
        return Rule(
            kind=RULES.index(self.rule),
            least_ratio=((1 - window) / (1 + window)) ** 2,
            variance=sigma * sigma if sigma > 1e-100 else 0.0,
            unit=as_activation(self.activation),
            steepness=as_float(self.steepness, "steepness", high=1e6, positive=True),
        )

    def _components(self, features: int) -> int:
        """Return the rows of the learned map, which are 0 if there is none."""
        count = features if self.n_components is None else as_int(self.n_components, "n_components", 1)
        if as_choice(self.rule, "rule", RULES) != "gmlvq":
            return 0
        if count > features:
            raise ValueError(f"n_components must be at most n_features={features}, got {count}")
        return count

    def _classes(self, y: Any) -> tuple[Array, list[int]]:
        """Return the classes in order, and the number of prototypes of each."""
        classes, wanted = np.unique(y), self.n_prototypes
        if not isinstance(wanted, Mapping):
            wanted = dict.fromkeys(classes.tolist(), wanted)
        elif lacking := [label for label in classes.tolist() if label not in wanted]:
            raise ValueError(f"n_prototypes lacks the class {lacking[0]!r}")
        elif len(wanted) > len(classes):
            classes = np.unique(list(wanted))
        if len(classes) < 2:
            raise ValueError("y must have at least 2 classes, got 1 class")
        if strange := [label for label in classes.tolist() if label not in wanted]:
            raise ValueError(f"the classes in n_prototypes must have one type, unlike {strange[0]}")
        return classes, [as_int(wanted[label], "n_prototypes", 1) for label in classes.tolist()]

    def _start(self, X: Floats, codes: Ints, counts: list[int], seed: int) -> Floats:
        if self.init is not None and not isinstance(self.init, str):
            return given(self.init, X, (sum(counts),), "prototypes")
        init = as_choice(self.init, "init, if not an array,", ("k-means", "sample"))
        if len(absent := np.setdiff1d(np.arange(len(counts)), codes)):
            raise ValueError(
                f"y lacks the class {self.classes_.tolist()[absent[0]]!r}, so init must be an array"
            )
        return np.vstack(
            [start_of_class(X[codes == code], n, init, seed ^ code) for code, n in enumerate(counts)]
        )

    def _mapped(self, X: ArrayLike) -> tuple[Floats, Floats, Array]:
        """Return the rows, the prototypes and their labels, checked anew since users may assign them."""
        check_is_fitted(self)
        data, labels = (
            for_kernel(checked_table(self, X, False, order="C")),
            np.asarray(self.prototype_labels_),
        )
        prototypes = as_matrix(self.prototypes_, "prototypes_", n_columns=data.shape[1])
        if np.size(self.classes_) < 2:
            raise ValueError(f"classes_ must have at least 2 classes, got {self.classes_!r}")
        if labels.shape != (len(prototypes),) or not np.array_equal(np.unique(labels), self.classes_):
            raise ValueError("prototype_labels_ must have a label for each prototype, and each of classes_")
        if self.components_ is not None:
            largest_magnitude(data, "X")
            matrix = as_matrix(self.components_, "components_", n_columns=data.shape[1])
            largest_magnitude(matrix, "components_")
            with one_blas_thread():
                data, prototypes = for_kernel(data @ matrix.T), prototypes @ matrix.T
        largest_magnitude(prototypes, "prototypes_")
        return data, prototypes, labels
