import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardenpath.lm import predictions
from gardenpath.scorer.words import Encoded
from gardenpath.v1.scorer_pb2 import Scoring
from tests.lm.tiny import ARCHITECTURES, WORDS, plain_log_probabilities, scores, surprisal, tiny_checkpoint

sentences = st.lists(st.sampled_from(["the", "King", "sees", "queen,", "don't", "helps."]), max_size=12).map(" ".join)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def checkpoint(request):
    return tiny_checkpoint(request.param)


def test_a_word_gets_the_sum_of_its_tokens(checkpoint):
    ids = [WORDS.index(token) + 2 for token in "the king , do n't .".split()]
    by_token = -plain_log_probabilities(checkpoint.model, ids)[range(6), ids].detach().numpy()
    (values,) = surprisal(checkpoint, ["The  king, don’t."])
    np.testing.assert_allclose(values, [by_token[0], by_token[1:3].sum(), by_token[3:].sum()], atol=1e-5)
    (values,) = surprisal(checkpoint, ["The  king, don’t."], punctuation=False)
    np.testing.assert_allclose(values, [by_token[0], by_token[1], by_token[3:5].sum()], atol=1e-5)


@settings(max_examples=20)
@given(st.lists(sentences, max_size=8))
def test_surprisal_does_not_depend_on_the_batch(checkpoint, batch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictions, "LOGITS_AT_ONCE", {"cpu": 50})
        patch.setattr(type(checkpoint), "batch_nodes", 30)
        together = surprisal(checkpoint, batch, entropy=True)
    for sentence, values in zip(batch, together, strict=True):
        np.testing.assert_allclose(values, surprisal(checkpoint, [sentence])[0], atol=1e-5)


@settings(max_examples=20)
@given(sentences, sentences, sentences)
def test_no_network_can_see_ahead(checkpoint, start, one_ending, another):
    first, second = (surprisal(checkpoint, [f"{start} {end}"])[0] for end in (one_ending, another))
    shared = len(start.split())
    np.testing.assert_allclose(first[:shared], second[:shared], atol=1e-5)


@settings(max_examples=20)
@given(sentences, sentences)
def test_a_context_is_read_but_not_scored(checkpoint, context, sentence):
    whole = surprisal(checkpoint, [f"{context} {sentence}"])[0]
    np.testing.assert_allclose(
        surprisal(checkpoint, [sentence], [context])[0], whole[len(context.split()) :], atol=1e-5
    )


def test_entropy_rank_and_likeliest_tokens_are_those_of_the_plain_distribution(checkpoint):
    ids = [WORDS.index(token) + 2 for token in "the king , sees".split()]
    logs = plain_log_probabilities(checkpoint.model, ids).detach().numpy()
    entropy = -(np.exp(logs) * logs).sum(axis=1)
    found = {name: values[0] for name, values in scores(checkpoint, ["the king, sees"], entropy=True, top=3).items()}
    np.testing.assert_allclose(found["token_entropy"], entropy[[0, 1, 3]], atol=1e-5)
    np.testing.assert_allclose(found["token_entropy_reduction"], entropy[[0, 1, 3]] - entropy[[1, 3, 4]], atol=1e-5)
    order = np.argsort(-logs, axis=1)
    assert found["token_rank"].tolist() == [order[place].tolist().index(ids[place]) + 1 for place in (0, 1, 3)]
    assert found["likeliest_tokens"].tolist() == order[[0, 1, 3], :3].tolist()


def test_an_unknown_word_and_the_rest_of_its_sentence_get_no_number(checkpoint):
    texts = ["the wizard, sees the king", "<s> the", "the king"]
    assert [np.isnan(values).tolist() for values in surprisal(checkpoint, texts)] == [
        [False, *[True] * 4],
        [True] * 2,
        [False] * 2,
    ]
    assert Encoded.of(checkpoint, Scoring(), texts).unknown_words == ["wizard,", "<s>"]
