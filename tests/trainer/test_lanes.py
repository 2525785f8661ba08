import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from proclimits import MemoryBudget

import gardenpath
from gardenpath.store.records import read_record
from gardenpath.trainer.lanes import LANES_VARIABLE, lanes_for, own_threads
from tests.support import COMMAND, command, simulated_sentences, wait_until


@pytest.fixture
def machine(monkeypatch):
    def machine(cores, gib=64, budget=None):
        monkeypatch.setattr("loky.cpu_count", lambda: cores)
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=gib << 30))
        monkeypatch.setattr("proclimits.get_memory_budget", lambda: budget)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    return machine


def checkpoints(store):
    results = [read_record(store.objects, key) for key in sorted(store.objects.keys("results/"))]
    return [one for one in results if "checkpoint" in one["blobs"]]


@pytest.mark.parametrize(
    ("runs", "cores", "workers"),
    [(5, 1, 1), (10, 2, 2), (5, 2, 3), (7, 2, 4), (5, 4, 5), (12, 8, 12), (13, 2, 2), (20, 12, 12), (40, 16, 16)],
)
def test_a_few_more_workers_keep_all_cores_busy_to_the_end(machine, runs, cores, workers):
    machine(cores)
    assert lanes_for(runs, 1 << 30) == (cores, workers)


@pytest.mark.parametrize(("gib", "lanes", "workers"), [(2, 1, 1), (16, 4, 4), (32, 8, 8), (48, 8, 12)])
def test_workers_take_no_more_than_half_the_memory_of_a_machine_or_a_container(machine, gib, lanes, workers):
    machine(8, gib)
    assert lanes_for(12, 2 << 30) == (lanes, workers)
    machine(8, 512, MemoryBudget(limit=gib << 30, used=1 << 30, available=gib - 1 << 30))
    assert lanes_for(12, 2 << 30) == (lanes, workers)


@pytest.mark.parametrize(("usual", "lanes", "threads"), [(4, 1, 4), (4, 2, 2), (4, 8, 1), (64, 2, 4)])
def test_workers_share_torchs_threads_within_the_cores_that_are_allowed(machine, monkeypatch, usual, lanes, threads):
    machine(8)
    monkeypatch.setenv(LANES_VARIABLE, str(lanes))
    assert own_threads(usual) == threads


@pytest.mark.parametrize(
    ("seeds", "variables"),
    [
        (1, {"OMP_NUM_THREADS": "1"}),
        (1, {"OMP_NUM_THREADS": "2", "PYTHON_CPU_COUNT": "1"}),
        (2, {"MKL_NUM_THREADS": "2", "PYTHON_CPU_COUNT": "2"}),
    ],
)
def test_training_takes_no_more_threads_than_the_user_allows(store, tmp_path, seeds, variables):
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(40)))
    trained = command("train", corpus, "--architecture", "srn", "--seeds", seeds, env=os.environ | variables)
    assert trained.returncode == 0, trained.stderr
    assert [one["provenance"]["threads"] for one in checkpoints(store)] == [1] * seeds


def lanes_beside_a_gpu(folder):
    (folder / "nvidia-smi").touch(0o755)
    program = "import loky; loky.cpu_count = lambda: 2; from gardenpath.trainer.lanes import *; print(*lanes_for(4, 1))"
    environment = os.environ | {"PATH": str(folder), "PYTHONPATH": str(folder), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()


def test_runs_go_side_by_side_beside_a_gpu_that_torch_cannot_use(tmp_path):
    assert lanes_beside_a_gpu(tmp_path) == ["2", "2"]


def test_a_gpu_that_is_busy_for_now_gets_a_single_worker(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import torch; torch.cuda.is_available = lambda: True")
    assert lanes_beside_a_gpu(tmp_path) == ["1", "1"]


@pytest.mark.parametrize("killed", [1, 2])
def test_a_sweep_goes_on_while_a_worker_is_left(require, store, tmp_path, killed):
    require(lanes_for(2, 1 << 30).workers == 2, "needs two cores and no GPU")
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(1000)))
    arguments = [*COMMAND, "train", corpus, "--architecture", "srn", "--seeds", "2", "--batch", "2"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as training:
        wait_until(lambda: (gardenpath.status()["done"] > 0).any())
        for worker in psutil.Process(training.pid).children()[:killed]:
            worker.kill()
        message = training.stderr.read()
    if killed == 1:
        assert (training.returncode, len(checkpoints(store))) == (0, 2)
    else:
        assert "too little memory" in message


def test_a_network_far_too_large_for_the_machine_is_refused_before_it_is_built(store, machine, tmp_path):
    machine(2, gib=16)
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(40)))
    with pytest.raises(gardenpath.GardenpathError, match=r"needs about [\d,]+ GiB of memory, and the limit here is 16"):
        gardenpath.train(corpus, "lstm", recurrent=8192, layers=48)
