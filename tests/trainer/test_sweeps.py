import os
import signal
import subprocess
from pathlib import Path

import pytest

import gardenpath
from gardenpath.store.operations import Operation
from gardenpath.trainer.ledger import Ledger
from tests.support import COMMAND, STUDY, command, simulated_sentences, wait_until, write_study

SMALL = {"embedding": 8, "recurrent": 8, "tanh": 8, "name": "small"}
# At these sizes the GRU takes unpadded steps and the Transformer plain ones.
ONE_SEED = STUDY.replace("seeds: 2", "seeds: 1")
# However fast the machine is, there is then time to stop a run three times before its end.
PAUSE_BEFORE_EACH_STEP = """
import sys, time

if "gardenpath.trainer.worker" in sys.orig_argv:
    from gardenpath.trainer.loop import Learner

    step = Learner.step
    Learner.step = lambda learner: time.sleep(0.1) or step(learner)
"""


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(500)))
    return tmp_path / "corpus.txt"


def manifests(store):
    return {key: Path(store.objects.url, key).stat().st_mtime_ns for key in store.objects.keys("results/")}


def test_adding_a_seed_trains_only_that_seed_and_a_changed_corpus_is_new(store, corpus):
    first = gardenpath.train(corpus, "gru", checkpoints=[130], **SMALL)
    assert first["name"].tolist() == ["small/gru/seed-1/130", "small/gru/seed-1/450"]
    assert first["perplexity"].is_monotonic_decreasing
    before = manifests(store)
    gardenpath.train(corpus, "gru", checkpoints=[130], seeds=2, **SMALL)
    assert before.items() < manifests(store).items()
    assert len(manifests(store)) == len(before) + 2
    corpus.write_text("\n".join(simulated_sentences(500, seed=1)))
    assert gardenpath.train(corpus, "gru", checkpoints=[130], **SMALL)["perplexity"][1] != first["perplexity"][1]


def test_a_sweep_that_diverges_fails_with_the_cause(store, corpus):
    with pytest.raises(gardenpath.GardenpathError, match=r"training failed: srn, seed 1, diverged"):
        gardenpath.train(corpus, "srn", learning_rate=1e7, batch=5, **SMALL)
    assert gardenpath.status()["state"].tolist() == ["failed"]


def test_a_study_carries_on_after_ctrl_c_a_kill_and_a_cancel(store, tmp_path, monkeypatch):
    study = write_study(tmp_path, ONE_SEED, sentences=5000)
    (tmp_path / "sitecustomize.py").write_text(PAUSE_BEFORE_EACH_STEP)
    arguments, slowed = ["run", study, "--out", tmp_path / "a"], os.environ | {"PYTHONPATH": str(tmp_path)}
    # Were these tests started in the background, their commands would inherit a deafness to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    done = 0
    for how, state in (("ctrl-c", "stopped"), ("kill", "stopped"), ("cancel", "cancelled")):
        with subprocess.Popen([*COMMAND, *arguments], env=slowed, stderr=subprocess.PIPE, text=True) as run:
            wait_until(lambda done=done: (gardenpath.status()["done"] > done).any())
            if how == "cancel":
                gardenpath.cancel("small")
            else:
                run.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
            # The workers share this pipe, so it closes only when they too have ended.
            assert "Traceback" not in run.stderr.read()
        assert run.returncode != 0
        (sweep,) = gardenpath.status().itertuples()
        assert sweep.state == state
        assert done < sweep.done < 1
        assert any(key.endswith(".state") for key in store.objects.keys("runs/"))
        done, ledger = sweep.done, Ledger(Operation.open(store, "default", sweep.id))
        left = sum(map(ledger.sentences_left, ledger.runs))
        assert left == pytest.approx((1 - done) * ledger.status().sentences)
    assert command(*arguments).returncode == 0
    monkeypatch.setenv("GARDENPATH_STORE", str(tmp_path / "unbroken"))
    gardenpath.run(study, tmp_path / "b")
    assert (tmp_path / "a/surprisal.csv").read_bytes() == (tmp_path / "b/surprisal.csv").read_bytes()
