"""Every verb through every interface, at three sizes: `python -m benchmarks.interfaces [VERB…]`. Needs GNU time.

The inputs are simulated. Each timing gets a store without its result, and the answers must agree in length.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import gardenpath
from benchmarks.timing import heading, row, timed
from gardenpath.simulation.inputs import simulated_items
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.v1.scorer_pb2 import SurprisalTable
from tests.lm.tiny import tiny_checkpoint
from tests.stats.designs import simulated
from tests.support import COMMAND, STUDY, server_process, simulated_sentences, write_study

MODEL = "gru.safetensors"
BASELINE, FORMULA = "y ~ z + (1 + x | subject) + (1 | item)", "y ~ x + z + (1 + x | subject) + (1 | item)"


@cache
def words():
    """Those that the model knows. It has the laptop study's size."""
    used = " ".join(simulated_items(200)["sentence"]).lower().replace(",", " ,").replace(".", " .").split()
    known = [*sorted(set(used)), *(f"w{number}" for number in range(5000))]
    sizes = {"embedding": 96, "recurrent": 192, "tanh": 96, "layers": 1}
    Path(MODEL).write_bytes(tiny_checkpoint("GRU", known, **sizes).to_bytes())
    return known


def random_sentence():
    return " ".join(random.choices(words(), k=8))


# Each of these writes its input, and returns the command's arguments with the same call in Python.
def score(size):
    Path("sentences.txt").write_text("\n".join(random_sentence() for _ in range(size)))
    return ["score", "sentences.txt", "--model", MODEL], lambda: gardenpath.score(Path("sentences.txt"), MODEL)


def suite(size):
    def condition(name):
        return {"condition_name": name, "regions": [{"region_number": 1, "content": random_sentence()}]}

    items = [{"conditions": [condition("a"), condition("b")]} for _ in range(size)]
    Path("suite.json").write_text(json.dumps({"predictions": ["(1;%a%) > (1;%b%)"], "items": items}))
    return ["suite", "suite.json", "--model", MODEL], lambda: gardenpath.suite("suite.json", MODEL)


def prime(size):
    simulated_items(round(size**0.5 / 4)).to_csv("items.csv", index=False)
    return ["prime", "items.csv", "--model", MODEL], lambda: gardenpath.prime("items.csv", MODEL)


def fit(size):
    simulated(1, 40 + size // 1000, 60 + size // 20)[:size].to_csv("table.csv", index=False)
    return ["fit", "table.csv", "--formula", FORMULA], lambda: gardenpath.fit("table.csv", FORMULA)


def compare(size):
    arguments = ["compare", *fit(size)[0][1:], "--baseline", BASELINE]
    return arguments, lambda: gardenpath.compare("table.csv", BASELINE, FORMULA)


def train(size):
    Path("corpus.txt").write_text("\n".join(simulated_sentences(size)))
    return ["train", "corpus.txt", "--architecture", "gru"], lambda: gardenpath.train("corpus.txt", "gru")


def run(size):
    write_study(Path(), STUDY, size)
    return ["run", "study.yaml", "--out", "out"], lambda: gardenpath.run("study.yaml", "out")


def plan(size):
    return [*run(size)[0], "--dry-run"], lambda: gardenpath.plan("study.yaml")


def with_names(arguments, call, size):
    store, recipe = Store({"GARDENPATH_STORE": "start"}), Recipe("surprisal", 1, {}, {})
    store.results.save(recipe, SurprisalTable(), {"table": store.blobs.add(bytes(1000 * size))})
    for number in range(size):
        store.names("default").point(f"study/{number}", "table", recipe.key)
    return arguments, call


CASES = {
    "score": (score, "sentences", (1, 10_000, 100_000)),
    "suite": (suite, "items", (2, 1000, 10_000)),
    "prime": (prime, "pairs", (64, 25_600, 256_000)),
    "fit": (fit, "rows", (300, 30_000, 300_000)),
    "compare": (compare, "rows", (300, 30_000, 300_000)),
    "train": (train, "sentences", (100, 1000, 10_000)),
    "plan": (plan, "sentences", (1000, 10_000, 100_000)),
    "run": (run, "sentences", (1000, 10_000, 100_000)),
    "ls": (partial(with_names, ["ls"], lambda: gardenpath.ls()), "names", (1, 1000, 10_000)),
    "rm": (partial(with_names, ["rm", "study"], lambda: gardenpath.rm("study")), "names", (1, 1000, 10_000)),
    "get": (
        partial(with_names, ["get", "study/0", "--out", "got"], lambda: gardenpath.get("study/0", "got")),
        "kB",
        (1, 1000, 10_000),
    ),
    "status": (partial(with_names, ["status"], lambda: gardenpath.status()), "names", (1,)),
}


def by_command(arguments):
    ended = subprocess.run(["time", "-f", "%M", *COMMAND, *arguments], capture_output=True, check=True)
    return ended.stdout.count(b"\n"), int(ended.stderr.split()[-1]) / 2**20


def from_the_start(call, endpoint):
    shutil.rmtree("store", ignore_errors=True)
    shutil.copytree("start", "store")
    with patch.dict(os.environ, GARDENPATH_ENDPOINT=endpoint), Path("log").open("w") as log, redirect_stderr(log):
        return timed(call)


def measure(verb, address):
    prepare, unit, sizes = CASES[verb]
    for size in sizes:
        shutil.rmtree("start", ignore_errors=True)
        Path("start").mkdir()
        arguments, call = prepare(size)
        if size == sizes[0]:  # Python and the server load their libraries once.
            from_the_start(call, ""), from_the_start(call, address)
        ways = [(way, endpoint) for way in (partial(by_command, arguments), call) for endpoint in ("", address)]
        seconds, ((lines, gib), (remote_lines, _), *answers) = zip(*(from_the_start(*way) for way in ways), strict=True)
        assert lines == remote_lines
        assert all(lines - len(answer) in (0, 1) for answer in answers if isinstance(answer, pd.DataFrame))
        row(
            f"`{verb}`",
            f"{size:,} {unit.removesuffix('s') if size == 1 else unit}",
            *(f"{one:.2f}" for one in seconds),
            f"{gib:.2f}",
        )


if __name__ == "__main__":
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GARDENPATH_STORE"] = f"{folder}/store"
        words()
        heading("Verb", "Size", "Command", "Command, remote", "Python", "Python, remote", "Command's GiB")
        with server_process(quiet=True) as (address, _):
            for verb in sys.argv[1:] or CASES:
                measure(verb, address)
