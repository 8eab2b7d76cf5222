"""Where and how torch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from driftsim.streams.errors import DriftsimError


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise DriftsimError(
            f"--device {device} is not available to this torch ({torch.__version__})"
        ) from None


@contextmanager
def one_thread() -> Iterator[None]:
    """The layers are too small to gain from threads, and with one, no figure depends on the core count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
