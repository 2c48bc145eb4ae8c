"""Messages and progress, sent to whoever runs the tool: a terminal, a script or the QGIS worker."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")


class Listener:
    """Logs messages to the `radmap` logger, and draws a progress bar on a terminal."""

    _bar: Any = None

    def note(self, message: str) -> None:
        logging.getLogger("radmap").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("radmap").warning(message)

    def progress(self, label: str, fraction: float) -> None:
        if self._bar is None:
            from tqdm import tqdm

            shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(total=1.0, bar_format=shape, delay=0.5, leave=False, disable=None)
        self._bar.set_description_str(label, refresh=False)
        self._bar.update(fraction - self._bar.n)
        if fraction >= 1:
            self._bar.close()
            self._bar = None


class Quiet(Listener):
    """Drops messages: for inner runs, such as the folds of a validation."""

    def note(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    def progress(self, label: str, fraction: float) -> None:
        pass


_DEFAULT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_DEFAULT)
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def current() -> Listener:
    return _listener.get()


def note(message: str) -> None:
    _listener.get().note(message)


def warn(message: str) -> None:
    _listener.get().warn(message)


def steps(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield `items`, reporting progress. A loop inside another fills its parent's share of the bar."""
    start, width = outer = _span.get()
    try:
        for done, item in enumerate(items):
            share = width / len(items)
            _span.set((start + done * share, share))
            _listener.get().progress(label, start + done * share)
            yield item
    finally:
        _span.set(outer)
        _listener.get().progress(label, start + width)
