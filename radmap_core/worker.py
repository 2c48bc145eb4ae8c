"""Runs one request for the QGIS plugin: `python -m radmap_core.worker REQUEST.json`.

A request is {"tool": name, "arguments": {...}, "overrides": {...}} or {"check": [package, ...]}. The answer
is JSON lines whose first key, "radmap", is the type: started, note, warning or progress, then one of result,
error and missing. Anything else that is printed comes from a library, or is a traceback.
"""

import json
import math
import os
import platform
import sys
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from radmap_core import feedback
from radmap_core.errors import RadMapError
from radmap_core.process import exit_with
from radmap_core.tools import all_tools
from radmap_core.version import VERSION

_LAYER_SUFFIXES = (".tif", ".tiff", ".gpkg", ".geojson", ".shp", ".kml", ".gpx", ".csv")
_SAMPLE = 100_000  # cells that a percentile is taken from


def _send(kind: str, **fields: Any) -> None:
    # A library may have left a line unfinished.
    print("\n" + json.dumps({"radmap": kind, **fields}, default=str), flush=True)


class _Pipe(feedback.Listener):
    _shown: tuple[str, int] | None = None

    def note(self, message: str) -> None:
        _send("note", text=message)

    def warn(self, message: str) -> None:
        _send("warning", text=message)

    def progress(self, label: str, fraction: float) -> None:
        if self._shown != (state := (label, math.floor(fraction * 200))):
            self._shown = state
            _send("progress", text=label, fraction=fraction)


def _view(path: str, overrides: dict[str, Any], view: Path) -> str:
    """A raster with the CRS and nodata value that were set for it in QGIS."""
    import rasterio.shutil

    view.parent.mkdir()
    rasterio.shutil.copy(path, view, driver="VRT")
    with rasterio.open(view, "r+") as raster:
        for name, value in overrides.items():
            setattr(raster, name, value)
    return str(view)


def _layer_files(output: Path) -> dict[Path, int]:
    files = output.iterdir() if output.is_dir() else [output]
    return {f: f.stat().st_mtime_ns for f in files if f.suffix.lower() in _LAYER_SUFFIXES and f.exists()}


def _describe(path: Path) -> dict[str, Any]:
    """What QGIS needs to style a file, and cannot read from it."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return {"path": path}
    import numpy as np
    import rasterio

    bands = []
    with rasterio.open(path) as raster:
        for number, name, unit in zip(raster.indexes, raster.descriptions, raster.units, strict=True):
            if name == "probability":  # its threshold is in the settings, where the other bands name theirs
                settings = json.loads(raster.tags()["RADMAP_SETTINGS"])
                name = f"{name} of {settings['thresholds'][0]:g} {settings['threshold_unit']}".strip()
            blocks = (raster.read(number, window=window, masked=True) for _, window in raster.block_windows())
            values = np.concatenate([np.ma.masked_invalid(block).compressed() for block in blocks])
            values = values if values.size else np.zeros(1)
            low = np.percentile(values[:: values.size // _SAMPLE + 1], 5)
            bands.append(
                {
                    "name": name or path.stem,
                    "unit": unit or "",
                    "low": float(low),
                    "high": float(values.max()),
                }
            )
    return {"path": path, "bands": bands}


def _run(request: dict[str, Any], scratch: Path) -> dict[str, Any]:
    tool, arguments = all_tools()[request["tool"]], request["arguments"]
    for name, overrides in request["overrides"].items():
        arguments[name] = _view(arguments[name], overrides, scratch / name / Path(arguments[name]).name)
    outputs = {
        p.name: Path(arguments[p.name]) for p in tool.parameters if p.is_output and p.name in arguments
    }
    before = {file for output in outputs.values() if output.is_dir() for file in _layer_files(output).items()}
    with feedback.listening(_Pipe()):
        result = tool.function(**arguments)
    layers = {
        name: [_describe(path) for path, _ in sorted(_layer_files(output).items() - before)]
        for name, output in outputs.items()
    }
    return {"figures": result.figures, "layers": layers}


def _check(packages: list[str]) -> dict[str, Any]:
    def version(package: str) -> str | None:
        return next((found.version for found in metadata.distributions(name=package)), None)

    versions = {package: version(package) for package in packages}
    device = None
    if all(versions.values()):
        for module in ("rasterio", "geopandas"):  # their DLLs are the ones that can fail to load
            if module in packages:
                import_module(module)
        from radmap_core.physics.device import pick_device

        device = str(pick_device(None))
    return {
        "radmap_version": VERSION,
        "python": platform.python_version(),
        "versions": versions,
        "device": device,
    }


def main(request_file: Path) -> int:
    _send("started", pid=os.getpid())
    request = json.loads(request_file.read_text("utf-8"))
    try:
        result = _check(request["check"]) if "check" in request else _run(request, request_file.parent)
    except RadMapError as error:
        _send("error", text=str(error))
        return 2
    except ModuleNotFoundError as error:
        _send("missing", text=error.name)
        return 1
    _send("result", **result)
    return 0


if __name__ == "__main__":
    exit_with(lambda: main(Path(sys.argv[1])))
