"""Runs tiles on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from radmap_core import feedback
from radmap_core.errors import OptionError

T = TypeVar("T")
R = TypeVar("R")


def on_cluster(work: Callable[[T], R], items: Sequence[T], address: str) -> Iterator[tuple[T, R]]:
    """Each item with its result, in order. The scheduler repeats the work of a worker that dies."""
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("--scheduler needs Dask: install RadMap with its extra 'dask'.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise OptionError(f"--scheduler {address} does not answer: check its address.") from error
    with client:
        futures = [client.submit(work, item, pure=False) for item in items]
        for item, future in zip(items, feedback.steps(futures, "Inverting"), strict=True):
            yield item, future.result()
