"""Every tool through Python, the command line and qgis_process."""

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
from scripts.build_plugin import build
from scripts.catalog import qgis_example
from scripts.installations import conda_qgis, profile_in, system_qgis
from scripts.tool_cases import CASES, arguments, make_inputs


def _words(tool: Tool, given: dict[str, Any]) -> list[str]:
    words = [tool.name]
    for parameter in tool.parameters:
        value = given.get(parameter.name)
        if isinstance(value, bool):
            words.append(parameter.flag if value else parameter.flag.replace("--", "--no-"))
        elif value is not None:
            words += [*([] if parameter.positional else [parameter.flag]), str(value)]
    return words


def _in_session(tool: Tool, given: dict[str, Any], warm_up: bool) -> float:
    """Seconds for a call once Python has loaded the tool's packages."""
    if warm_up:
        tool.function(**given)
    start = time.perf_counter()
    tool.function(**given)
    return time.perf_counter() - start


def _make_inputs(folder: Path, times: int) -> tuple[float, float]:
    """A site and a room with `times` the usual readings. Returns the site's size."""
    import pandas as pd

    from radmap_core.physics.rooms import Detector, make_room, survey_room

    size = 1000 * times**0.5, 800 * times**0.5
    make_inputs(folder, size)
    walk = survey_room(make_room("beam", 0), Detector(), 0, sweeps=10 * times)
    table = pd.DataFrame({"time": walk.time, "x": walk.x, "y": walk.y, "dose_rate": walk.value})
    table.to_csv(folder / "room" / "survey.csv", index=False)
    return size


def _every_tool(folder: Path, times: int) -> Iterator[Run]:
    if qgis := system_qgis() or conda_qgis():
        environment = qgis.environment(folder / "qgis", RADMAP_PYTHON=sys.executable)
        qgis.install(build(folder / "radmap.zip"), profile_in(folder / "qgis"), environment)
    with feedback.listening(feedback.Quiet()):
        width, depth = _make_inputs(folder / "in", times)
        for name, tool in all_tools().items():
            if name not in CASES:
                yield Run(name, figures={"note": "no case"})
                continue
            given = arguments(name, folder / "in", folder / "out")
            given.pop("cell_size", None)  # the tests' coarse cells are not the usual job
            if "size" in given:
                given["size"] = f"{width:.0f},{depth:.0f}"
            words = _words(tool, given)
            run = timed(name, [*RADMAP, *words])
            if not run.stopped:
                run.figures["Python session (s)"] = _in_session(tool, given, (run.seconds or 0) < 10)
            if qgis and not run.stopped:
                command = shlex.split(qgis_example(replace(tool, example=shlex.join(words))))
                run.figures["qgis_process (s)"] = timed(
                    name, [qgis.process, *command[1:]], environment
                ).seconds
            yield run


def bench_tools(folder: Path) -> Iterator[Run]:
    """Every tool on 2,000 readings: the command, then a call in Python and qgis_process."""
    yield from _every_tool(folder, 1)


def bench_tools_tenfold(folder: Path) -> Iterator[Run]:
    """Every tool on 20,000 readings: the command, then a call in Python and qgis_process."""
    yield from _every_tool(folder, 10)
