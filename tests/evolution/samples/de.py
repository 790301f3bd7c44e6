from fastci.evolution import DE


def samples() -> dict:
    return {"de": DE(20, (0.4, 0.9), 0.8, strategy="best2exp", boundary="reflect")}
