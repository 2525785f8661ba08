import numpy as np
import pandas as pd
import pytest

import gardenpath
from gardenpath.api import words
from gardenpath.errors import ForbiddenError, InputError
from gardenpath.inputs.hub import allowed_source
from gardenpath.rpc.client import connect
from gardenpath.study.models import model_reference
from gardenpath.v1.scorer_pb2 import ScoreRequest

TEXTS = ["The king sees the queen.", "The queen helps."]
ROWS = pd.DataFrame(
    [
        (subject, f"s{text}", position, word)
        for subject in (1, 2)
        for text, sentence in enumerate(TEXTS)
        for position, word in enumerate(sentence.split(), start=1)
    ],
    columns=["subject", "text", "position", "word"],
)


@pytest.fixture(scope="module")
def expected(checkpoint_file):
    return gardenpath.score(TEXTS, checkpoint_file)["surprisal"].to_numpy()


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS, {"group": ["subject", "text"]}),
        (ROWS.sample(frac=1, random_state=0).drop(index=2), {"group": "text", "position": "position"}),
        (ROWS.assign(position=ROWS["position"] - 1), {"group": "text", "position": "position"}),
        (ROWS.assign(position=ROWS.index % 8 + 100), {"group": "text", "position": "position"}),
    ],
    ids=["by reader", "shuffled", "from zero", "running on"],
)
def test_one_word_a_row_comes_back_in_the_users_order(checkpoint_file, expected, rows, options):
    scored = gardenpath.score(rows, checkpoint_file, **options)
    pd.testing.assert_frame_equal(scored.drop(columns="surprisal"), rows)
    np.testing.assert_allclose(scored["surprisal"], expected[rows.index % 8], atol=1e-5)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {"group": "text"}, "row 9: .* group by reader too"),
        (ROWS.sort_values(["text", "subject"]), {"group": "text"}, "repeats itself"),
        (ROWS.sort_values(["text", "position"]), {"group": "text"}, "repeats itself"),
        (ROWS.query("position != 2"), {"group": "text", "position": "position"}, "has no word 2"),
        (
            ROWS.assign(word=ROWS["word"].mask(ROWS.index == 9, "king,")),
            {"group": "text", "position": "position"},
            "conditions",
        ),
        (ROWS.query("position > 1"), {"group": "text", "position": "position"}, "has no word 1"),
        (
            ROWS.assign(word=ROWS["word"].mask(ROWS.index == 9, "x")),
            {"group": "text", "position": "position"},
            "row 10",
        ),
        (ROWS, {"column": "word"}, "one word a row"),
    ],
    ids=range(8),
)
def test_rows_that_do_not_spell_their_texts_are_refused(checkpoint_file, rows, options, message):
    with pytest.raises(InputError, match=message):
        gardenpath.score(rows, checkpoint_file, **options)


def test_a_region_gets_the_sum_of_its_words(checkpoint_file, expected):
    scored = gardenpath.score(["The king | sees ||the queen.", "The wizard|helps"], checkpoint_file, regions="|")
    assert scored["region"].tolist() == ["The king", "sees", "", "the queen.", "The wizard", "helps"]
    sums = [expected[:2].sum(), expected[2], 0, expected[3:5].sum(), np.nan, np.nan]
    np.testing.assert_allclose(scored["surprisal"], sums, atol=1e-5)


def test_a_table_keeps_its_columns_and_contexts_across_calls(checkpoint_file, expected, monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS_IN_A_CALL", 1)
    table = pd.DataFrame({"before": ["The king", None], "sentence": ["sees the queen.", TEXTS[1]], "word": ["a", "b"]})
    scored = gardenpath.score(table, checkpoint_file, context_column="before", entropy=True, top=2)
    np.testing.assert_allclose(scored["surprisal"], expected[2:], atol=1e-5)
    assert scored["word_input"].tolist() == list("aaabbb")
    assert scored["likeliest_tokens"].map(len).tolist() == [2] * 6


def test_a_stream_answers_each_request_in_order(checkpoint_file, expected, tmp_path):
    with connect() as services:
        model = model_reference(services, checkpoint_file, tmp_path)
        answers = services.scorer.ScoreStream(ScoreRequest(model=model, sentences=[text]) for text in TEXTS)
        values = [value for answer in answers for value in answer.sentences[0].surprisal]
    np.testing.assert_allclose(values, expected, atol=1e-5)


def test_a_server_loads_only_what_its_operator_lists():
    environment = {"GARDENPATH_MODELS": "a/one@abc, ours=/models/two"}
    assert [allowed_source(name, environment) for name in ("a/one", "ours")] == ["a/one@abc", "/models/two"]
    for name, allowed in (("a/one@main", environment), ("/models/two", environment), ("a/one", {})):
        with pytest.raises(ForbiddenError):
            allowed_source(name, allowed)
    with pytest.raises(ForbiddenError):
        allowed_source("/models/two", {"GARDENPATH_MODELS": "*"})
