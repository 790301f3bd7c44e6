import numpy as np

import fastci.compat.skfuzzy as fuzz
from tests.hard import fixed, use

X, Y = np.arange(1.0, 6), np.arange(2.0, 10, 2)
A, B = np.array([0, 0.5, 1, 0.25, 0]), np.array([0, 1, 0.5, 0])
R, IMAGE = np.minimum.outer(A, B), np.arange(24.0).reshape(4, 6) ** 2 % 200
DATA, CENTERS = np.random.default_rng(0).normal(size=(2, 9)), np.eye(2)
INIT = np.array([[0.3, 0.6, 0.9] * 3, [0.7, 0.4, 0.1] * 3])


def each(names, *args):
    return [use(getattr(fuzz, name), *args) for name in names.split()]


# These hand their arguments to NumPy, as scikit-fuzzy's do: they broadcast, and pass on NaN and its errors.
PLAIN = [
    *each("trimf piecemf ipiecemf", X, [1, 2.5, 4]),
    *each("trapmf", X, [1, 2, 3, 4.5]),
    *each("gpiecemf", X, [0, 1, 2], [3, 4, 5]),
    *each("gaussmf sigmf smf zmf", X, 2.0, 3.0),
    *each("gbellmf", X, 1.0, 2.0, 3.0),
    *each("gauss2mf dsigmf psigmf pimf", X, 1.5, 2.0, 3.0, 4.0),
    *each("cartadd cartprod classic_relation relation_min relation_product", A, B),
    *each("inner_product outer_product fuzzy_similarity nmse", A, A[::-1]),
    *each("fuzzy_add fuzzy_sub fuzzy_mult fuzzy_div fuzzy_min fuzzy_and fuzzy_or", X, A, Y, B),
    *each("dsw_add dsw_sub dsw_mult dsw_div", X, A, Y, B, 3),
    *each("addval subval multval divval", X[:2], Y[:2]),
    *each("scaleval", -2.0, X[:2]),
    *each("fuzzy_not interp10", A),
    *each("fuzzy_compare", CENTERS + 0.5),
    *each("interp_membership interp_universe lambda_cut_boundaries", X, A, 0.4),
    *each("arglcut lambda_cut", A, 0.4),
    *each("lambda_cut_series", X, A, 3),
    *each("contrast sigmoid", IMAGE, 0.3),
    *each("partial_dmf", X, "gbellmf", fixed({"a": 1.0, "b": 2.0, "c": 2.5}), "a"),
    *each("continuous_to_discrete", CENTERS, X[:2], 0.1),
    *each("view_as_blocks view_as_windows", fixed(IMAGE), (2, 3)),
    *each("defocus_local_means", IMAGE),
    *each("fire1d", A, 0.1, 1.0),
]
# These reach kernels.
COMPILED = [
    *each("centroid", X, A),
    *each("dcentroid", X, A, 2.0),
    *(use(fuzz.defuzz, X, A, mode) for mode in ("centroid", "bisector", "mom")),
    *each("maxmin_composition maxprod_composition", R.T, R),
    *each("modus_ponens", A, B, A[::-1], B[::-1]),
    *each("fire2d", IMAGE, 10.0, 255.0, 1.0),
    use(fuzz.cmeans, DATA, 2, 2.0, 1e-3, 3, seed=0),
    use(fuzz.cmeans, DATA, fixed(2), 1.5, 1e-3, 3, "cityblock", INIT),
    use(fuzz.cmeans_predict, DATA, CENTERS, 2.0, 1e-3, 3, init=INIT),
]

MODULES = ["fastci.compat.skfuzzy"]
MODULES += [f"{MODULES[0]}.{name}" for name in ["cluster", "defuzzify", "filters", "fuzzymath"]]
MODULES += [f"{MODULES[0]}.{name}" for name in ["image", "intervals", "membership"]]
# As in scikit-fuzzy, a flag is anything with a truth value, and all modes but "min" are one.
ERRORS = fuzz.DefuzzifyError, ValueError, TypeError
PLAIN_ERRORS = *ERRORS, OverflowError, NotImplementedError
USES = [
    *(each.allowing(errors=PLAIN_ERRORS, ignored=("zero_outside_x", "normalize", "mode")) for each in PLAIN),
    *(each.allowing(errors=ERRORS) for each in COMPILED),
]
