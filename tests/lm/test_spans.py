import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gardenpath.lm.spans import Spans


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1), st.integers(2, 10), st.data())
def test_windows_and_groups_predict_each_token_once_with_enough_context(texts, window, data):
    firsts, stops = np.sort(texts).T
    begins, context = stops.cumsum() - stops, data.draw(st.integers(1, window - 1))
    tokens = np.random.RandomState(0).randint(2, size=stops.sum() + 1)
    predicted = []
    for group in Spans.of(begins, firsts, stops).in_windows(window, context).grouped(tokens, budget=20):
        for begin, first, stop, destination in zip(*group, strict=True):
            assert stop <= window
            assert begin in begins or first >= context
            predicted += enumerate(range(begin + first, begin + stop), start=destination)
    wanted = np.concatenate(list(map(np.arange, begins + firsts, begins + stops, strict=True)))
    assert sorted(predicted) == list(enumerate(wanted))
