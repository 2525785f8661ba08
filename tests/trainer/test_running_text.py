import random
import re
import textwrap
from itertools import chain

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
    assert lines_of("Go\naway.\n", 2, layout="RUNNING") == (["Go away."], True)


def filled(paragraphs, width, gap="\n\n", **options):
    return gap.join(textwrap.fill(paragraph, width, **options) for paragraph in paragraphs) + "\n"


LAYOUTS = {
    "wrapped": lambda paragraphs: filled(paragraphs, 72),
    "a narrow column": lambda paragraphs: filled(paragraphs, 24),
    "a paragraph a line": lambda paragraphs: filled(paragraphs, 100_000, "\n"),
    "indented first lines": lambda paragraphs: filled(paragraphs, 72, "\n", initial_indent="\t"),
    "hanging indents": lambda paragraphs: filled(paragraphs, 72, subsequent_indent="  "),
    "a margin": lambda paragraphs: textwrap.indent(filled(paragraphs, 72), "    "),
    "double-spaced": lambda paragraphs: filled(paragraphs, 72).replace("\n", "\n\n"),
}
LONG = [f"{one[:-1]}, and the well-known Dr. Jones wrote that {one[0].lower()}{one[1:]}" for one in SENTENCES[1:]]
CHAPTER = [
    ["CHAPTER ONE"],
    ['"Go away.', "Don't come back!\" said Mr. Smith.", *LONG[:20]],
    ['"This speech runs on into the next paragraph.', *LONG[20:24]],
    ['"It ends here."', *LONG[24:40]],
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("quotes", ["straight", "curly"])
def test_every_layout_of_a_book_gives_the_same_sentences(layout, quotes):
    text = LAYOUTS[layout]([" ".join(paragraph) for paragraph in CHAPTER * 3])
    if quotes == "curly":
        text = re.sub(r'"(?=\w)', "\u201c", text).replace('"', "\u201d").replace("'", "\u2019")
    lines, is_running = lines_of(text, 10_000)
    assert is_running
    assert [re.sub("[\u201c\u201d]", '"', line) for line in lines] == list(chain(*CHAPTER * 3))


def test_a_curly_apostrophe_does_not_end_a_quotation():
    text = "\u2018What a pity it wouldn\u2019t stay!\u2019 sighed the bird.\n"
    assert len(lines_of(text, 1, layout="RUNNING")[0]) == 1


def test_the_underscores_that_mark_italics_are_no_part_of_a_word():
    text = "_You_ want it, _do you?_ It is in my_file.\n"
    assert lines_of(text, 1, layout="RUNNING")[0] == ["You want it, do you?", "It is in my_file."]


@pytest.mark.parametrize("start", ["It has (a stray bracket.", "1) We want peace. 2) We want bread."])
def test_a_list_or_a_stray_mark_spoils_only_its_neighbours_in_a_text_without_paragraphs(start):
    lines, _ = lines_of(" ".join([start, *LONG, "That was all (or nearly)."]) + "\n", 1)
    assert lines[-150:-1] == LONG[-149:]


def test_a_file_may_join_books_of_several_layouts():
    paragraphs = [" ".join(LONG[i : i + 5]) for i in range(0, len(LONG), 5)]
    books = [LAYOUTS[layout](paragraphs) for layout in ("a paragraph a line", "wrapped")]
    assert list(map(str.strip, "".join(as_lines(iter(books), Source())[0]).splitlines())) == LONG * 2


@pytest.mark.parametrize("share_with_stops", [0, 0.3, 1])
def test_sentences_in_lower_case_are_not_taken_for_wrapped_lines(share_with_stops):
    draw = random.Random(0)
    lines = [one.lower()[:-1] + "." * (draw.random() < share_with_stops) for one in SENTENCES[1:] + LONG[:40]]
    lines = [line.replace("dr. ", "") for line in lines]
    assert lines_of("\n".join(lines) + "\n", 1000) == (lines, False)


@pytest.mark.parametrize("seed", range(20))
def test_splitting_loses_and_repeats_nothing(seed):
    draw = random.Random(seed)
    pieces = [*"\"'()«»\u201c\u201d.?!-…。é😀", "\n", "\n\n", "\n  ", "1. ", "a) ", "Mr. ", ". The", *[" word"] * 20]
    text = "".join(draw.choices(pieces, [draw.random() ** 3 for _ in pieces], k=5000)) + "\n"
    lines, _ = lines_of(text, draw.choice([3, 1000]), layout="RUNNING", language=draw.choice(["en", "nl", "de", "ja"]))
    assert "".join("".join(lines).split()) == "".join(text.split())
