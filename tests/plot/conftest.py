import pytest


@pytest.fixture(autouse=True)
def pyplot():
    """Skip without matplotlib, need no display, and leave no figure open."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
