import gzip
import lzma

import pytest

from gardenpath.errors import InputError
from gardenpath.inputs.text import MAX_LINE_CHARACTERS, read_sentences

LINES = ["Één café’s “naïef” – zei hij.", "None", '"Alone']


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(tmp_path, compress, encoding, newline):
    (tmp_path / "text").write_bytes(compress(newline.join(LINES).encode(encoding)))
    assert list(read_sentences(tmp_path / "text")) == LINES


def test_no_line_or_letter_is_cut_between_blocks(tmp_path):
    lines = [f"{'é' * (number % 50)}日 {number}" for number in range(60_000)]
    (tmp_path / "text").write_text("\n".join(lines), "utf-8")
    assert list(read_sentences(tmp_path / "text")) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fine\n" + b"x" * 3 * MAX_LINE_CHARACTERS, "line 2: a line must be under"),
        (gzip.compress(b"some text\n" * 1000)[:-20], "damaged or cut short"),
        (b"PK\x03\x04\0\0\0binary", "not text"),
    ],
    ids=["long", "cut", "binary"],
)
def test_what_is_not_readable_text_is_refused(tmp_path, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_sentences(tmp_path / "text"))
