import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unmask.core import long_arrays
from unmask.core.long_arrays import Spool, joined, looped, mapped

pytestmark = pytest.mark.any_version


@settings(max_examples=200)
@given(
    st.lists(st.integers(0, 20), min_size=1, max_size=4).filter(any),
    st.integers(-50, 50),
    st.integers(0, 100),
    st.slices(100).filter(lambda span: span.step in (None, 1)),
)
def test_long_arrays_read_as_real_ones_do(tmp_path_factory, lengths, first, length, span):
    parts = [np.random.default_rng(n).random(n, np.float32) for n in lengths]
    expected = np.resize(np.roll(-np.concatenate(parts), -first), length)[span]
    with pytest.MonkeyPatch.context() as patch, Spool(tmp_path_factory.getbasetemp()) as spool:
        patch.setattr(long_arrays, "PIECE", 7)
        for kept in parts, [spool.add(np.array_split(part, 3)) for part in parts]:
            found = looped(mapped(np.negative, joined(kept)), first, length)[span]
            np.testing.assert_array_equal(np.asarray(found), expected)
            assert found.any() == expected.any()
