"""Where the networks run."""

import logging
import os
from functools import cache

import torch

from gardenpath.errors import GardenpathError

USE_THE_PROCESSOR = "to use the processor, run gardenpath or its server with CUDA_VISIBLE_DEVICES empty"
_REQUIRE_GPU = "GARDENPATH_REQUIRE_GPU"
_log = logging.getLogger(__name__)


@cache
def best_device() -> torch.device:
    """CUDA where it works, set up for repeatable float32 arithmetic."""
    try:
        # torch also calls a GPU available that is too old for its kernels, or that another program holds.
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # The first is from a build without CUDA.
        cause = str(error).strip().partition("\n")[0]
        if os.environ.get(_REQUIRE_GPU, "") not in ("", "0"):
            raise GardenpathError(f"{_REQUIRE_GPU} is set, but torch can use no GPU: {cause}") from error
        if "no kernel image" in cause:
            _log.warning("Using the processor, since torch does not support this GPU.")
        elif torch.cuda.is_available():
            # This may pass, and on the processor a stopped run would lose its progress.
            raise GardenpathError(f"the GPU cannot be used now ({cause}); {USE_THE_PROCESSOR}") from error
        return torch.device("cpu")
    # By default cuDNN's recurrent layers round their inputs to 10 bits.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda")
