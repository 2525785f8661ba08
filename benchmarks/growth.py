"""Whole commands on growing inputs, with their peak memory: `python -m benchmarks.growth`. Needs GNU time."""

import lzma
import os
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.interfaces import by_command, score
from benchmarks.timing import DATA, heading, peak_gib, row, timed
from gardenpath.rpc.client import connect
from gardenpath.study.training import prepare_corpus
from gardenpath.v1.trainer_pb2 import Corpus, Source
from tests.support import server_process

EEG_FORMULA = (
    "N400 ~ baseline + log_freq * nr_char * word_pos + (1 + baseline + log_freq + nr_char + word_pos || subj_nr)"
    " + (1 | item)"
)


def command(name, arguments, repeats=1):
    """Returns how many lines it wrote."""
    seconds, (lines, gib) = timed(partial(by_command, arguments), repeats)
    row(name, f"{seconds:,.2f}", f"{gib:.2f}")
    return lines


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
    with tempfile.TemporaryDirectory() as name, chdir(name):
        os.environ |= {"GARDENPATH_STORE": f"{name}/store", "GARDENPATH_DATA": str(DATA)}
        heading("Command", "Seconds", "GiB")
        command("`--help`", ["--help"], repeats=5)
        command("`fit`, EEG", ["fit", "dataset:frank2015-eeg", "--formula", EEG_FORMULA], repeats=3)
        for count in (100_000, 1_000_000):
            assert command(f"`score`, {count:,} sentences", score(count)[0]) == 1 + 8 * count
        print()
        preparation(Path(name))
