import json
from itertools import starmap

import pytest

import gardenpath
from gardenpath.errors import InputError
from gardenpath.lm.tokens import tokenize
from gardenpath.trainer.markup import plain_text
from gardenpath.trainer.running_text import as_lines
from gardenpath.v1.trainer_pb2 import Source
from tests.support import simulated_sentences
from tests.trainer.test_preparation import prepare, spelled

SENTENCES = simulated_sentences(60)
TOKENIZED = [" ".join(tokenize(sentence)) for sentence in SENTENCES]


def prepared(text):
    blocks, _ = as_lines(plain_text(iter([text]), "corpus.txt"), Source())
    corpus, summary = prepare({"": "".join(blocks).splitlines()})
    return spelled(corpus, range(len(corpus.sentences))), corpus.vocabulary.tokens, summary


@pytest.mark.parametrize("form", ["{} <eos>\n", "<s> {} </s>\n", "<S>{}</S>\n", "{} <eos> ", "{}<|endoftext|>"])
def test_marks_of_a_sentences_ends_are_no_words(form):
    assert prepared("".join(map(form.format, TOKENIZED)) + "\n")[:2] == prepared("\n".join(SENTENCES) + "\n")[:2]


@pytest.mark.parametrize("line", ["the <unk> sees the dog .", "<P>", '<doc id="1" title="Dog">', "the d\ufffdg sees ."])
def test_a_sentence_with_a_tag_or_a_lost_character_is_dropped_and_counted(line):
    sentences, vocabulary, summary = prepared("\n".join([line] * 30 + SENTENCES) + "\n")
    assert sentences == TOKENIZED
    assert not {"<", "unk", "\ufffd"} & set(vocabulary)
    assert [dropped.sentences for dropped in summary.dropped if "tag" in dropped.rule] == [30]


def test_signs_of_inequality_are_text():
    assert prepared("\n".join([*SENTENCES, "So 1 < 2 and 3 > 2."]) + "\n")[0][-1] == "so 1 < 2 and 3 > 2 ."


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (lambda number, text: f"{number}\t{text}", "line 1 and most others have several columns"),
        (lambda number, text: f'{number},"{text}"', "line 1 and most others have several columns"),
        (lambda number, text: json.dumps({"id": number, "text": text}), "line 1 and most others are JSON"),
        (lambda _, text: "\n".join(tokenize(text)) + "\n", "line 1 and most others have only one word"),
        (lambda _, text: f"<p>{text}</p>", "keeps only 0 sentences.*a tag such as <unk>"),
    ],
)
def test_a_file_that_is_not_plain_text_is_refused_with_the_cause(line, message):
    with pytest.raises(InputError, match=message):
        prepared("\n".join(starmap(line, enumerate(SENTENCES))) + "\n")


@pytest.mark.parametrize("name", ["corpus.CSV", "corpus.tsv.gz", "corpus.xlsx", "corpus.parquet"])
def test_the_service_refuses_a_table_by_its_name(tmp_path, name):
    (tmp_path / name).write_text("\n".join(["sentence", *SENTENCES]))
    with pytest.raises(InputError, match=f"{name} is a table"):
        gardenpath.train(tmp_path / name, architecture="gru")


def test_only_a_names_last_suffix_makes_it_a_table():
    assert list(plain_text(iter(["The dog sees.\n"]), "corpus.csv.txt")) == ["The dog sees.\n"]
