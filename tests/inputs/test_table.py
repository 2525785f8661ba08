import numpy as np
import pandas as pd
import pytest

from gardenpath.errors import InputError
from gardenpath.inputs.table_file import read_table

WORDS = ["None", "NA", '"Hello', 'café"']
TIMES = [250.5, np.nan, 1234.25, 0.125]
CLEAN = 'word,rt\nNone,250.5\nNA,NA\n"""Hello",1234.25\n"café""",0.125\n'
DUTCH = 'word;rt\r\nNone;250,5\r\nNA;\r\n"""Hello";1.234,25\r\n"café""";0,125\r\n'
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "dutch excel": DUTCH.encode("cp1252"),
    "tabs and bare quotes": 'word\trt\nNone\t250.5\nNA\t.\n"Hello\t1234.25\ncafé"\t0.125\n'.encode(),
    "title and empty rows": ("Experiment 1, 2024\n,\n\n" + CLEAN.replace("\nNA", "\n,\n\nNA")).encode(),
    "other case": CLEAN.replace("word,rt", " Word , RT").encode(),
    "row names": '"word" "rt"\n"1" "None" 250.5\n"2" "NA" NA\n"3" """Hello" 1234.25\n"4" "café""" 0.125\n'.encode(),
    "closing delimiters": CLEAN.replace("\n", ",,\n").encode(),
}


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return read_table(tmp_path / "t.csv", ["a", "b"])


@pytest.mark.parametrize("how", [*SAVED, "xlsx", "parquet"])
def test_a_table_is_the_same_however_it_was_saved(tmp_path, how):
    frame, path = pd.DataFrame({"word": WORDS, "rt": TIMES}), tmp_path / f"t.{'csv' if how in SAVED else how}"
    if how == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
            frame.to_excel(book, startrow=2, startcol=1, index=False)
    elif how == "parquet":
        frame.to_parquet(path)
    else:
        path.write_bytes(SAVED[how])
    table = read_table(path, ["word", "rt"])
    assert table.text("word").tolist() == WORDS
    np.testing.assert_array_equal(table.variable("rt"), TIMES)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("a;b\n1,234;0,5\n2,345;1\n", [1.234, 2.345]),
        ("a;b\n1.234;0,5\n980;1\n", [1234, 980]),
        ('a,b\n"1,234",0.5\n980,1\n', [1234, 980]),
        ("a,b\n1.234,x\n2.345,y\n", [1.234, 2.345]),
        ("a,b\n−1e-3,x\nInf,y\n", [-0.001, np.inf]),
    ],
)
def test_the_rest_of_the_table_settles_a_doubtful_mark(tmp_path, text, numbers):
    assert table_of(tmp_path, text).numbers("a").tolist() == numbers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n980;x\n1,234;y\n", "line 3: .*'1,234', whose comma could mark decimals or thousands"),
        ("a,b\n1,x\n\n2,y\n3OO,z\n", "line 5: the column 'a' holds '3OO', which is not a number"),
        ("a,b\n1,x\n2,y,z\n", "line 3: 3 cells, but the header has 2"),
        ("aa,b\n1,x\n", "no column 'a'; did you mean 'aa'"),
        ("a,a,b\n1,2,3\n", "more than one column"),
        ("a,b\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_doubtful_table_names_the_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, text).variable("a")


def test_labels_that_look_like_decimals_stay_apart(tmp_path):
    assert table_of(tmp_path, "a,b\n1.1,x\n1.10,y\n").labels("a").tolist() == ["1.1", "1.10"]


def test_a_quoted_cell_may_hold_a_line_break(tmp_path):
    assert table_of(tmp_path, 'a,b\n"one\ntwo",x\n3,y\n').text("a").tolist() == ["one\ntwo", "3"]


def test_thousands_may_be_parted_by_spaces(tmp_path):
    table = table_of(tmp_path, "a;b\n1 341,25;x\n2\u00a0000;y\n12\u202f345,5;z\n7,5;z\n")
    assert table.variable("a").tolist() == [1341.25, 2000, 12345.5, 7.5]


@pytest.mark.parametrize("form", ["({})", "{}-", "{} ms", "{}%"])
def test_numbers_in_another_notation_never_become_a_factor(tmp_path, form):
    table = table_of(tmp_path, "a,b\n" + "".join(f"{form.format(number)},x\n" for number in (1.25, 8.5, 300)))
    with pytest.raises(InputError, match=r"line 2: .* which is not a number"):
        table.variable("a")


def test_one_label_in_two_spellings_is_one_level(tmp_path):
    table = table_of(tmp_path, "a,b\n7,Zo\u00eb\n7.0,Zoe\u0308\n07,Zo\u00eb\n")
    assert (table.ids("a").tolist(), table.ids("b").nunique()) == ([7, 7, 7], 1)
