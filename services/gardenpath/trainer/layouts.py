"""How a text is laid out in lines: a sentence or a paragraph on each, or wrapped."""

import re
from itertools import pairwise

import numpy as np
import sentencex

_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 2000


def sample_of[T](lines: list[T]) -> list[T]:
    """Evenly spread, since a file's first lines may be unlike the rest."""
    return lines[:: 1 + len(lines) // _SAMPLE_LINES]


class Layout:
    """As a sample of the text's lines shows it."""

    def __init__(self, text: str) -> None:
        lines = [line for line in map(str.rstrip, text.split("\n")) if line]
        pairs = sample_of(list(pairwise([*lines, "End"])))
        self._sample = [line for line, _ in pairs]
        self._run_on = [(line, after) for line, after in pairs if _is_open(line) and not _has_capital(after)]
        self._share_before_gaps = len(re.findall(r"\n\s*\n", text)) / max(len(lines), 1)

    def is_running(self, language: str) -> bool:
        """A line of wrapped prose has 0.2 to 1.5 sentence breaks; in a corpus of one sentence a line, under 0.1."""
        size = len(self._sample)
        breaks = sum(len(sentencex.segment(language, line[:_SAMPLE_CHARACTERS])) - 1 for line in self._sample)
        if breaks > 0.25 * size:
            return True
        stops = breaks + sum(not _is_open(line) for line in self._sample)
        if len(self._run_on) <= 0.2 * size or stops < 0.05 * size:
            return False
        # Sentences without capitals or full stops seem to run on too, but wrapped lines are all about as long.
        short, middle, long = np.percentile([len(line) for line, _ in self._run_on], [25, 50, 75])
        return bool(long - short < 0.2 * middle)

    def paragraph_break(self) -> str:
        """A regular expression."""
        size = len(self._sample)
        if len(self._run_on) <= 0.05 * size:
            return r"\n"
        if self._share_before_gaps > 0.9:  # Double-spaced.
            return r"\n\s*\n\s*\n"
        # Verse, block quotations and hanging indents have indented lines within a sentence.
        indented = sum(line[0].isspace() for line in self._sample) / size
        within_sentences = sum(after[0].isspace() for _, after in self._run_on) / size
        return r"\n\s" if indented > max(self._share_before_gaps, 5 * within_sentences) else r"\n\s*\n"


def _is_open(line: str) -> bool:
    return line[-1].isalnum() or line[-1] in ",;-"


def _has_capital(line: str) -> bool:
    """As its first letter, after any quotation marks."""
    return next(filter(str.isalpha, line), "").isupper()
