"""Where training runs: the device, the threads, and the process group under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from reno_ros.errors import RenoError


def is_leader() -> bool:
    """Whether this is the only process, or the one that reports and writes files."""
    return os.environ.get("RANK", "0") == "0" or not _is_under_torchrun()


@contextmanager
def training_device(choice: str, threads: int) -> Iterator[torch.device]:
    """Yield this process's device, having joined the others if there are any."""
    if choice == "cuda" and not torch.cuda.is_available():
        raise RenoError("device is cuda, but torch finds no GPU")
    device = torch.device("cpu")
    if choice != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    joins = _is_under_torchrun() and not distributed.is_initialized()
    earlier_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    if joins:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        torch.set_num_threads(earlier_threads)
        if joins:
            distributed.destroy_process_group()


def _is_under_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1
