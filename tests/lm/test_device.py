import subprocess
import sys

import pytest

import gardenpath
from gardenpath.errors import GardenpathError
from tests.support import simulated_sentences


@pytest.fixture(autouse=True)
def hidden_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.mark.parametrize("listed", [False, True])
def test_a_gpu_that_is_listed_but_does_not_work_is_passed_over_with_the_cause(listed):
    program = f"import torch; torch.cuda.is_available = lambda: {listed}; "
    program += "from gardenpath.lm.device import best_device; print(best_device())"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "cpu\n"
    assert ("since the GPU does not work: " in done.stderr) == listed


def test_training_that_requires_a_gpu_fails_without_one(store, tmp_path, monkeypatch):
    monkeypatch.setenv("GARDENPATH_REQUIRE_GPU", "1")
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(300)))
    with pytest.raises(GardenpathError, match=r"GARDENPATH_REQUIRE_GPU is set, but torch can use no GPU: \w"):
        gardenpath.train(corpus, "gru", embedding=8, recurrent=8, tanh=8)
