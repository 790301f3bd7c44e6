import gzip
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import Permutation, minimize, problems
from fastci.evolution.problems import read_tour, read_tsplib

# The optimum, where a tour file comes with the problem, and the length of the tour 1, 2, ..., n.
LENGTHS = {
    "burma14.tsp": (None, 4562), "ulysses22.tsp": (7013, 12198), "gr24.tsp": (1272, 3436),
    "bayg29.tsp": (1610, 4625), "bays29.tsp": (2020, 5752), "att48.tsp": (10628, 49840),
    "berlin52.tsp": (7542, 22205), "kroA100.tsp": (21282, 191387), "si175.tsp": (None, 26361),
    "a280.tsp": (2579, 2808), "pcb442.tsp": (50778, 221440), "att532.tsp": (None, 309636),
    "gr666.tsp": (294358, 423710), "dsj1000.tsp": (None, 557634042), "pr1002.tsp": (259045, 349403),
    "br17.atsp": (None, 167), "ftv33.atsp": (None, 2239),
}  # fmt: skip
PLANE = """NAME : three
COMMENT : first
COMMENT : second
TYPE : TSP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 4
3 0.0 1.25e1
EOF
"""
DISTANCES = [[0, 5, 13], [5, 0, 9], [13, 9, 0]]
MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]
LAYOUTS = {
    "FULL_MATRIX": "9 1 2 3 1 9 4 5\n2 4 9 6 3 5 6 9",
    "UPPER_ROW": "1 2 3\n4 5\n6",
    "LOWER_ROW": "1\n2 4\n3 5 6",
    "UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0",
    "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0",
    "UPPER_COL": "1 2 4 3 5 6",
    "LOWER_COL": "1 2 3 4 5 6",
    "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
    "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tsplib") / "problem.tsp"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


def listed(layout, numbers):
    header = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}"
    return f"{header}\nEDGE_WEIGHT_SECTION\n{numbers}"


def located(metric, cities):
    rows = "\n".join(" ".join(map(str, [i, *city])) for i, city in enumerate(cities, 1))
    return f"DIMENSION: {len(cities)}\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n{rows}\nEOF\n"


@pytest.mark.parametrize("name", LENGTHS)
def test_public_files_give_their_lengths(corpus, name):
    path, (optimum, in_order) = corpus / "evolution" / name, LENGTHS[name]
    instance = read_tsplib(path)
    assert problems.tour_length(np.arange(len(instance)), instance) == in_order
    assert not instance.distances.diagonal().any()
    if optimum:
        assert problems.tour_length(read_tour(path.with_suffix(".opt.tour")), instance) == optimum


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_matrix(saved, layout):
    instance = read_tsplib(saved(listed(layout, LAYOUTS[layout])))
    assert_array_equal(instance, MATRIX)
    assert instance.coordinates is None


@pytest.mark.parametrize(
    ("metric", "city", "distance"),
    [
        ("EUC_2D", [1.5, 2], 3),
        ("EUC_3D", [2, 3, -6], 7),
        ("CEIL_2D", [1, 1], 2),
        ("MAN_2D", [1.3, -1.3], 3),
        ("MAN_3D", [1, -2, 3], 6),
        ("MAX_2D", [1, -2.5], 3),
        ("MAX_3D", [1, 2, -7], 7),
        ("ATT", [10, 0], 4),
        ("GEO", [0, 1.30], 167),
        ("XRAY1", [350, 3, 4], 1000),
        ("XRAY2", [350, 3, 11.5], 1000),
    ],
)
def test_each_metric_gives_its_distance_and_that_of_tsplib95(saved, metric, city, distance):
    origin = [0] * len(city)
    assert_array_equal(read_tsplib(saved(located(metric, [origin, city]))), [[0, distance], [distance, 0]])
    path = saved(located(metric, np.random.default_rng(0).uniform(-80, 80, (9, len(city))).round(2)))
    peer = pytest.importorskip("tsplib95").load(path)
    expected = [[(i != j) * peer.get_weight(i, j) for j in range(1, 10)] for i in range(1, 10)]
    assert np.abs(read_tsplib(path).distances - expected).max() <= (metric == "GEO")  # It takes the true pi.


@pytest.mark.parametrize(
    "text",
    [
        PLANE.replace("\n", "\r\n"),
        PLANE.replace("\n", "\r"),
        PLANE.replace("\n", " \n\n  "),
        PLANE.replace(" ", "\t"),
        PLANE.replace(" : ", ":"),
        PLANE.replace(" : ", " "),
        PLANE.replace("SECTION", "SECTION:"),
        PLANE.replace("\nEOF\n", ""),
        PLANE.replace("1 0 0\n2 3 4", "2 3 4\n1 0 0"),
        PLANE.lower(),
        "\ufeff" + PLANE + "anything",
    ],
)
def test_ways_of_saving_a_file_agree(saved, text):
    instance = read_tsplib(saved(text))
    assert (instance.name, instance.comment, instance.metric) == ("three", "first\nsecond", "EUC_2D")
    assert_array_equal(instance.coordinates, [[0, 0], [3, 4], [0, 12.5]])
    assert_array_equal(instance, DISTANCES)


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        (PLANE.replace("2 3 4", "2 3,5 4"), 9, "got '3,5'"),
        (PLANE.replace("2 3 4", "2 3_5 4"), 9, "got '3_5'"),
        (PLANE.replace("2 3 4", "2 3 nan"), 9, "got nan"),
        (PLANE.replace("2 3 4", "2 3"), 9, "2 coordinates, got 2 numbers"),
        (PLANE.replace("2 3 4", "1 3 4"), 9, "got 1 again"),
        (PLANE.replace("1 0 0", "0 0 0"), 8, "from 1 to 3, got 0"),
        (PLANE.replace(": 3", ": 2"), 10, "3 cities, but DIMENSION calls for 2"),
        (PLANE.replace(": 3", ": 99999999999999"), 10, "has 3 cities"),
        (PLANE.replace(": 3", ": -3"), 5, "DIMENSION must be"),
        (PLANE.replace("DIMENSION : 3", ""), None, "DIMENSION is missing"),
        (PLANE.replace("NODE_COORD_SECTION", ""), 8, "expected a keyword"),
        (PLANE.replace(": TSP", ": CVRP"), 4, "TSP or ATSP, got 'CVRP'"),
        (PLANE.replace("EUC_2D", "SPECIAL"), 6, "got 'SPECIAL'"),
        (PLANE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), 11, "adds conditions"),
        (PLANE.replace("EOF", "EDGE_WEIGHT_SECTION\n1 2 3"), 11, "need the type EXPLICIT"),
        (PLANE.replace("EOF", "DIMENSION: 3"), 11, "second time"),
        ("Cities\n" + PLANE, 1, "got 'CITIES'"),
        (listed("UPPER_ROW", "1 2 3\n4 5"), 6, "5 numbers, but DIMENSION calls for 6"),
        (listed("UPPER_ROW", ""), 4, "0 numbers"),
        ("\n", None, "the file is empty"),
    ],
)
def test_a_fault_names_its_file_and_line(saved, text, line, reason):
    with pytest.raises(fastci.FormatError, match=reason) as caught:
        read_tsplib(path := saved(text))
    assert (caught.value.path, caught.value.line) == (str(path), line)


@pytest.mark.parametrize("text", ["DIMENSION: 3\nTOUR_SECTION\n2\n3\n1", "tour_section 2 3 1 -1\n-1\nEOF"])
def test_a_tour_counts_from_zero(saved, text):
    assert_array_equal(read_tour(saved(text)), [1, 2, 0])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("TOUR_SECTION\n1 2 -1\n2 1 -1", "line 3: a second tour"),
        ("TOUR_SECTION\n1 2", "line 2: .* and then -1"),
        ("TOUR_SECTION\n-1", "must list its cities"),
        ("TOUR_SECTION\n1\n3 -1", "line 3: .* got 3"),
        ("DIMENSION: 3\nTOUR_SECTION\n1 2 -1", "has 2 cities"),
        (PLANE, "must be TOUR"),
    ],
)
def test_a_faulty_tour_is_refused(saved, text, reason):
    with pytest.raises(fastci.FormatError, match=reason):
        read_tour(saved(text))


def test_the_matrix_must_fit_in_memory(saved, monkeypatch):
    monkeypatch.setattr("fastci._core.memory.physical_memory", lambda: 50)
    instance = read_tsplib(saved(PLANE))
    with pytest.raises(fastci.LimitError, match="3 cities"):
        np.asarray(instance)


def test_an_instance_is_zipped_stored_and_searched(tmp_path):
    (tmp_path / "three.tsp.gz").write_bytes(gzip.compress(PLANE.encode()))
    fastci.save(read_tsplib(tmp_path / "three.tsp.gz"), tmp_path / "three.npz")
    instance = pickle.loads(pickle.dumps(fastci.load(tmp_path / "three.npz")))
    assert not np.asarray(instance).flags.writeable
    assert np.array(instance).flags.writeable
    assert minimize(problems.tour_length, Permutation(3), generations=1, args=(instance,)).fun == 27
