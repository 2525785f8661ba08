import pytest
from hypothesis import given
from hypothesis import strategies as st

from gardenpath.lm.tokens import tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't, he’d say.", "do n't , he 'd say ."),
        ("No-one's can't o'clock", "no-one 's ca n't o'clock"),
        ("“1,000.5” at 9:30...", '" 1,000.5 " at 9:30 . . .'),
        ("Cafe\u0301\u00a0हिन्दी", "café हिन्दी"),
        ("<s>", "< s >"),
    ],
)
def test_punctuation_and_clitics_are_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@given(st.text("an'’ts-,.1é\u0301Σ \t\u00a0"))
def test_a_word_has_the_same_tokens_alone_as_in_its_sentence(sentence):
    assert tokenize(sentence) == [token for word in sentence.split() for token in tokenize(word)]
