"""The one reader of text: plain, gz or xz, in UTF-8, UTF-16 or Windows' Western encoding."""

import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bs4.dammit import UnicodeDammit

from gardenpath.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_TEXT_BYTES = 1 << 30
"""For files that are held in memory. A corpus is streamed, and has no limit."""
_BLOCK = 1 << 20
_ENCODINGS = ["utf-8", "windows-1252", "utf-16le", "utf-16be"]


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file, or standard input for `-`."""
    if str(path) == "-":
        yield io.BytesIO(_at_most(sys.stdin.buffer, "standard input"))
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with file:
        yield file if file.seekable() else io.BytesIO(_at_most(file, str(path)))


def read_text(path: Path) -> str:
    with opened(path) as file, _decompressed(file, str(path)) as stream:
        return _decode(_at_most(stream, str(path)), str(path))


def read_sentences(path: Path) -> Iterator[str]:
    """The lines that are not empty."""
    with opened(path) as file:
        lines = (line for block in text_blocks(file, str(path)) for line in block.split("\n"))
        yield from filter(None, map(str.strip, lines))


def text_blocks(file: IO[bytes], source: str) -> Iterator[str]:
    """Streams a seekable file as blocks of whole lines, each line ending in a plain newline."""
    with _decompressed(file, source) as stream:
        wide = stream.read(2) in (b"\xff\xfe", b"\xfe\xff")
        stream.seek(0)
        # Line ends can be found without decoding, except in UTF-16.
        lines = io.TextIOWrapper(stream, "utf-16" if wide else "latin-1")
        number = 1
        try:
            while block := lines.read(_BLOCK):
                block += lines.readline(MAX_LINE_CHARACTERS)
                _check_line_lengths(block, number, source)
                text = block if wide else _decode(block.encode("latin-1"), source)
                number += block.count("\n")
                yield text if text.endswith("\n") else text + "\n"
        except UnicodeError as error:
            raise InputError(f"{source}: damaged UTF-16 text after line {number}") from error
        finally:
            lines.detach()


def _decode(data: bytes, source: str) -> str:
    # A byte-order mark comes first, then these in their order. Statistical guesses misread short UTF-8.
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS[:2])
    text = decoded.unicode_markup or ""
    if data and (decoded.original_encoding not in _ENCODINGS or "\0" in text):
        raise InputError(f"{source}: not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 text")
    return text


def _check_line_lengths(block: str, first: int, source: str) -> None:
    lengths = list(map(len, block.split("\n")))
    if max(lengths) >= MAX_LINE_CHARACTERS:
        line = first + lengths.index(max(lengths))
        raise InputError(f"{source}, line {line}: a line must be under {MAX_LINE_CHARACTERS:,} characters")


def _at_most(stream: IO[bytes], source: str) -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(_BLOCK):
        if buffer.write(block) and buffer.tell() > MAX_TEXT_BYTES:
            raise InputError(f"{source}: larger than the limit of {MAX_TEXT_BYTES >> 30} GiB")
    return buffer.getvalue()


@contextmanager
def _decompressed(file: IO[bytes], source: str) -> Iterator[Any]:
    """Goes by the first bytes, since a stored blob has no extension."""
    start = file.read(6)
    file.seek(0)
    opener = gzip.open if start[:2] == b"\x1f\x8b" else lzma.open if start == b"\xfd7zXZ\0" else None
    try:
        yield opener(file) if opener else file
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{source}: the compressed file is damaged or cut short ({error})") from error
