"""Every tool through Python, the command line and qgis_process."""

import contextlib
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.timing import RADMAP, Run, timed
from radmap_core import feedback
from radmap_core.tools import all_tools
from radmap_core.tools.declaration import Tool

_FLIGHT = {"survey": "site/survey.csv", "dem": "site/dem.tif"}
_SITE = _FLIGHT | {"water": "site/river.shp"}
_WALK = {"ground": "site/ground.csv"}
_ZONES = {"map": "dose.tif", "thresholds": "0.5,1,2"}

# Each tool's arguments. Later ones read what earlier ones wrote.
CASES: dict[str, dict[str, Any]] = {
    "simulate": {"output": "simulated"},
    "prepare": _FLIGHT | {"output": "prepared.gpkg"},
    "altitude": _FLIGHT | {"output": "heights.gpkg"},
    "rasterize": {"survey": "site/survey.csv", "cell_size": 20, "output": "cells.tif"},
    "water-mask": {"water": "site/river.shp", "like": "site/dem.tif", "output": "water.tif"},
    "reconstruct": _SITE | {"output": "ground.tif"},
    **{name: _SITE | {"output": f"{name}.tif"} for name in ("gp", "unet", "mlem", "idw", "kriging")},
    "source-gp": {"survey": "room.csv", "crs": "local", "output": "room.tif"},
    "fsm": _FLIGHT | _WALK | {"output": "fsm.tif"},
    "train-ann": _SITE | _WALK | {"windows": "p1,p2,p3,p4", "output": "ann.safetensors"},
    "ann": _SITE | {"model": "ann.safetensors", "output": "ann.tif"},
    "dose-rate": {"map": "ground.tif", **_WALK, "output": "dose.tif"},
    "deposition": {"map": "dose.tif", "background": 0.05, "output": "deposit.tif"},
    "predict": _SITE | {"at": "site/survey.csv", "output": "predicted.csv"},
    "validate": _SITE | {"output": "scores.csv"},
    "compare": {"first": "ground.tif", "second": "site/truth.tif", "output": "difference.tif"},
    "zones": _ZONES | {"output": "zones.gpkg"},
    "hotspots": {"source": "ground.tif", "output": "spots.gpkg"},
    "plan": _ZONES | {"budget": 5000, "output": "waypoints.gpkg"},
    "report": _SITE | _WALK | {"output": "report"},
    "demo": {"output": "demo"},
}


def _make_inputs(times: int) -> str:
    """Simulate a site and a room with `times` the usual readings. Returns the site's size."""
    import pandas as pd

    from radmap_core.physics.rooms import Detector, make_room, survey_room

    size = f"{1000 * times**0.5:.0f},{800 * times**0.5:.0f}"
    all_tools()["simulate"].function(size=size, windows=True, walk=True, output="site")
    walk = survey_room(make_room("beam", 0), Detector(), 0, sweeps=10 * times)
    pd.DataFrame({"time": walk.time, "x": walk.x, "y": walk.y, "dose_rate": walk.value}).to_csv(
        "room.csv", index=False
    )
    return size


def _words(tool: Tool, arguments: dict[str, Any]) -> list[str]:
    words = [tool.name]
    for parameter in tool.parameters:
        if parameter.name in arguments:
            words += [*([] if parameter.positional else [parameter.flag]), str(arguments[parameter.name])]
    return words


def _in_session(tool: Tool, arguments: dict[str, Any], warm_up: bool) -> float:
    """Seconds for a call once Python has loaded the tool's packages."""
    if warm_up:
        tool.function(**arguments)
    start = time.perf_counter()
    tool.function(**arguments)
    return time.perf_counter() - start


def _every_tool(folder: Path, times: int) -> Iterator[Run]:
    from scripts.build_plugin import build
    from scripts.catalog import qgis_example
    from scripts.installations import conda_qgis, profile_in, system_qgis

    if qgis := system_qgis() or conda_qgis():
        environment = qgis.environment(folder / "qgis", RADMAP_PYTHON=sys.executable)
        qgis.install(build(folder / "radmap.zip"), profile_in(folder / "qgis"), environment)
    tools = all_tools()
    with contextlib.chdir(folder), feedback.listening(feedback.Quiet()):
        size = _make_inputs(times)
        for name in filter(tools.__contains__, CASES):
            tool, arguments = tools[name], CASES[name] | ({"size": size} if name == "simulate" else {})
            words = _words(tool, arguments)
            run = timed(name, [*RADMAP, *words])
            if not run.stopped:
                run.figures["Python session (s)"] = _in_session(tool, arguments, (run.seconds or 0) < 10)
            if qgis and not run.stopped:
                command = shlex.split(qgis_example(replace(tool, example=shlex.join(words))))
                run.figures["qgis_process (s)"] = timed(
                    name, [qgis.process, *command[1:]], environment
                ).seconds
            yield run
    yield from (Run(name, figures={"note": "no case here"}) for name in tools if name not in CASES)


def bench_tools(folder: Path) -> Iterator[Run]:
    """Every tool on 2,000 readings: the command, then a call in Python and qgis_process."""
    yield from _every_tool(folder, 1)


def bench_tools_tenfold(folder: Path) -> Iterator[Run]:
    """Every tool on 20,000 readings: the command, then a call in Python and qgis_process."""
    yield from _every_tool(folder, 10)
