"""Which device and arithmetic a fit uses."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from brainmoe.errors import BrainMoEError


def choose_device(setting: str) -> torch.device:
    if setting == "cuda" and not torch.cuda.is_available():
        raise BrainMoEError("device is cuda, but PyTorch finds no GPU. Install a CUDA build, or set device: cpu.")
    return torch.device("cuda" if setting != "cpu" and torch.cuda.is_available() else "cpu")


def free_memory(device: torch.device) -> float:
    """In bytes. On a CPU, the size of a stack is the user's choice."""
    if device.type != "cuda":
        return math.inf
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


def choose_precision(setting: str, device: torch.device) -> str:
    if setting != "auto":
        return setting
    # Emulated bfloat16 is slower than float32, and at this size a GPU waits on launches, not arithmetic.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


@contextmanager
def reproducible(seed: int, device: torch.device) -> Iterator[None]:
    """One thread, because sums split over threads round differently, and true float32 on a GPU.

    The caller's threads and random state are put back afterwards.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
