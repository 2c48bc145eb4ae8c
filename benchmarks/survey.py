"""Reading surveys."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Run, timed

_PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])"
_PANDAS_WITH_TIMES = "import sys, pandas; pandas.read_csv(sys.argv[1], parse_dates=['time'])"
_READ = "import sys; from radmap_core.survey.read import read_survey; read_survey(sys.argv[1], {})"
_LOAD = "import sys; from radmap_core.survey.load import load_survey; load_survey(sys.argv[1], {})"


def _write_flight(path: Path, rows: int) -> None:
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    line, along = np.divmod(np.arange(rows), 1000)
    along = np.where(line % 2, 999 - along, along)
    start = np.datetime64("2024-05-01T06:00:00")
    table = {
        "time": np.datetime_as_string(start + np.arange(rows), timezone="UTC"),
        "latitude": (37.2 + along * 2e-4 + rng.normal(0, 1e-5, rows)).round(7),
        "longitude": (140.6 + line * 6e-4 + rng.normal(0, 1e-5, rows)).round(7),
        "height": rng.normal(80, 5, rows).round(1),
        "cps": rng.poisson(3000, rows),
    }
    pd.DataFrame(table).to_csv(path, index=False)


def bench_read(folder: Path) -> Iterator[Run]:
    """Reading a CSV of a million rows, against pandas."""
    _write_flight(path := folder / "flight.csv", 1_000_000)
    programs = {
        "pandas.read_csv, times left as text": _PANDAS,
        "pandas.read_csv, times parsed": _PANDAS_WITH_TIMES,
        "RadMap: read (columns, units, times, noise)": _READ,
        "RadMap: read, project, flag and find the lines": _LOAD,
    }
    first = None
    for name, program in programs.items():
        run = timed(name, [sys.executable, "-c", program, path])
        first = first or run
        if run.cpu_seconds and first.cpu_seconds:
            run.figures["× pandas (CPU)"] = run.cpu_seconds / first.cpu_seconds
        yield run
