"""What the QGIS plugin costs."""

import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Run


def bench_plugin(folder: Path) -> Iterator[Run]:
    """What the plugin adds to QGIS's first start and to a run of 2,200 readings; Cancel's delay."""
    import numpy as np
    import pandas as pd

    from scripts.build_plugin import build
    from scripts.installations import INSTALLATIONS, profile_in

    east, north = (grid.ravel() for grid in np.meshgrid(np.arange(110) * 10.0, np.arange(20) * 50.0))
    rate = np.random.default_rng(0).poisson(3000 + 2000 * np.sin(east / 150) * np.cos(north / 200))
    survey = folder / "flight.csv"
    pd.DataFrame({"longitude": 141 + east / 88_500, "latitude": 37.4 + north / 111_000, "cps": rate}).to_csv(
        survey, index=False
    )
    plugin = build(folder / "radmap.zip")
    for name, find in INSTALLATIONS.items():
        if (qgis := find()) is None:
            yield Run(f"{name} QGIS: not installed")
            continue
        with zipfile.ZipFile(plugin) as archive:
            archive.extractall(profile_in(folder / name) / "python" / "plugins")
        given = {"RADMAP_PYTHON": sys.executable, "RADMAP_SURVEY": str(survey)}
        done = qgis.run_in_desktop("scripts.time_plugin", folder / name, **given)
        if done.returncode:
            raise RuntimeError(done.stderr[-800:])
        yield Run(f"{name} QGIS", figures=json.loads(survey.with_suffix(".json").read_text()))
