"""How often agglomeration finds the number of Gaussian blobs: `python -m benchmarks.cluster_counts`."""

import numpy as np
from scipy.spatial.distance import pdist

SEEDS = range(5000, 5100)  # Keep these out of any tuning.


def blobs(seed, gap, imbalance):
    """Return samples of blobs of unit variance, whose nearest centers are `gap` apart, and their number."""
    generator = np.random.default_rng(seed)
    shape = generator.integers(2, 8), generator.choice([2, 3, 5, 10])
    centers = max(generator.uniform(size=(20, *shape)), key=lambda each: pdist(each).min())
    shares = imbalance ** generator.uniform(size=len(centers))
    labels = generator.choice(len(centers), 500, p=shares / shares.sum())
    return centers[labels] * gap / pdist(centers).min() + generator.normal(size=(500, shape[1])), len(centers)


def main():
    from fastci.fuzzy import FuzzyCMeans

    model = FuzzyCMeans(14, objective="agglomeration", random_state=0)
    for imbalance in 1, 8:
        for gap in 4, 6, 10:
            cases = (blobs(seed, gap, imbalance) for seed in SEEDS)
            right = sum(len(model.fit(X).cluster_centers_) == count for X, count in cases)
            print(f"sizes up to {imbalance}:1, gap {gap}: {right} of {len(SEEDS)}", flush=True)


if __name__ == "__main__":
    main()
