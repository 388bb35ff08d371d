import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.ranks import ranked_in_windows


@given(st.integers(1, 70), st.floats(0, 0.999), st.integers(1, 140), st.booleans())
def test_ranks_equal_those_of_a_sort(span, share, columns, ties):
    values = np.random.default_rng(span).exponential(3, (span + 9, columns)).astype(np.float32)
    values, firsts, rank = values.round() if ties else values, np.array([0, 9, 4, 4]), int(share * span)
    expected = [np.sort(values[first : first + span], axis=0)[rank] for first in firsts]
    np.testing.assert_array_equal(ranked_in_windows(values, firsts, span, rank), expected)
