"""What a fit asks of the process that it runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController


@contextmanager
def borrowed_threads() -> Iterator[int]:
    """Take over BLAS's threads: on chunks they also share the work between products, which BLAS cannot."""
    blas = _blas()
    threads = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1):
        yield threads


def reuse_freed_memory() -> None:
    """Once glibc has seen a large array freed it keeps smaller ones, so chunks stop paying for new pages."""
    np.empty(30 << 20, np.uint8)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
