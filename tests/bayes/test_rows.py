"""Changing the rows of many tables at once."""

import numpy as np
from numpy.testing import assert_array_equal

from fastci.bayes._rows import SMALL, map_rows


def test_each_table_is_changed_as_it_would_be_alone():
    rng, seen = np.random.default_rng(0), []
    shapes = [(2,), (3, 9), (3, 4, 2), (SMALL // 2, 2), (SMALL // 2 + 1, 2), (1,), (9,)]
    tables = {str(shape): rng.random(shape[::-1]).T for shape in shapes}

    def change(rows):
        seen.append(rows.shape)
        return rows.cumsum(axis=1)

    changed = map_rows(change, tables)
    assert list(changed) == list(tables)
    assert seen == [(13 + SMALL // 2, 2), (4, 9), (SMALL // 2 + 1, 2), (1, 1)]
    for name, table in tables.items():
        assert_array_equal(changed[name], table.cumsum(axis=-1), strict=True)
