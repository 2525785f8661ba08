"""Small inputs and real processes that several tests share."""

import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from gardenpath.simulation.grammar import ENGLISH, Sentence
from gardenpath.simulation.inputs import simulated_readers

COMMAND = [sys.executable, "-m", "gardenpath"]
STUDY = """\
name: small
simulated: true
corpus:
  sources: [{file: corpus.txt}]
  held_out: 50
networks:
  - {architecture: gru, embedding: 16, recurrent: 16, tanh: 16}
  - {architecture: transformer, embedding: 16, heads: 2, feed_forward: 16, tanh: 16}
training: {seeds: 2, optimizer: adamw, learning_rate: 0.01, batch: 32, checkpoints: [100, 300]}
measures:
  - name: N400
    file: readers.csv
    direction: negative
    formula: N400 ~ surp + nr_char + (1 | subject) + (1 | item)
    exclude: [{words: first}]
    folds: 3
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def simulated_sentences(count, lexicon=ENGLISH, seed=0):
    chance = random.Random(seed)
    return [str(Sentence(lexicon, chance)) for _ in range(count)]


def write_study(folder, text=STUDY, sentences=1000):
    (folder / "corpus.txt").write_text("\n".join(simulated_sentences(sentences)))
    readers = simulated_readers(-0.5, seed=5)
    readers[(readers["subject"] <= 6) & (readers["sentence_id"] <= 40)].to_csv(folder / "readers.csv", index=False)
    (folder / "study.yaml").write_text(text)
    return folder / "study.yaml"


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


@contextmanager
def server_process(*names, environment=None, listen="127.0.0.1:0", quiet=False):
    """Yields the address and the process, and expects it to end cleanly when told to."""
    arguments = [*COMMAND, "serve", *names, "--listen", listen]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL if quiet else None, "text": True}
    with subprocess.Popen(arguments, env=os.environ | (environment or {}), **output) as server:
        try:
            yield server.stdout.readline().strip(), server
        finally:
            server.terminate()
    assert server.returncode == 0


def wait_until(condition, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(pause)
