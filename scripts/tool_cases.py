"""One small case for each tool, for the tests and the benchmarks."""

from pathlib import Path
from typing import Any

import radmap_core
from radmap_core.tools import all_tools
from radmap_core.tools.parameter import INPUT_KINDS

_FLIGHT = {"survey": "survey.csv", "dem": "dem.tif"}
_MAPPED = _FLIGHT | {"cell_size": 20, "output": "map.tif"}
_TRAINING = _FLIGHT | {
    "ground": "ground.csv",
    "windows": "p1,p2,p3,p4",
    "features": "paper",
    "hidden_units": 2,
}

# Arguments under their Python names. Inputs are files that `make_inputs` writes.
CASES: dict[str, dict[str, Any]] = {
    "altitude": _FLIGHT | {"output": "heights.gpkg"},
    "demo": {"output": "demo"},
    "prepare": _FLIGHT | {"level": True, "output": "survey.gpkg"},
    "rasterize": _MAPPED,
    "simulate": {"kind": "plumes", "size": "200,160", "river": False, "seed": 3, "output": "site"},
    "water-mask": {"water": "river.shp", "like": "dem.tif", "output": "water.tif"},
    "gp": _MAPPED | {"kernel": "air-soil"},
    "idw": _MAPPED | {"power": 3, "neighbours": 6},
    "kriging": _MAPPED | {"variogram": "spherical"},
    "mlem": _MAPPED | {"dsm": "dsm.tif"},
    "reconstruct": _MAPPED | {"water": "river.shp"},
    "source-gp": {
        "survey": "room/survey.csv",
        "crs": "local",
        "max_sources": 1,
        "output": "room.tif",
        "sources": "sources.gpkg",
        "cones": "cones.gpkg",
    },
    "train-unet": {"recipe": "paper", "samples": 4, "epochs": 1, "output": "unet.safetensors"},
    "unet": _MAPPED,
    "ann": _MAPPED | {"model": "model.safetensors"},
    "deposition": {"map": "dose.tif", "mix": "Cs-137=1,Cs-134=0.9", "output": "deposit.tif"},
    "dose-rate": {"map": "truth.tif", "factor": 0.0003, "output": "dose.tif"},
    "fsm": _MAPPED | {"cd": 0.0003, "af": 0.006},
    "train-ann": _TRAINING | {"output": "model.safetensors"},
    "compare": {"first": "kriged.tif", "second": "truth.tif", "output": "difference.tif"},
    "hotspots": {"source": "survey.csv", "dem": "dem.tif", "output": "spots.gpkg", "limit": "limit.tif"},
    "plan": {
        "map": "kriged.tif",
        "thresholds": "3000",
        "budget": 400,
        "output": "stops.gpkg",
        "route": "route.gpx",
    },
    "predict": _FLIGHT | {"at": "survey.csv", "method": "kriging", "output": "predicted.csv"},
    "report": _FLIGHT | {"cell_size": 20, "factor": 0.0003, "title": "Site <å>", "output": "report"},
    "validate": _FLIGHT
    | {"methods": "idw,kriging", "folds": 2, "output": "scores.csv", "residuals": "residuals.gpkg"},
    "zones": {
        "map": "kriged.tif",
        "thresholds": "2500,4000",
        "output": "zones.gpkg",
        "probability": "chance.tif",
    },
}


def arguments(tool: str, inputs: Path, outputs: Path) -> dict[str, Any]:
    """A tool's case, with its files placed in these folders."""
    parameters = all_tools()[tool].parameters
    folders = {p.name: inputs for p in parameters if p.kind in INPUT_KINDS}
    folders |= {p.name: outputs for p in parameters if p.is_output}
    return {name: folders[name] / value if name in folders else value for name, value in CASES[tool].items()}


def make_inputs(folder: Path, size: tuple[float, float] = (300, 240)) -> Path:
    """A flown site of `size` metres with its terrain, truth, kriged map and model, and a room."""
    radmap_core.simulate(size=size, forest=True, windows=True, walk=True, output=folder)
    radmap_core.simulate(kind="beam", size=(4, 3), output=folder / "room")
    radmap_core.kriging(folder / "survey.csv", dem=folder / "dem.tif", output=folder / "kriged.tif")
    radmap_core.train_ann(**arguments("train-ann", folder, folder))
    return folder
