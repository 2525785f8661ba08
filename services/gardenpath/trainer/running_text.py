"""Books and other running text, split into sentences by `sentencex`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import sentencex

from gardenpath.inputs.text import MAX_LINE_CHARACTERS
from gardenpath.v1.trainer_pb2 import Source

_SAMPLE_LINES = 2000
_BREAKS_PER_LINE = 0.25
"""Wrapped prose has about 0.6 sentence breaks within a line; corpora of one sentence a line have under 0.1."""


def as_lines(blocks: Iterator[str], source: Source) -> tuple[Iterator[str], bool]:
    """Blocks with one sentence a line, and whether they had to be split."""
    first, language = next(blocks, ""), source.language or "en"
    is_running = source.layout == Source.RUNNING or (source.layout == Source.AUTO and _is_running(first, language))
    blocks = chain([first], blocks)
    return (_split(blocks, language) if is_running else blocks), is_running


def _is_running(text: str, language: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    sample = lines[:: 1 + len(lines) // _SAMPLE_LINES]
    return sum(len(sentencex.segment(language, line)) - 1 for line in sample) > _BREAKS_PER_LINE * len(sample)


def _split(blocks: Iterable[str], language: str) -> Iterator[str]:
    """A line break is a space, and an empty line ends a sentence. A block's last sentence may go on in the next."""
    rest = ""
    for block in blocks:
        paragraphs = re.split(r"\n\s*\n", rest + block)
        sentences = [sentence for paragraph in paragraphs for sentence in _sentences(paragraph, language)]
        rest = sentences.pop()[-MAX_LINE_CHARACTERS:] + "\n" if sentences and paragraphs[-1].strip() else ""
        yield "".join(f"{sentence}\n" for sentence in sentences)
    yield rest


def _sentences(paragraph: str, language: str) -> list[str]:
    return list(sentencex.segment(language, " ".join(paragraph.split())))
