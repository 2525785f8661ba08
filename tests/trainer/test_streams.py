import threading

import pytest
import torch

import gardenpath
from gardenpath.errors import GardenpathError
from gardenpath.store.operations import Operation
from gardenpath.trainer import streams, worker
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.loop import Learner
from tests.support import simulated_sentences

CPU = torch.device("cpu")


def finish(runs):
    streams.within_memory(lambda at_once: list(streams.side_by_side(runs(), CPU, at_once)), 6)


@pytest.mark.parametrize("room", [1, 4, 6])
def test_as_many_runs_share_a_device_as_its_memory_holds(room):
    active, company = set(), {}

    def run(number):
        active.add(number)
        try:
            yield
            if len(active) > room:
                raise torch.OutOfMemoryError
            company[number] = len(active)
        finally:
            active.remove(number)

    finish(lambda: map(run, range(8)))
    assert (len(company), max(company.values())) == (8, room)


def test_a_network_that_does_not_fit_alone_fails_with_the_cause():
    def run():
        yield
        raise torch.OutOfMemoryError

    with pytest.raises(GardenpathError, match="out of memory for a single network"):
        finish(lambda: [run(), run()])


@pytest.fixture
def one_thread(monkeypatch):
    """Here and in workers, since threads bear on the last bits."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(usual)


def test_a_sweep_that_runs_out_of_memory_midway_ends_with_the_same_weights(store, one_thread, tmp_path, monkeypatch):
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(300)))
    gardenpath.train(corpus, "gru", seeds=3, batch=20, checkpoints=[100], embedding=8, recurrent=8, tanh=8)
    (operation,) = Operation.all(store, "default")
    ledger = Ledger(operation)
    before = [checkpoint.digest for checkpoint in ledger.status().checkpoints]
    for key in list(store.objects.keys("results/")):
        if ledger.sweep.corpus not in key:
            store.objects.delete(key)
    faults, step = [torch.OutOfMemoryError()], Learner.step

    def failing_step(learner):
        if learner.seen == 140 and faults:
            raise faults.pop()
        return step(learner)

    monkeypatch.setattr(Learner, "step", failing_step)
    monkeypatch.setattr(worker, "runs_at_once", lambda _: 3)
    monkeypatch.setattr(worker, "tune_process_for_training", lambda: None)
    monkeypatch.setattr(worker, "runs_in_a_pod", lambda: None)
    worker.work(operation, threading.Event())
    assert not faults
    assert [checkpoint.digest for checkpoint in Ledger(operation).status().checkpoints] == before
