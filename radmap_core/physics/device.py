"""Where torch does its work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from radmap_core.errors import OptionError


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small operations: threads gain them little, and on a busy machine cost tenfold in waiting."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(threads)


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else a GPU when there is one."""
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name is None:
        return torch.device(next(kind for kind, is_present in present.items() if is_present()))
    kind, _, number = str(name).lower().partition(":")
    known = kind in present and present[kind]()
    if not known or (number and not (number.isdigit() and int(number) < max(torch.cuda.device_count(), 1))):
        kinds = " or ".join(kind for kind, is_present in present.items() if is_present())
        raise OptionError(f"--device {name} is not on this machine: use {kinds}.")
    return torch.device(str(name).lower())
