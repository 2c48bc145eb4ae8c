"""Whole-process timing, and the table that every benchmark prints.

A benchmark is a function named `bench_<case>(folder)` in any module here. It makes its inputs in `folder`,
and yields a `Run` for each row of its table. Its first line of docstring is the table's title.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

RADMAP = (sys.executable, "-m", "radmap_core")
_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the unit of ru_maxrss

# A child's peak memory starts from its parent's, so a small interpreter stands between it and this process.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""


@dataclass
class Limits:
    """Set from the command line."""

    cap: float = 600.0  # s, after which a run is stopped
    repeats: int = 3  # of a run that takes under five seconds; the quickest counts
    peers: bool = True


LIMITS = Limits()


@dataclass
class Run:
    name: str
    seconds: float | None = None
    cpu_seconds: float | None = None
    megabytes: float | None = None
    stopped: bool = False  # at the cap, so `seconds` is a lower bound
    figures: dict[str, Any] = field(default_factory=dict)  # further columns, such as an error


def timed(
    name: str, command: Iterable[Any], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Run:
    """Run a command as a process of its own, start-up included."""
    words = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    runs: list[Run] = []
    start = time.perf_counter()
    while len(runs) < LIMITS.repeats and time.perf_counter() - start < 5 * max(len(runs), 1):
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                words, stdout=subprocess.PIPE, stderr=log, env=env, cwd=cwd, process_group=0
            ) as child,
        ):
            try:
                report = child.communicate(timeout=LIMITS.cap)[0]
            except subprocess.TimeoutExpired:
                return Run(name, LIMITS.cap, stopped=True)
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
            if child.returncode:
                log.seek(0)
                raise RuntimeError(f"{name} failed: {log.read()[-800:]}")
        seconds, cpu_seconds, memory = map(float, report.split())
        runs.append(Run(name, seconds, cpu_seconds, memory / _MEGABYTE))
    return min(runs, key=lambda run: run.seconds or 0)


def _cells(run: Run) -> dict[str, str]:
    measured = {"seconds": run.seconds, "CPU seconds": run.cpu_seconds, "peak MB": run.megabytes}
    cells = {"run": run.name}
    for column, value in (measured | run.figures).items():
        if isinstance(value, float):
            cells[column] = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        elif value is not None:
            cells[column] = str(value)
    return cells | ({"seconds": f"over {run.seconds:g} s"} if run.stopped else {})


def table(runs: Iterable[Run]) -> str:
    """The runs as a Markdown table."""
    rows = [_cells(run) for run in runs]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
