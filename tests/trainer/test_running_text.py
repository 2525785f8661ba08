import textwrap

import pytest

from gardenpath.trainer.running_text import as_lines
from gardenpath.v1.trainer_pb2 import Source
from tests.support import simulated_sentences

SENTENCES = ["Mr. Smith met Dr. Jones at 9.30 today.", *simulated_sentences(200)]


def lines_of(text, size, **source):
    lines = text.splitlines(keepends=True)
    blocks, is_running = as_lines(("".join(lines[i : i + size]) for i in range(0, len(lines), size)), Source(**source))
    return list(filter(None, map(str.strip, "".join(blocks).splitlines()))), is_running


@pytest.mark.parametrize("width", [70, 100_000])
@pytest.mark.parametrize("size", [7, 1000])
def test_a_book_gives_its_sentences_however_it_is_wrapped(width, size):
    paragraphs = [textwrap.fill(" ".join(SENTENCES[i : i + 9]), width) for i in range(0, len(SENTENCES), 9)]
    assert lines_of("\n\n".join(["CHAPTER ONE", *paragraphs]) + "\n", size) == (["CHAPTER ONE", *SENTENCES], True)


def test_one_sentence_a_line_is_left_alone_and_the_setting_decides_over_the_guess():
    lines = [*SENTENCES, "No. Not at all.", "no full stop"]
    assert lines_of("\n".join(lines) + "\n", 1000) == (lines, False)
    assert lines_of("Go away. Come back.\n", 1, layout="SENTENCES") == (["Go away. Come back."], False)
    assert lines_of("Go\naway.\n", 1, layout="RUNNING") == (["Go away."], True)
