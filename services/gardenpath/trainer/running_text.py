"""Books and other running text, split into sentences by `sentencex`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import sentencex

from gardenpath.trainer.layouts import Layout
from gardenpath.v1.trainer_pb2 import Source

_WINDOW = 2000
"""In characters. After a list or a stray quotation mark, sentencex may find no break in all the rest of its input."""
_ENOUGH_TO_JUDGE = 10_000
_APOSTROPHE = re.compile(r"\u2019(?=\w)")
_ITALICS = re.compile(r"_(?<!\w_)|_(?!\w)")
_HYPHEN_AT_LINE_END = re.compile(r"-(?<=\w-) *+\n\s*+(?=[a-z])")
_INNER_STOP = re.compile(r"[.?!] \w")
_QUOTATION_MARK = re.compile(r"""(["`«»\u2018-\u201e\u2039\u203a]|'(?!\w)|'(?<!\w'))""")


def as_lines(blocks: Iterator[str], source: Source) -> tuple[Iterator[str], bool]:
    """Blocks with one sentence a line, and whether they had to be split."""
    first, language = next(blocks, ""), source.language or "en"
    is_running = Layout(first).is_running(language) if source.layout == Source.AUTO else source.layout == Source.RUNNING
    blocks = chain([first], blocks)
    return (_split(blocks, language) if is_running else blocks), is_running


def _split(blocks: Iterable[str], language: str) -> Iterator[str]:
    """A block's last sentence may go on in the next."""
    rest = paragraph_break = ""
    for block in blocks:
        if not paragraph_break or len(block) > _ENOUGH_TO_JUDGE:  # A file may join books of several layouts.
            paragraph_break = Layout(block).paragraph_break()
        # sentencex would take a curly apostrophe for the end of a quotation.
        text = rest + _ITALICS.sub("", _APOSTROPHE.sub("'", block))
        paragraphs = re.split(paragraph_break, _HYPHEN_AT_LINE_END.sub("-", text))
        *sentences, last = [one for paragraph in paragraphs for one in _sentences(paragraph, language)] or [""]
        rest = last + text[len(text.rstrip()) :][-_WINDOW:]
        yield "".join(_with_speeches_split(sentence, language) + "\n" for sentence in sentences)
    yield _with_speeches_split(rest.strip(), language) + "\n"


def _sentences(paragraph: str, language: str) -> Iterator[str]:
    text, start = " ".join(paragraph.split()), 0
    while start < len(text):
        stop = start + _WINDOW
        sentences = sentencex.segment(language, text[start:stop])
        if stop < len(text) and len(sentences) > 1:
            stop -= len(sentences.pop())
        yield from sentences
        start = stop


def _with_speeches_split(sentence: str, language: str) -> str:
    """sentencex keeps a quotation whole, and a long speech would be dropped as one long sentence."""
    if not _INNER_STOP.search(sentence):
        return sentence
    return "".join("\n".join(sentencex.segment(language, part)) or part for part in _QUOTATION_MARK.split(sentence))
