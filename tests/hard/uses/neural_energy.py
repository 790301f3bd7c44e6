import numpy as np
from scipy import sparse

from fastci.neural import RBM, Hopfield, MLPClassifier, energy
from tests.hard import made, use

MODULES = ["fastci.neural:Annealing,Hopfield,RBM,Recall", "fastci.neural.energy"]

RANDOM = np.random.default_rng(0)
STATES, HALF = RANDOM.choice([-1, 1], (3, 4)), np.triu(RANDOM.normal(size=(4, 4)), 1)
WEIGHTS, THRESHOLDS, BITS = HALF + HALF.T, RANDOM.normal(size=4), RANDOM.integers(0, 2, (6, 4)).astype(float)
SPARSE, DISTANCES = sparse.csr_array(WEIGHTS.round()), np.array([[0, 1.0], [2, 0]])
BRIEF = {"max_iter": 1, "batch_size": 4, "random_state": 0}

NET = use(Hopfield, WEIGHTS, THRESHOLDS)
USES = [
    NET.recall(STATES).recall(STATES[0], np.array([1, 0, 3, 2])).energy(STATES).to_binary(),
    NET.anneal(2, 3, (0.1, 2.0), seed=0).stable_states().state_graph(),
    use(Hopfield, SPARSE, ties="keep")
    .recall(STATES, "random", seed=0)
    .anneal(20, beta=np.ones(3), states=STATES[0], seed=0)
    .anneal(sweeps=3, states=STATES, seed=0),
    use(Hopfield.from_patterns, STATES[:1], THRESHOLDS).recall(STATES, "synchronous").anneal(1, 3, seed=0),
    use(Hopfield.from_patterns, STATES, rule="delta", margin=1.0, max_iter=20),
    use(Hopfield.from_qubo, HALF),
    use(Hopfield.from_qubo, {(0, 1): 1.0, (2, 2): -1.0}),
    use(Hopfield.from_ising, THRESHOLDS, SPARSE),
    use(Hopfield.from_ising, {0: 1.0}, {(0, 1): 1.0}),
    use(Hopfield.from_binary, WEIGHTS, THRESHOLDS),
    use(energy.relax, NET, STATES / 2, (1.0, 2.0), max_sweeps=3),
    use(energy.relax, made(lambda: Hopfield(SPARSE)), STATES[0], np.ones(3), step=0.5),
    use(energy.penalty, BITS, np.ones(6)),
    use(energy.tour_network, DISTANCES, (3.0, 4.0)),
    use(energy.decode_tours, STATES, DISTANCES),
    use(energy.encode_tours, np.array([[1, 0, 2]])),
    use(energy.BoltzmannMachine, WEIGHTS, THRESHOLDS, n_visible=3)
    .energy(BITS)
    .probabilities()
    .score_samples(BITS[:, :3])
    .sample(5, BITS[:2, :3], burn_in=2, start_temperature=2.0, seed=0),
    use(energy.BoltzmannMachine, SPARSE).fit(BITS, max_iter=2, batch_size=4, start_temperature=2.0, seed=0),
    use(energy.BoltzmannMachine.random, 3, 1, seed=0),
    use(RBM, 3, solver="momentum", **BRIEF)
    .fit(BITS)
    .transform(BITS)
    .inverse_transform(BITS[:, :3])
    .gibbs(BITS, seed=0)
    .free_energy(BITS)
    .score_samples(BITS)
    .score(BITS)
    .partial_fit(BITS)
    .allowing(ignored=("y",)),
    use(RBM, 3, persistent=False, **BRIEF).fit(sparse.csr_array(BITS)).transform(sparse.csr_array(BITS)),
    use(
        energy.stack,
        [made(lambda: RBM(3, **BRIEF)), made(lambda: RBM(2, **BRIEF))],
        BITS,
        sample=True,
        seed=0,
    ),
    use(energy.to_mlp, [use(RBM, 3, **BRIEF).fit(BITS)], made(MLPClassifier)),
]
