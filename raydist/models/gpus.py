"""This machine's GPUs, as torch sees them. Ray would also count those that torch can't use."""

import os
import shutil
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock

from raydist.errors import InputError
from raydist.hashing import digest
from raydist.imports import bulk_load

# NVIDIA's, Jetson's, AMD's and WSL's.
_DRIVERS = ("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/nvmap", "/dev/kfd", "/dev/dxg")


def has_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or any(Path(path).exists() for path in _DRIVERS)


def local_gpus() -> int:
    if sys.platform == "linux" and not has_driver():
        return 0  # Importing torch takes seconds.
    with bulk_load():
        import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def check_usable(label: str, gpus: float) -> None:
    """Raise if Ray gave a model a GPU on which CUDA does not load. It would crawl on the CPU."""
    if gpus and not local_gpus():
        fix = "a build of torch for its driver" if has_driver() else "a GPU driver on that node"
        raise InputError(
            f"{label} was given a GPU, but CUDA does not load on its node. Install {fix}, or add "
            "gpus=0 to use the CPU."
        )


def turn_to_load(gpus: float) -> AbstractContextManager[object]:
    """Models that share a GPU load in turn: vLLM counts all that is used meanwhile as its own."""
    if not gpus:
        return nullcontext()
    device = digest(str(Path.home()), os.environ.get("CUDA_VISIBLE_DEVICES"))
    return FileLock(Path(tempfile.gettempdir()) / f"raydist-gpu-{device}.lock")


def gpu_memory() -> int:
    """The first one's bytes, or 0 if there is none."""
    if not local_gpus():
        return 0
    import torch

    return int(torch.cuda.get_device_properties(0).total_memory)
