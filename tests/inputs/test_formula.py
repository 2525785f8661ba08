from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gardenpath.errors import InputError
from gardenpath.inputs.formula import is_surprisal, parse_formula


def names(terms):
    return [":".join(map(str, term)) or "1" for term in terms]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a * b * c", "1 a b c a:b a:c b:c a:b:c"),
        ("b:a + a", "1 a b:a"),
        ("(a + b + c)^2 - a:b", "1 a b c a:c b:c"),
        ("a / b / c", "1 a a:b a:b:c"),
        ("0 + a", "a"),
        ("-1 + a", "a"),
        ("log(a) + I(-a^2/2)", "1 log(a) I(-a^2/2)"),
    ],
)
def test_terms_expand_as_in_r(text, terms):
    assert names(parse_formula(f"y ~ {text} + (1 | g)").fixed) == terms.split()


def test_random_terms_expand_as_in_lme4():
    random = parse_formula("y ~ x + (x || a/b) + (0 + x + z | `c d`)").random
    assert [(":".join(part.group), *names(part.terms)) for part in random] == [
        *(("b:a", "1"), ("b:a", "x"), ("a", "1"), ("a", "x")),
        ("c d", "x", "z"),
    ]


def test_the_baseline_loses_every_surprisal_term():
    formula = parse_formula("y ~ surp * x + surp_prev + I(surp^2) + surplus + (surp || s) + (surp + x | i)")
    baseline = formula.without(is_surprisal)
    assert names(baseline.fixed) == ["1", "x", "surplus"]
    assert [names(part.terms) for part in baseline.random] == [["1"], ["1", "x"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x", "no random effects"),
        ("y x", "'x' at character 3"),
        ("y ~ x + (1 | g", "ends where '\\)' should be"),
        ("y ~ exec(x) + (1 | g)", "cannot use 'exec'"),
        ("y ~ I(__import__('os')) + (1 | g)", "character 7"),
        ("y ~ x^z + (1 | g)", "inside I"),
        ("y ~ y + (1 | g)", "both sides"),
        ("y ~ " + "(" * 99 + "x" + ")" * 99, "nest 30 deep"),
        ("y ~ " + "x + " * 10_000, "500 names and symbols"),
        ("y ~ (1 | g) + " + "*".join(f"x{n}" for n in range(40)), "more than 1,024 terms"),
    ],
    ids=range(10),
)
def test_a_faulty_formula_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from("a b 0 1 2.5 1e999 + - * / : ^ ( ) | || ~ , I( poly( C( log( ` ²".split()), max_size=12)
)
def test_any_text_is_a_formula_or_a_clear_error(tokens):
    with suppress(InputError):
        assert "g" in parse_formula(f"y ~ (1 | g) + {' '.join(tokens)}").groups
