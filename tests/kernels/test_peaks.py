import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmc.estimators.tallying import held, no_peaks
from fastmc.kernels.peaks import KEPT, add_peaks


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(0, 2**32),
    st.lists(st.integers(1, 3000), min_size=1, max_size=6),
    st.sampled_from([1, 2, 7, 10**9]),
    st.sampled_from([1e-320, 1.0, 1e290]),
    st.booleans(),
)
def test_the_largest_are_kept_whatever_their_ties_and_order(seed, sizes, levels, unit, rising):
    terms = np.random.default_rng(seed).integers(-levels, levels, sum(sizes)) * unit
    terms = terms[np.argsort(abs(terms))] if rising else terms
    peaks = no_peaks(np.zeros(1))
    for part in np.split(terms, np.cumsum(sizes)[:-1]):
        add_peaks(peaks, 0, part)
    kept, expected = (
        np.sort(np.append(np.zeros(KEPT), x))[-KEPT:] for x in (held(peaks), abs(terms))
    )
    np.testing.assert_array_equal(kept, expected)
