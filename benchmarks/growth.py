"""Whole commands on growing inputs, with their peak memory: `python -m benchmarks.growth`. Needs GNU time."""

import lzma
import os
import random
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import DATA, heading, peak_gib, row, timed
from gardenpath.rpc.client import connect
from gardenpath.study.training import prepare_corpus
from gardenpath.v1.trainer_pb2 import Corpus, Source
from tests.lm.tiny import tiny_checkpoint
from tests.support import COMMAND, server_process

EEG_FORMULA = (
    "N400 ~ baseline + log_freq * nr_char * word_pos + (1 + baseline + log_freq + nr_char + word_pos || subj_nr)"
    " + (1 | item)"
)


def command(name, *arguments, repeats=1, lines=None):
    def run():
        with tempfile.TemporaryFile() as output:
            ended = subprocess.run(
                ["time", "-f", "%M", *COMMAND, *arguments], stdout=output, stderr=subprocess.PIPE, check=True
            )
            output.seek(0)
            assert lines in (None, sum(1 for _ in output))
        return int(ended.stderr.split()[-1])

    seconds, kib = timed(run, repeats)
    row(name, f"{seconds:,.2f}", f"{kib / 2**20:.2f}")


def scoring(folder):
    """Random sentences of eight words, through a GRU of the laptop study's size."""
    words, chance = [f"w{number}" for number in range(5000)], random.Random(0)
    checkpoint = tiny_checkpoint("GRU", words, embedding=96, recurrent=192, tanh=96, layers=1)
    (folder / "gru.safetensors").write_bytes(checkpoint.to_bytes())
    for count in (100_000, 1_000_000):
        with (folder / "sentences.txt").open("w") as file:
            file.writelines(" ".join(chance.choices(words, k=8)) + "\n" for _ in range(count))
        arguments = ["score", folder / "sentences.txt", "--model", folder / "gru.safetensors"]
        command(f"`score`, {count:,} sentences", *arguments, lines=1 + 8 * count)


def preparation(folder):
    """English novels, repeated. The time includes the upload, and the memory is the trainer's."""
    text = lzma.decompress((DATA / "corpora/en_eltec.txt.xz").read_bytes())
    heading("Words", "Seconds", "Words a second", "GiB")
    for copies in (1, 25):
        with (folder / "corpus.txt").open("wb") as file:
            file.writelines([text] * copies)
        with (
            server_process("trainer", quiet=True) as (address, server),
            connect({"GARDENPATH_ENDPOINT": address}) as services,
        ):
            corpus = Corpus(sources=[Source(file="corpus.txt")])
            seconds, prepared = timed(partial(prepare_corpus, services, corpus, folder, []))
            assert prepared.sentences_read == copies * text.count(b"\n")
            words = copies * len(text.split())
            row(f"{words:,}", f"{seconds:.1f}", f"{words / seconds:,.0f}", f"{peak_gib(server.pid):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {"GARDENPATH_STORE": f"{name}/store", "GARDENPATH_DATA": str(DATA)}
        heading("Command", "Seconds", "GiB")
        command("`--help`", "--help", repeats=5)
        command("`fit`, EEG", "fit", "dataset:frank2015-eeg", "--formula", EEG_FORMULA, repeats=3)
        scoring(Path(name))
        print()
        preparation(Path(name))
