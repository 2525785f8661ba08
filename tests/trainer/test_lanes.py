import os
import subprocess
import sys

import pytest

from gardenpath.store.records import read_record
from gardenpath.trainer.lanes import LANES_VARIABLE, own_threads, worker_count
from tests.support import command, simulated_sentences


@pytest.mark.parametrize(
    ("runs", "lanes", "workers"),
    [(5, 1, 1), (10, 2, 2), (5, 2, 3), (7, 2, 4), (5, 4, 5), (12, 8, 12), (13, 2, 2), (20, 12, 12), (40, 16, 16)],
)
def test_a_few_more_workers_keep_all_cores_busy_to_the_end(runs, lanes, workers):
    assert worker_count(runs, lanes) == workers


@pytest.mark.parametrize(("usual", "lanes", "threads"), [(4, 1, 4), (4, 2, 2), (4, 8, 1), (64, 2, 4)])
def test_workers_share_torchs_threads_within_the_cores_that_are_allowed(monkeypatch, usual, lanes, threads):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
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
    results = [read_record(store.objects, key) for key in store.objects.keys("results/")]
    assert [one["provenance"]["threads"] for one in results if "checkpoint" in one["blobs"]] == [1] * seeds


def test_runs_go_side_by_side_beside_a_gpu_that_torch_cannot_use(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)
    variables = {"PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "", "PYTHON_CPU_COUNT": "4"}
    program = "from gardenpath.trainer.lanes import lane_count; print(lane_count(12))"
    assert subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True) == "4\n"
