"""Run every benchmark in this folder, or the named ones, and print a table for each."""

import argparse
import inspect
import os
import pkgutil
import platform
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.timing import LIMITS, Run, table

Case = Callable[[Path], Iterable[Run]]


def find_cases() -> dict[str, Case]:
    names = (found.name for found in pkgutil.iter_modules(benchmarks.__path__) if found.name != "__main__")
    return {
        name.removeprefix("bench_").replace("_", "-"): function
        for module in names
        for name, function in vars(import_module(f"benchmarks.{module}")).items()
        if name.startswith("bench_")
    }


def title(case: Case) -> str:
    return (inspect.getdoc(case) or "").partition("\n")[0]


def report(name: str, case: Case) -> bool:
    """Print a case's table, as far as it got. Returns whether it got to the end."""
    print(f"\n## {name}: {title(case)}\n", flush=True)
    runs: list[Run] = []
    try:
        with tempfile.TemporaryDirectory(prefix="radmap-bench-") as folder:
            for run in case(Path(folder)):
                runs.append(run)
                print(f"  {run.name}: done", file=sys.stderr, flush=True)
    except Exception:
        traceback.print_exc()
        return False
    finally:
        print(table(runs), flush=True)
    return True


def main() -> int:
    for limit in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.pop(limit, None)  # every program gets every core
    cases = find_cases()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:<22} {title(case)}" for name, case in cases.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="All of them if left out.")
    parser.add_argument("--cap", type=float, default=LIMITS.cap, help="Seconds after which a run is stopped.")
    parser.add_argument("--repeats", type=int, default=LIMITS.repeats, help="Of short runs: the best counts.")
    parser.add_argument("--no-peers", action="store_true", help="Time RadMap alone.")
    options = parser.parse_args()
    if unknown := set(options.cases) - cases.keys():
        parser.error(f"no case is named {', '.join(sorted(unknown))}: see --help")
    LIMITS.cap, LIMITS.repeats, LIMITS.peers = options.cap, max(options.repeats, 1), not options.no_peers
    print(f"# {os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    finished = [report(name, cases[name]) for name in options.cases or cases]
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
