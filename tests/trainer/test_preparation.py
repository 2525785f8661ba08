from collections import Counter
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gardenpath.errors import InputError
from gardenpath.lm.tokens import tokenize
from gardenpath.trainer import preparation
from gardenpath.trainer.preparation import Preparation
from gardenpath.v1.trainer_pb2 import Corpus


def prepare(texts, stimuli=(), **rules):
    work = Preparation(Corpus(**rules), stimuli, BytesIO())
    for language, lines in texts.items():
        work.add("".join(f"{line}\n" for line in lines), language)
    return work.finish()


def spelled(corpus, chosen):
    tokens, offsets = corpus.sentences.tokens, corpus.sentences.offsets
    return [" ".join(corpus.vocabulary.tokens[token] for token in tokens[offsets[i] : offsets[i + 1]]) for i in chosen]


@given(st.lists(st.lists(st.sampled_from("a a a b b c d e , .".split()), max_size=6), max_size=40), st.booleans())
def test_the_rules_are_those_of_a_plain_loop(drawn, drop_repeats):
    padding = [["a"] * length + ["b"] * more for length in (1, 2) for more in range(3)]
    lines = [" ".join(tokens) for tokens in drawn + padding + [tokens[::-1] for tokens in padding]]
    expected = [line for line in (dict.fromkeys(lines) if drop_repeats else lines) if line]
    counts = Counter(" ".join(expected).split())
    known = {*sorted(counts, key=lambda token: (-counts[token], token))[:5], "e", "a", "b", "z", "."}

    def words(line):
        return [token for token in line.split() if token.isalpha()]

    expected = [line for line in expected if known >= {*line.split()} and len(words(line)) <= 4]
    expected = [line for line in expected if words(line) not in (["e", "a"], ["b", "z"])]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparation, "_SENTENCES_AT_ONCE", 7)
        corpus, summary = prepare({"": lines}, ["E a.", "B z"], vocabulary=5, max_words=4, drop_repeats=drop_repeats)
    assert set(corpus.vocabulary.tokens[2:]) == known
    assert spelled(corpus, range(len(corpus.sentences))) == expected
    assert sorted([*corpus.training, *corpus.held_out[""]]) == list(range(len(expected)))
    trained = Counter(" ".join(spelled(corpus, corpus.training)).split())
    assert dict(summary.stimulus_counts) == {token: trained[token] for token in "eabz."}
    assert summary.tokens == trained.total()
    assert summary.sentences_read - sum(dropped.sentences for dropped in summary.dropped) == summary.sentences


@given(st.lists(st.text("aN't’ ,.\t\u00a0\u0301\u200b1Σ-", max_size=12), max_size=8))
def test_a_line_has_the_tokens_that_the_scorer_gives_it(drawn):
    lines = ["a b"] * 10 + drawn
    corpus, _ = prepare({"": lines})
    assert spelled(corpus, range(len(corpus.sentences))) == [" ".join(own) for own in map(tokenize, lines) if own]


def test_languages_are_balanced_in_vocabulary_and_sentences():
    texts = {"en": ["the king"] * 900 + ["the queen"] * 100, "nl": ["de koning"] * 50}
    corpus, summary = prepare(texts, vocabulary=4)
    assert set(corpus.vocabulary.tokens[2:]) == {"the", "king", "de", "koning"}
    assert Counter(spelled(corpus, corpus.training)) == {"the king": 45, "de koning": 45}
    assert spelled(corpus, corpus.held_out["nl"]) == ["de koning"] * 5
    assert dict(summary.sentences_by_language) == {"en": 45, "nl": 45}
    assert prepare(texts, balance=False)[1].sentences == 945
    assert spelled(corpus, corpus.order(1)) != spelled(corpus, corpus.order(2))


def test_running_text_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"one sentence a line.*more than 39 words: 20"):
        prepare({"": ["A whole paragraph. " * 30] * 20})
