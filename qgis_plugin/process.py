"""Runs another program, hands over its output line by line, and ends it on request."""

from __future__ import annotations

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO, Callable

_CREATE_NO_WINDOW = 0x08000000
_POLL_SECONDS = 0.1


class Cancelled(Exception):
    """The user stopped the work."""


class Failure(Exception):
    """The work failed, for the reason given."""


def creation_flags(platform: str = sys.platform) -> int:
    return _CREATE_NO_WINDOW if platform == "win32" else 0


def _forward(stream: IO[str], lines: queue.SimpleQueue[str | None]) -> None:
    with stream:
        for line in stream:
            lines.put(line.rstrip("\n"))
    lines.put(None)


def _end(child: subprocess.Popen[str]) -> None:
    """End the program with those that it started: venv and pip leave their work to others."""
    if child.poll() is None:
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(child.pid)]
            subprocess.run(command, capture_output=True, creationflags=creation_flags())
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    on_line: Callable[[str], None],
    cancelled: Callable[[], bool],
) -> int:
    """Return the exit status. The program has ended whenever this returns or raises."""
    try:
        child = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            creationflags=creation_flags(),
            start_new_session=True,
        )
    except OSError as error:
        raise Failure(f"{command[0]} cannot be started ({error.strerror}).") from error
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_forward, args=(child.stdout, lines), daemon=True).start()
    try:
        while not cancelled():
            try:
                line = lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if line is None:
                return child.wait()
            on_line(line)
        raise Cancelled
    finally:
        _end(child)
