import pytest
import torch

import gardenpath
from gardenpath.errors import GardenpathError
from gardenpath.lm.device import best_device
from tests.support import simulated_sentences


@pytest.fixture
def device_beside(monkeypatch):
    """A simulated GPU that torch lists, but that fails with this message."""

    def device(message):
        def fail(*_, **__):
            raise torch.AcceleratorError(f"CUDA error: {message}\nCUDA kernel errors might be reported later")

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch, "ones", fail)
        return best_device.__wrapped__()

    return device


def test_a_gpu_that_is_too_old_is_passed_over_with_a_word(device_beside, caplog):
    assert device_beside("no kernel image is available for execution on the device").type == "cpu"
    assert "does not support this GPU" in caplog.text


@pytest.mark.parametrize("message", ["out of memory", "all CUDA-capable devices are busy or unavailable"])
def test_a_gpu_that_another_program_holds_is_an_error(device_beside, message):
    with pytest.raises(GardenpathError, match=rf"cannot be used now \(CUDA error: {message}\); to use the processor"):
        device_beside(message)


def test_training_that_requires_a_gpu_fails_without_one(store, tmp_path, monkeypatch):
    monkeypatch.setenv("GARDENPATH_REQUIRE_GPU", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(300)))
    with pytest.raises(GardenpathError, match=r"GARDENPATH_REQUIRE_GPU is set, but torch can use no GPU: \w"):
        gardenpath.train(corpus, "gru", embedding=8, recurrent=8, tanh=8)
