"""Where and how torch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from driftsim.streams.errors import DriftsimError


@contextmanager
def computing(device: str = "cpu") -> Iterator[None]:
    """Refuse a device that torch lacks, and keep to one thread.

    The layers are too small to gain from threads, and with one, no figure depends on the core count.
    """
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise DriftsimError(
            f"--device {device} is not available to this torch ({torch.__version__})"
        ) from None
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
