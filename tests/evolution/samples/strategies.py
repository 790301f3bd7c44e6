from fastci.evolution import CMAES, ES


def samples():
    return {
        "cmaes": CMAES([0.5, 2], 6, active=False, restarts=2, bipop=True),
        "es": ES(2, 5, (3, 1), adaptation="success", threshold=(0.2, 0.3, 50), covariance=[[2, 1], [1, 1]]),
    }
