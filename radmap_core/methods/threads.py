"""Array work in chunks, on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from radmap_core import feedback

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8  # beyond this they only queue for the interpreter


def in_threads(work: Callable[[T], R], chunks: Sequence[T], label: str) -> Iterator[R]:
    """`work` of each chunk, in order and with progress. Only a few results wait in memory at a time."""
    from threadpoolctl import threadpool_limits

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, _MOST_THREADS)
    # Once glibc has freed a block this large, it reuses smaller ones and no longer asks the system each time.
    np.empty(30_000_000, np.uint8)
    waiting: deque[Future[R]] = deque()
    # BLAS's own threads only slow small matrices down.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for chunk in feedback.steps(chunks, label):
            waiting.append(pool.submit(work, chunk))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
