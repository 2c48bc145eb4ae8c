"""The source model and the detector's lag, on simulated rooms and walks."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.timing import LIMITS, RADMAP, Run, timed

if TYPE_CHECKING:
    from radmap_core.methods.base import Context, Readings
    from radmap_core.physics.rooms import Room

ROOMS = range(2000, 2040)  # seeds on which no threshold was chosen

# The published method's Gaussian process without its template, so the least time that the method can take.
_SCIKIT_LEARN = """
import sys
import numpy as np, rasterio
from sklearn.gaussian_process import GaussianProcessRegressor as Process, kernels
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
xy, z = rows[:, 1:3], np.log10(rows[:, 3] + 1)
some = np.random.default_rng(0).permutation(len(z))[:800]
kernel = Process(1.0 * kernels.Matern(nu=1.5) + kernels.WhiteKernel()).fit(xy[some], z[some]).kernel_
cells = np.stack(np.meshgrid(np.arange(0.05, 8, 0.1), np.arange(5.95, 0, -0.1)), -1).reshape(-1, 2)
mean, sigma = Process(kernel, optimizer=None).fit(xy, z).predict(cells, return_std=True)
transform = rasterio.Affine(0.1, 0, 0, 0, -0.1, 6)
with rasterio.open(sys.argv[2], "w", "GTiff", 80, 60, 2, transform=transform, dtype="float32") as tif:
    tif.write(np.stack([10**mean - 1, sigma]).reshape(2, 60, 80))
"""


def _survey(room: "Room", seed: int, **route: Any) -> tuple["Readings", "Context"]:
    """Odd seeds have a slow detector with a held display (3.5 s of lag), even ones a quick one (1 s)."""
    from radmap_core.methods.base import Context, Readings
    from radmap_core.methods.geometry import line_spacing
    from radmap_core.physics.rooms import Detector, survey_room

    walk = survey_room(room, Detector(5, 2, 1, 2) if seed % 2 else Detector(10, 0, 1), seed, **route)
    readings = Readings(walk.x, walk.y, walk.value, time=walk.time)
    return readings, Context(room.truth(room.width / 80)[0], line_spacing(readings.xy), unit="µSv/h")


def _log_mae(value: Any, truth: Any) -> float:
    import numpy as np

    return float(np.abs(np.log10((value + 1) / (truth + 1))).mean())


def bench_source_speed(folder: Path) -> Iterator[Run]:
    """source-gp with σ: a room of 2,300 readings, and walks of 50,000 and 500,000."""
    import numpy as np

    from radmap_core.geo.map import read_map
    from radmap_core.physics.rooms import make_room

    survey, output = folder / "survey.csv", folder / "map.tif"
    room, field = make_room("beam", 1), make_room("beams", 1, 200, 150)
    for place, cell, route in (
        (room, 0.1, {"sweeps": 58}),
        (field, 1, {"sweeps": 60, "speed": 0.155}),
        (field, 1, {"sweeps": 660, "speed": 0.155}),
    ):
        readings, _ = _survey(place, 1, **route)
        columns = np.column_stack([readings.time, readings.x, readings.y, readings.value])
        np.savetxt(survey, columns, "%.3f", ",", header="time,x,y,dose_rate", comments="")
        grid = "--crs", "local", "--extent", f"0,0,{place.width},{place.depth}", "--cell-size", cell
        commands = {"radmap source-gp": [*RADMAP, "source-gp", survey, *grid, "-o", output]}
        if place is room and LIMITS.peers:
            commands["scikit-learn GP"] = [sys.executable, "-c", _SCIKIT_LEARN, survey, output]
        for name, command in commands.items():
            run = timed(f"{name}, {len(readings):,} readings", command)
            if not run.stopped:
                run.figures["log MAE"] = _log_mae(read_map(output).estimate, place.truth(cell)[1])
            yield run


def bench_source_gate(folder: Path) -> Iterator[Run]:
    """Forty rooms of each kind: how often each model's gate objects, and the error of each map."""
    import numpy as np

    from radmap_core.methods import kriging, source_gp
    from radmap_core.methods.lag import with_lag
    from radmap_core.physics.rooms import KINDS, make_room

    for kind in KINDS:
        rows = []
        for seed in ROOMS:
            room = make_room(kind, seed)
            readings, context = _survey(room, seed)
            paper, full = (source_gp.fit(readings, context, model) for model in ("paper", "full"))
            plain = with_lag(kriging.fit, fitted=True)(readings, context)
            truth = room.rate(*context.lattice.centres())
            maps = [fit.map(context.lattice, truth > 0) for fit in (plain, paper, full)]
            rows.append(
                [
                    *(fit.settings["gate"] in ("doubtful", "rejected") for fit in (paper, full)),
                    len(full.settings["sources"]) == len(room.emitters),
                    np.mean(np.abs(maps[2].value - truth) <= 2 * maps[2].sigma),
                    *(_log_mae(each.value, truth) for each in maps),
                ]
            )
        means = np.mean(rows, axis=0).tolist()
        shares = ("paper objects", "full objects", "right count", "within 2σ")
        figures = {name: f"{mean:.0%}" for name, mean in zip(shares, means, strict=False)}
        errors = zip(("MAE kriging", "MAE paper", "MAE full"), means[4:], strict=True)
        yield Run(kind, figures=figures | {name: f"{error:.3f}" for name, error in errors})


def bench_source_templates(folder: Path) -> Iterator[Run]:
    """Forty rooms with one beam: how often the gate rejects the right template, and wrong ones."""
    import numpy as np
    from scipy.optimize import least_squares

    from radmap_core.methods.source_gp.gate import LOOSE_TOLERANCE
    from radmap_core.methods.source_gp.paper import Gate, fit_template
    from radmap_core.methods.source_gp.template import BARE, DIRECTION, Template
    from radmap_core.physics.rooms import make_room

    def misfits(seed: int) -> list[float]:
        readings, context = _survey(make_room("beam", seed), seed)
        place, gate = readings.x + 1j * readings.y, Gate(readings, context)
        right = fit_template(place, readings.value, 1.0)[0]

        def refitted(start: Template, free: list[int]) -> Template:
            def template(change: Any) -> Template:
                return start.with_vector(start.vector + change @ np.eye(len(start.vector))[free])

            def errors(change: Any) -> Any:
                return np.log10((template(change).rate(place) + 1) / (readings.value + 1))

            return template(least_squares(errors, np.zeros(len(free)), bounds=(-10, 10), loss="soft_l1").x)

        isotropic = refitted(Template(right.common, (right.sources[0][:BARE],)), [0, 1, 2, 3])
        turned = right.with_vector(right.vector + np.pi / 2 * np.eye(len(right.vector))[1 + DIRECTION])
        wrong = isotropic, refitted(turned, [0, 3]), refitted(right.without(0), [0])
        return [gate.misfit(template) for template in (right, *wrong)]

    found = np.array([misfits(seed) for seed in ROOMS]).T
    for name, values in zip(("collimated", "isotropic", "turned by 90°", "constant"), found, strict=True):
        figures = {"rejected": f"{np.mean(values > LOOSE_TOLERANCE):.0%}"}
        yield Run(name, figures=figures | {"misfit": f"{values.min():.2f} to {values.max():.2f}"})


def bench_lag(folder: Path) -> Iterator[Run]:
    """The lag from neighbouring passes alone, on 200 surveys of patchy ground for each true lag."""
    import time

    import numpy as np

    from radmap_core.methods.base import Context, Readings
    from radmap_core.methods.geometry import line_spacing
    from radmap_core.methods.lag import estimate_lag
    from radmap_core.physics.rooms import Detector, make_room, survey_room

    for lag in (0, 0.5, 1, 3):
        found, spent = [], 0.0
        for seed in range(200):
            ground = make_room("patchy", seed, 1000, 800)
            walk = survey_room(ground, Detector(300, lag), seed, sweeps=30, speed=10)
            readings = Readings(walk.x, walk.y, walk.value, time=walk.time)
            context = Context(ground.truth(100)[0], line_spacing(readings.xy))
            start = time.process_time()
            found.append(estimate_lag(readings, context).clear)
            spent += time.process_time() - start
        used = np.array([seconds for seconds in found if seconds])
        figures = {"corrected": f"{len(used) / len(found):.0%}", "ms a survey": 1000 * spent / len(found)}
        if len(used):
            figures["RMS error, s"] = float(np.sqrt(np.mean((used - lag) ** 2)))
        yield Run(f"{lag} s, {len(readings):,} readings", figures=figures)
