"""Equal rows, against Python's own sorting."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pdfclust._base.rows import group_rows

# Near keys differ only in the bits that the fast sort gives to the rows' numbers.
KEYS = st.builds(lambda base, step: base + step, st.sampled_from([0, 2**62]), st.integers(0, 99))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(KEYS, st.integers(0, 2)), min_size=1, max_size=40))
def test_rows_are_sorted_by_an_integer_key_and_then_by_value(pairs):
    key = np.array([key for key, _ in pairs])
    values = np.array([[value, key % 1000] for key, value in pairs], float)
    row, group = group_rows(values, key)
    distinct = sorted(set(pairs))
    assert [pairs[position] for position in row] == distinct
    assert [distinct[position] for position in group] == pairs
