import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardenpath.scorer.words import score_words
from tests.lm.tiny import ARCHITECTURES, WORDS, plain_log_probabilities, tiny_checkpoint

sentences = st.lists(st.sampled_from(["the", "King", "sees", "queen,", "don't", "helps."]), max_size=12).map(" ".join)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def checkpoint(request):
    return tiny_checkpoint(request.param)


def test_a_word_gets_the_sum_of_its_tokens(checkpoint):
    ids = [WORDS.index(token) + 2 for token in "the king , do n't .".split()]
    by_token = -plain_log_probabilities(checkpoint.model, ids)[range(6), ids].detach().numpy()
    scores = score_words(checkpoint, ["The  king, don’t."])
    assert scores.words == [["The", "king,", "don’t."]]
    np.testing.assert_allclose(scores.surprisal[0], [by_token[0], by_token[1:3].sum(), by_token[3:].sum()], atol=1e-5)


@settings(max_examples=20)
@given(st.lists(sentences, max_size=8))
def test_surprisal_does_not_depend_on_the_batch(checkpoint, batch):
    for sentence, together in zip(batch, score_words(checkpoint, batch).surprisal, strict=True):
        np.testing.assert_allclose(together, score_words(checkpoint, [sentence]).surprisal[0], atol=1e-5)


@settings(max_examples=20)
@given(sentences, sentences, sentences)
def test_no_network_can_see_ahead(checkpoint, start, one_ending, another):
    first, second = (score_words(checkpoint, [f"{start} {end}"]).surprisal[0] for end in (one_ending, another))
    shared = len(start.split())
    np.testing.assert_allclose(first[:shared], second[:shared], atol=1e-5)


def test_an_unknown_word_and_the_rest_of_its_sentence_get_no_number(checkpoint):
    scores = score_words(checkpoint, ["the wizard, sees the king", "<s> the", "the king"])
    assert [np.isnan(values).tolist() for values in scores.surprisal] == [[False, *[True] * 4], [True] * 2, [False] * 2]
    assert scores.unknown_words == ["wizard,", "<s>"]
