"""Tokens as the N400 study has them: lower case, with punctuation and clitics split off."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

START, END = 0, 1
BOUNDARIES = ("<s>", "</s>")
"""No text can spell these, since its angle brackets would be tokens of their own."""

# Combining marks are parts of letters, but `\w` leaves them out.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x10000)) if unicodedata.category(mark)[0] == "M")
_LETTER = rf"[\w{_MARKS}]"
_CLITIC = r"(?:n't|'(?:s|m|d|ll|re|ve))\b"
_ATTACHED_CLITIC = re.compile(rf"(?<=\w){_CLITIC}")
_TOKEN = re.compile(rf"{_CLITIC}|{_LETTER}+(?:(?:[-']|(?<=\d)[.,:](?=\d)){_LETTER}+)*|\S|\n")
_PLAIN = {"’": "'", "‘": "'", "\u02bc": "'", "“": '"', "”": '"', "„": '"', "\u2011": "-"}
_INVISIBLE = dict.fromkeys("\u00ad\u200b\ufeff", "")


def normalize(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("\u00b4", "'")).lower()
    return _replaced(text, _PLAIN | _INVISIBLE)


def as_typed(word: str) -> str:
    """Without what an editor does unasked: curled quotation marks, and accents apart from their letters."""
    return word if word.isascii() else _replaced(unicodedata.normalize("NFC", word), _PLAIN)


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def tokenize(text: str) -> list[str]:
    """No token spans a space, so a word has the same tokens alone as in its sentence. A newline is a token."""
    return _TOKEN.findall(_ATTACHED_CLITIC.sub(r" \g<0>", normalize(text)))


def has_clitic(word: str) -> bool:
    return _ATTACHED_CLITIC.search(normalize(word)) is not None


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def bare(word: str) -> str:
    """A word without case or punctuation, to tell whether two tables mean the same one."""
    return "".join(filter(is_word, tokenize(word))) or normalize(word)


class Vocabulary:
    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(tokens)
        self._ids = {token: index for index, token in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, words: Iterable[str]) -> Iterator[list[int]]:
        """The ids of each word's tokens, or none if any of them is unknown."""
        # One search through all the words is several times as fast as one for each.
        for tokens in " ".join(tokenize("\n".join([*words, ""]))).split("\n")[:-1]:
            try:
                yield [self._ids[token] for token in tokens.split()]
            except KeyError:
                yield []
