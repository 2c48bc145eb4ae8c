"""The other programs, each given its quickest input format and every core. Each writes a map of a block."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from benchmarks.blocks import CELL, Block
from benchmarks.timing import LIMITS, Run, timed

NEIGHBOURS = 32

_PYKRIGE = """
import sys
import numpy as np, rasterio
from pykrige.ok import OrdinaryKriging
x, y, _, cps = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
west, north, cell, side = map(float, sys.argv[3:])
centres = (np.arange(side) + 0.5) * cell
model = OrdinaryKriging(x, y, cps, variogram_model="exponential")
value, variance = model.execute("grid", west + centres, north - centres)
transform = rasterio.Affine(cell, 0, west, 0, -cell, north)
with rasterio.open(sys.argv[2], "w", "GTiff", *value.shape, 2, transform=transform, dtype="float32") as tif:
    tif.write(np.stack([value, np.sqrt(np.abs(variance))]))
"""


def _run(
    name: str, installed: object, block: Block, output: Path, command: Callable[[], list[object]]
) -> Run:
    if not (LIMITS.peers and installed):
        return Run(name, figures={"note": "not run" if installed else "not installed"})
    run = timed(name, command(), os.environ | {"GDAL_NUM_THREADS": "ALL_CPUS"})
    if not run.stopped:
        run.figures |= block.errors(output)
    return run


def pykrige(block: Block) -> Run:
    output, lattice = block.survey.with_name("pykrige.tif"), block.lattice
    words = [
        sys.executable,
        "-c",
        _PYKRIGE,
        block.survey,
        output,
        lattice.west,
        lattice.north,
        CELL,
        lattice.rows,
    ]
    return _run("PyKrige", find_spec("pykrige"), block, output, lambda: words)


def _saga(name: str, block: Block, tool: str, *options: str) -> Run:
    west, south, east, north = block.lattice.bounds
    centres = {
        "XMIN": west + CELL / 2,
        "XMAX": east - CELL / 2,
        "YMIN": south + CELL / 2,
        "YMAX": north - CELL / 2,
    }
    words = [f"-TARGET_USER_{key}={value}" for key, value in {"SIZE": CELL, **centres}.items()]
    words += ["-FIELD=cps", "-SEARCH_RANGE=1", "-SEARCH_POINTS_ALL=0", f"-SEARCH_POINTS_MAX={NEIGHBOURS}"]
    return _run(
        name,
        shutil.which("saga_cmd"),
        block,
        block.survey.with_name("saga.sdat"),
        lambda: ["saga_cmd", "-f=q", *tool.split(), f"-POINTS={block.shapefile()}", *words, *options],
    )


def saga_kriging(block: Block) -> Run:
    """With SAGA's default variogram fit."""
    folder = block.survey.parent
    outputs = f"-PREDICTION={folder / 'saga.sgrd'}", f"-VARIANCE={folder / 'saga-variance.sgrd'}"
    return _saga("SAGA kriging", block, "statistics_kriging 0", *outputs)


def saga_idw(block: Block) -> Run:
    output = f"-TARGET_OUT_GRID={block.survey.with_name('saga.sgrd')}"
    return _saga("SAGA IDW", block, "grid_gridding 1", output, "-DW_WEIGHTING=1", "-DW_IDW_POWER=2")


def gdal_idw(block: Block) -> Run:
    """The search radius is about the least that finds all the neighbours, since a wider one slows it."""
    west, south, east, north = block.lattice.bounds
    output = block.survey.with_name("gdal.tif")
    words = [
        "gdal_grid",
        "-q",
        "-zfield",
        "cps",
        "-a",
        f"invdistnn:power=2:radius=150:max_points={NEIGHBOURS}",
    ]
    grid = ["-txe", west, east, "-tye", north, south, "-outsize", *block.lattice.shape, "-ot", "Float32"]
    return _run(
        "gdal_grid",
        shutil.which("gdal_grid"),
        block,
        output,
        lambda: [*words, *grid, block.shapefile(), output],
    )
