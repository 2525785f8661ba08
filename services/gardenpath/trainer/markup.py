"""What published corpora hold besides their sentences, and a network must not learn."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from gardenpath.errors import InputError
from gardenpath.inputs.file_kinds import is_table
from gardenpath.trainer.layouts import sample_of

NO_WORD = "\ufffd"
"""Unicode's mark for a lost character. It also takes the place of a tag, and its sentence is dropped."""
_BOUNDARY = re.compile(r"<(?:/?s|[bes]os|\|endoftext\|)>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>\n]{0,500}>")
_NOT_TEXT = {
    "are JSON": re.compile(r'[\[{]\s*"'),
    "have several columns": re.compile(r'"?\d+"?[,;]\S|.*?\t'),
    "have only one word": re.compile(r"\S+$"),
}
_LEAST_LINES = 20
_ADVICE = "a corpus is plain text, so save only the sentences, one on each line, as a .txt file"


def plain_text(blocks: Iterator[str], file: str) -> Iterator[str]:
    """Marks of a sentence's start and end become line breaks. A file of another kind is refused."""
    if is_table(PurePath(file)):
        raise InputError(f"{file} is a table; {_ADVICE}")
    for index, block in enumerate(blocks):
        if index == 0:
            _check_lines(block, file)
        yield _TAG.sub(NO_WORD, _BOUNDARY.sub("\n", block))


def _check_lines(text: str, file: str) -> None:
    lines = [(number, line) for number, line in enumerate(map(str.strip, text.split("\n")), 1) if line]
    sample = sample_of(lines)
    for cause, pattern in _NOT_TEXT.items():
        found = [number for number, line in sample if pattern.match(line)]
        if len(found) >= max(_LEAST_LINES, 0.8 * len(sample)):
            raise InputError(f"{file}: line {found[0]} and most others {cause}; {_ADVICE}")
