"""How quickly input past each limit is refused, under a cap on memory: `python -m benchmarks.refusals`. Linux only."""

import gzip
import json
import os
import resource
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import openpyxl
import pyarrow as pa
from pyarrow import parquet

from benchmarks.timing import heading, row, timed
from tests.lm.tiny import tiny_checkpoint
from tests.support import COMMAND, STUDY, write_study

CAP_GIB = 3
FIT = ["--formula", "y ~ (1 | g)"]
MODEL = ["--model", "model.safetensors"]


def written(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def endless(name, line):
    """16 GiB of one line, in 16 MiB."""
    return written(name, gzip.compress(line * (2**26 // len(line))) * 256)


def formula(text):
    return ["fit", "readers.csv", "--formula", f"N400 ~ {text} + (1 | subject)"]


def study(text):
    return ["run", written("changed.yaml", text), "--dry-run"]


def suite(text):
    return ["suite", written("suite.json", text), *MODEL]


def cases():
    """Each with its command, and words that its refusal must have."""
    yield "A line of 16 GiB", ["score", endless("line.txt.gz", b"a"), *MODEL], "a line must be under"
    yield "A table of 16 GiB", ["fit", endless("table.csv.gz", b"y,g\n"), *FIT], "larger than the limit"
    nulls = pa.table({name: pa.nulls(10**7, pa.float64()) for name in "yg"})
    parquet.write_table(pa.concat_tables([nulls] * 100), "table.parquet")
    yield "Parquet with 10⁹ rows", ["fit", "table.parquet", *FIT], "at the most"
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "y"
    book.save("table.xlsx")
    yield "A sheet of 10¹⁰ cells", ["fit", "table.xlsx", *FIT], "limit exceeded"
    yield "A formula of 20,000 names", formula("+".join(["word"] * 20_000)), "500"
    yield "A formula 200 deep", formula("(" * 200 + "word" + ")" * 200), "30"
    yield "A formula of 2⁴⁰ terms", formula("*".join(f"x{number}" for number in range(40))), "1,024"
    yield "A study file of 100 MB", study("# " * 50_000_000), "200,000"
    yield "A study file 90,000 deep", study("name: " + "[" * 90_000), "too deeply"
    merges = "".join(f"  - &a{n + 1} {{<<: *a{n}, <<: *a{n}}}\n" for n in range(60))
    yield "A study file of 2⁶⁰ aliases", study(f"networks:\n  - &a0 {{name: x}}\n{merges}"), "100,000"
    yield "A sweep of 10⁹ seeds", study(STUDY.replace("seeds: 2", "seeds: 1000M")), "10"
    yield "A suite 1,000,000 deep", suite("[" * 1_000_000), "too deeply"
    yield "A prediction of 10 MB", suite(json.dumps({"predictions": ["(" * 10**7]})), "10,000"
    items = "item,condition,critical,sentence\n" + "".join(f"{number},a,2,the king\n" for number in range(10**6))
    yield "1,000,000 items", ["prime", written("items.csv", items), *MODEL], "5,000"


def refused(arguments, words):
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (CAP_GIB << 30,) * 2)
    ended = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, preexec_fn=cap)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1), ended.stderr[-2000:]
    assert words in ended.stderr[-300:], ended.stderr[-300:]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GARDENPATH_STORE"] = f"{folder}/store"
        write_study(Path())
        written("model.safetensors", tiny_checkpoint("GRU").to_bytes())
        heading("Input", "Seconds until it is refused")
        for name, arguments, words in cases():
            row(name, f"{timed(partial(refused, arguments, words))[0]:.1f}")
