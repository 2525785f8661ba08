import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gardenpath
from gardenpath.errors import InputError
from gardenpath.inputs.predictions import parse_prediction
from gardenpath.inputs.suite import read_suite


def holds(text):
    return parse_prediction(text).holds(lambda region: {"a": 1, "b-c": 10}[region.condition] * (region.number or 7))


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("(2;%a%) < (1;%b-c%) & 1 < 2 & 2 < 1", False),
        ("(1;%b-c%) - (2;%a%) - 3 = 5.0005", True),
        ("(1;%b-c%) - [(2;%a%) - 3] = 11", True),
        ("((*;%a%) > 8) | 1 < 2 & -1 - -2 > .5", True),
        ("[" * 4000 + "1 > 2" + "]" * 4000, False),
    ],
    ids=range(5),
)
def test_a_prediction_follows_the_usual_precedence(text, truth):
    assert holds(text) is truth


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + 2", "compares nothing"),
        ("1 < 2 < 3", "mixes"),
        ("[1 < 2)", "character 7"),
        ("exit() > 0", "'e'"),
        ("1 <", "ends"),
    ],
)
def test_a_faulty_prediction_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_prediction(text)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from("(1;%a%) (*;%a%) 2 . + - < > = & | ( ) [ ] % ²".split()), max_size=9))
def test_any_text_is_a_prediction_or_a_clear_error(tokens):
    with suppress(InputError):
        assert holds(" ".join(tokens)) in (True, False)


def test_accuracy_is_that_of_the_scored_regions(checkpoint_file, tmp_path):
    def regions(*texts):
        return [{"region_number": number, "content": text} for number, text in enumerate(texts, start=1)]

    verbs, nouns = ["sees", "helps", "do", "and", "wizard"], ["king", "queen", "the", "king", "king"]
    items = [
        {
            "conditions": [
                {"condition_name": name, "regions": regions(f" the {noun}", gap, verb)}
                for name, gap in (("a", ""), ("b", ","))
            ]
        }
        for verb, noun in zip(verbs, nouns, strict=True)
    ]
    (tmp_path / "own.json").write_text(json.dumps({"predictions": [{"formula": "(3;%a%) > (3;%b%)"}], "items": items}))
    (result,) = gardenpath.suite(tmp_path / "own.json", checkpoint_file).itertuples()
    a, b = (
        gardenpath.score(
            [f"the {noun} {gap} {verb}" for verb, noun in zip(verbs[:4], nouns, strict=False)], checkpoint_file
        )
        .groupby("sentence_id")["surprisal"]
        .last()
        for gap in ("", ",")
    )
    assert (result.suite, result.accuracy, result.items, result.skipped) == ("own", (a > b).mean(), 4, 1)
    wilson = stats.binomtest((a > b).sum(), 4).proportion_ci(method="wilson")
    assert (result.low, result.high) == pytest.approx(wilson, abs=1e-6)


def test_the_published_suites_are_read(data):
    assert sum(len(read_suite(path).items) for path in (data / "syntaxgym").glob("*.json")) == 433
