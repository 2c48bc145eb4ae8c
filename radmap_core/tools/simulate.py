"""The tool that makes surveys with a known truth."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from radmap_core.errors import OptionError
from radmap_core.files import FilePath
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import Seed
from radmap_core.tools.parameter import Parameter

if TYPE_CHECKING:
    from radmap_core.dose.simulation import Simulation

GROUNDS = ("fallout", "plumes", "parcels", "ditches", "particles", "uniform", "mixed")
ROOMS = ("beam", "beams", "bare", "scatter", "shadow", "patchy", "empty")


def _number(label: str, text: str, unit: str, low: float, high: float, advanced: bool = True) -> Parameter:
    return Parameter("number", label, text, unit=unit, minimum=low, maximum=high, advanced=advanced)


@tool("Prepare", "Simulate a survey", "simulate --kind fallout --forest --windows --walk -o site")
def simulate(
    *,
    kind: Annotated[
        str,
        Parameter(
            "choice",
            "Kind",
            "Ground to fly over or, from beam on, a room for a robot.",
            choices=GROUNDS + ROOMS,
        ),
    ] = "fallout",
    size: Annotated[
        Sequence[float] | None,
        Parameter(
            "numbers",
            "Size",
            "A side, or width,depth. 1000,800 if left out, or 8,6 for a room.",
            unit="m",
            minimum=1,
        ),
    ] = None,
    height: Annotated[float, _number("Flight height", "Above the ground.", "m", 2, 1000, False)] = 40.0,
    spacing: Annotated[
        float | None, _number("Line spacing", "The height if left out.", "m", 0.5, 1e4)
    ] = None,
    step: Annotated[
        float | None, _number("Step", "Between readings. A quarter of the height if left out.", "m", 0.1, 1e3)
    ] = None,
    cell_size: Annotated[float | None, _number("Cell size", "Of the truth.", "m", 0.001, 1e3)] = None,
    hills: Annotated[
        float, _number("Hills", "The usual slope: 0 is flat and 0.3 is steep.", "", 0, 0.6)
    ] = 0.05,
    level: Annotated[float, _number("Level", "The usual rate over land.", "cps", 0.1, 1e8)] = 3000.0,
    background: Annotated[
        float | None,
        _number("Background", "Added to every reading. 0 if left out, or 300 with --windows.", "cps", 0, 1e8),
    ] = None,
    line_error: Annotated[
        float, _number("Line error", "The relative σ of each line's gain.", "", 0, 1)
    ] = 0.0,
    lag: Annotated[float, _number("Detector lag", "Of the robot in a room.", "s", 0, 30)] = 0.0,
    river: Annotated[bool, Parameter("flag", "River", "Draw a river, as by default.", advanced=True)] = True,
    forest: Annotated[bool, Parameter("flag", "Forest", "Grow woods, and write dsm.tif.")] = False,
    windows: Annotated[bool, Parameter("flag", "Spectral windows", "Add the columns p1 to p4.")] = False,
    walk: Annotated[
        bool, Parameter("flag", "Ground walk", "Write ground.csv, and the true dose.tif.")
    ] = False,
    seed: Seed = 0,
    output: Annotated[FilePath | None, Parameter("folder_output", "Folder", "Where the files go.")] = None,
) -> "Simulation":
    """Make a survey with its river, DEM and truth.

    The folder gets survey.csv, dem.tif, river.shp and truth.tif, the ground in cps at the flight height. A
    room gets survey.csv in local metres and truth.tif in µSv/h.
    """
    from radmap_core.dose import simulation
    from radmap_core.physics.flights import Flight

    if kind in ROOMS:
        if forest or windows or walk:
            raise OptionError(f"--kind {kind} is a room: drop --forest, --windows and --walk.")
        return simulation.room(kind, size or (8, 6), cell_size, lag, seed)
    if lag:
        raise OptionError(f"--lag is for rooms, and --kind {kind} is flown: drop it.")
    return simulation.aerial(
        kind,
        size or (1000, 800),
        Flight(height, spacing or height, step or height / 4, level_error=line_error),
        cell=cell_size,
        level=level,
        background=(300.0 if windows else 0.0) if background is None else background,
        hills=hills,
        river=river,
        forest=forest,
        windows=windows,
        walk=walk,
        seed=seed,
    )
