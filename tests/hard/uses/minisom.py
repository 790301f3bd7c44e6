import itertools

import numpy as np

from fastci.compat.minisom import MiniSom, asymptotic_decay, fast_norm
from tests.hard import fixed, use

X = np.random.default_rng(0).normal(size=(7, 3))


def assigned(som, **private):
    """Scripts assign these, though they are not public."""
    for name, value in private.items():
        is_plain = type(value) is np.ndarray and value.flags.carray  # Training would write into the original.
        setattr(som, f"_{name}", value.copy() if is_plain else value)
    return som


def changed(**private):
    options = {"topology": "hexagonal", "random_seed": 0}
    return use(lambda **private: assigned(MiniSom(2, 4, 3, **options), **private), **private)


def exercised(som):
    """Only the map is spoiled."""
    data, row = fixed(X), fixed(X[0])
    som = som.winner(row).quantization_error(data).topographic_error(data).distortion_measure(data)
    som = som.distance_map().train(data, fixed(9)).train_batch_offline(data, fixed(1))
    return som.update(row, fixed((0, 1)), fixed(1), fixed(4)).get_weights()


def nearest_feature(x, w):
    return abs(x - w).min(-1)


MAP = use(lambda: MiniSom(2, 4, 3, random_seed=0))
VARIANTS = zip(
    ["gaussian", "mexican_hat", "bubble", "triangle"],
    itertools.cycle(["rectangular", "hexagonal"]),
    [nearest_feature, "cosine", "manhattan", "chebyshev"],
)

MODULES = ["fastci.compat.minisom"]
USES = [
    use(fast_norm, X[0]),
    use(asymptotic_decay, 0.5, 3, 10),
    MAP.random_weights_init(X).train(X, 9, True, fixed_points={1: (0, 3)}).get_weights(),
    MAP.pca_weights_init(X).train(X, 2, use_epochs=True).train_batch_offline(X, 2).get_weights(),
    MAP.train_random(X, 9).train_batch(X, 9).update(X[0], (0, 1), 1, 4).get_weights(),
    MAP.winner(X[0]).activate(X[0]).quantization(X).quantization_error(X).topographic_error(X),
    MAP.distortion_measure(X).activation_response(X).win_map(X).labels_map(X, list("abcabca")),
    MAP.distance_map().get_euclidean_coordinates().convert_map_to_euclidean((1, 2)),
    *(
        exercised(use(MiniSom, 2, 4, 3, 2.0, 0.1, "linear_decay_to_zero", *variant, random_seed=0))
        for variant in VARIANTS
    ),
    exercised(changed(weights=np.sin(np.arange(24.0)).reshape(2, 4, 3), input_len=3)),
    exercised(changed(sigma=1.0, learning_rate=0.5, neigx=np.arange(2))),
]
# As in MiniSom, a flag is anything with a truth value, and the formulas raise whatever NumPy does.
ERRORS = ValueError, TypeError, LookupError, ArithmeticError
FLAGS = "random_order", "verbose", "use_epochs", "return_indices"
USES = [each.allowing(errors=ERRORS, ignored=FLAGS) for each in USES]
