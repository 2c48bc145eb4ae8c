"""Times the plugin from inside the desktop, for benchmarks/plugin.py. Runs in QGIS's Python."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from qgis import processing, utils
from qgis.core import QgsApplication

from qgis_plugin.interpreter import without_qgis
from scripts import desktop

_REPEATS = 5


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _cancel(survey: Path) -> float:
    dialog = desktop.open_dialog("radmap:kriging", {"INPUT": str(survey), "CELL_SIZE": 0.5})
    dialog.runButton().click()
    desktop.pause(1.5)
    if desktop.finished(dialog):
        raise RuntimeError(f"There was nothing to cancel: {desktop.log_of(dialog)}")
    dialog.cancelButton().click()
    return _seconds(lambda: desktop.wait_until(lambda: desktop.finished(dialog)))


def main() -> None:
    survey = Path(os.environ["RADMAP_SURVEY"])
    output = str(survey.with_suffix(".tif"))
    start = _seconds(lambda: utils.loadPlugin("radmap") and utils.startPlugin("radmap"))
    command = [os.environ["RADMAP_PYTHON"], "-m", "radmap_core", "kriging", str(survey), "-o", output]
    environment = without_qgis(os.environ, QgsApplication.prefixPath())
    alone, through = [], []
    for _ in range(_REPEATS):
        alone.append(
            _seconds(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))
        )
        through.append(
            _seconds(lambda: processing.run("radmap:kriging", {"INPUT": str(survey), "OUTPUT": output}))
        )
    figures = {
        "added to start (s)": start,
        "radmap kriging (s)": min(alone),
        "processing.run (s)": min(through),
        "added to a run (s)": min(through) - min(alone),
        "cancel (s)": _cancel(survey),
    }
    survey.with_suffix(".json").write_text(json.dumps(figures))
