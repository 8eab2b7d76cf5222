"""Where and how torch runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
import torch
from threadpoolctl import ThreadpoolController

from driftsim.streams.errors import DriftsimError

_BLAS, _LOCK, _LIMIT = ThreadpoolController().select(user_api="blas"), threading.Lock(), ExitStack()
_users = 0


@contextmanager
def computing(device: str = "cpu") -> Iterator[None]:
    """Refuse a device that torch lacks, and keep to one thread. The caller's settings come back after.

    The layers are too small to gain from threads, and with one, no figure depends on the core count.
    """
    global _users
    _check(device)
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    # BLAS's limit is the whole process's, so it is lifted only when the last thread is done.
    with _LOCK:
        _users += 1
        if _users == 1:
            _LIMIT.enter_context(_BLAS.limit(limits=1))
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()


@cache
def _check(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise DriftsimError(
            f"--device {device} is not available to this torch ({torch.__version__})"
        ) from None
