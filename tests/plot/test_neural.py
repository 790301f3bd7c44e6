import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import fastci
from fastci import plot
from fastci.neural import SOM, Hopfield
from tests.plot.drawn import band_of, drawn, image_of, overlaps, texts_of
from tests.plot.models import X


@pytest.fixture(params=["rectangular", "hexagonal"])
def som(request):
    return SOM((4, 7), topology=request.param, random_state=0).fit(X)


def cells_of(ax):
    return image_of(ax) if ax.images else ax.collections[0].get_array().reshape(4, 7)


def test_the_u_matrix_and_its_labels(som):
    labels = som.majority_labels(X, np.where(X[:, 0] > 0.5, "a long label", "short"))
    ax = drawn(plot.u_matrix(som, labels=labels))
    assert_array_equal(cells_of(ax), som.u_matrix())
    places = {
        (int(text.get_position()[1]), int(text.get_position()[0])): text.get_text() for text in ax.texts
    }
    assert places == dict(np.ma.ndenumerate(labels))
    assert len(places) < labels.size
    assert not overlaps(ax.texts)
    assert ax.yaxis_inverted()


def test_hits(som):
    ax = plot.hits(som, X[:9])
    assert_array_equal(cells_of(ax), som.hit_counts(X[:9]))
    empty, single = (ax.images or ax.collections)[0].to_rgba(np.array([0, 1]))[:, :3]
    assert np.ptp(empty) == 0 < np.ptp(single)


def test_hexagons_touch_as_the_maps_units_do():
    ax = drawn(plot.u_matrix(SOM((2, 2), topology="hexagonal", random_state=0).fit(X)))
    centers = [
        ax.transData.transform(path.vertices[:6]).mean(axis=0) for path in ax.collections[0].get_paths()
    ]
    assert_allclose(pdist(centers) / pdist(centers)[0], [1, 1, np.sqrt(3), 1, 1, 1])


def test_component_planes(som, pyplot):
    som.fit(pd.DataFrame(X, columns=["a", "b", "c"]))
    given = pyplot.subplots(2, 2)[1]
    axes = plot.component_planes(som, ["c", 0], ax=given)
    assert axes.tolist() == given[0].tolist()
    assert [ax.get_title() for ax in axes] == ["c", "a"]
    assert_array_equal([cells_of(ax) for ax in axes], [som.weights_[..., 2], som.weights_[..., 0]])
    with pytest.raises(ValueError, match="ax must hold 3 axes, got 2"):
        plot.component_planes(som, ax=given[1])


@pytest.mark.parametrize("shape", [(1, 1), (1, 60), (60, 1)])
def test_thin_maps_fill_the_picture(shape):
    ax = drawn(plot.u_matrix(SOM(shape, topology="hexagonal", random_state=0).fit(X)))
    assert ax.bbox.size.min() > 30


def test_patterns_are_tiles_with_gaps_between():
    ax = plot.patterns({"stored": [[1, 1, -1], [-1, 1, 1]], "probe": [0.5, -1, 1]}, (1, 3))
    gap = np.nan
    assert_array_equal(image_of(ax), [[1, 1, -1, gap, -1, 1, 1], [gap] * 7, [0.5, -1, 1, *[gap] * 4]])
    assert (texts_of(ax.get_yticklabels()), ax.get_yticks().tolist()) == (["stored", "probe"], [0, 2])


def test_of_many_patterns_the_first_are_drawn():
    states = np.random.default_rng(0).choice([-1, 1], (500, 7))
    result = Hopfield.from_patterns(states[:1]).recall(states, max_sweeps=0)
    ax = plot.patterns(result, max_patterns=11)
    assert (np.isfinite(image_of(ax)).sum(), np.nansum(image_of(ax))) == (77, states[:11].sum())
    assert ax.get_xlabel() == "the first 11 of 500 patterns"


@pytest.mark.parametrize("order", ["cyclic", "random", "synchronous"])
def test_energy_runs_from_the_probes_to_the_recall(order):
    states = np.random.default_rng(0).choice([-1, 1], (16, 40))
    net, probes = Hopfield.from_patterns(states[:7]), states[7:]
    first, last = net.energy(probes), net.recall(probes, order=order, seed=1).energy
    lines = plot.energy(net, probes[:3], order=order, seed=1).lines
    assert_array_equal([line.get_ydata()[[0, -1]] for line in lines], np.c_[first, last][:3])
    ax = plot.energy(net, probes, order=order, seed=1, band=1)
    assert ax.lines[0].get_ydata()[-1] == np.median(last)
    assert_array_equal(band_of(ax)[:, 0], [first.min(), first.max()])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.u_matrix(SOM()), ValueError, "not fitted"),
        (lambda: plot.hits(X, X), TypeError, "som must be"),
        (
            lambda: plot.u_matrix(SOM((2, 2)).fit(X), labels=[1, 2]),
            ValueError,
            "labels must have the map's shape",
        ),
        (lambda: plot.component_planes(SOM((2, 2)).fit(X), [3]), ValueError, "features must be at most 2"),
        (lambda: plot.component_planes(SOM((2, 2)).fit(np.eye(65))), fastci.LimitError, "65 panels"),
        (lambda: plot.patterns([1, 1, 1], (2, 2)), ValueError, "shape must hold the 3 neurons"),
        (lambda: plot.patterns([1, 255]), ValueError, "from -1 to 1, got 255"),
        (lambda: plot.patterns({"a": [1], "b": [1, 1]}), ValueError, "one number of neurons"),
        (lambda: plot.energy(X, X), TypeError, "net must be"),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()
