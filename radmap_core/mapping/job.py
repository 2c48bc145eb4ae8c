"""A survey made ready for any method: readings in metres, their site, and the grid to map on."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Map
from radmap_core.mapping.coverage import covered, reach
from radmap_core.mapping.layout import given_grid, lay_grid
from radmap_core.methods.base import Context, Fit, Method, Readings
from radmap_core.methods.catalog import METHODS
from radmap_core.methods.geometry import line_spacing
from radmap_core.methods.lag import with_lag
from radmap_core.physics.kernels import KERNELS
from radmap_core.physics.lattice import Array
from radmap_core.survey.load import Loaded, load_survey


@dataclass
class Job:
    loaded: Loaded
    context: Context
    grid: Grid  # the work's, in true metres
    output_grid: Grid  # the user's

    @property
    def readings(self) -> Readings:
        return self.loaded.readings

    def knowing(self, points: Readings) -> "Job":
        """This job with `points` as part of the detector's track."""
        track = self.context.track
        pairs = ((getattr(track, column.name), getattr(points, column.name)) for column in fields(Readings))
        merged = (None if a is None or b is None else np.concatenate([a, b]) for a, b in pairs)
        return replace(self, context=replace(self.context, track=_positions(Readings(*merged))))  # type: ignore[arg-type]

    def method(self, name: str, *, fit_lag: bool = False, **settings: Any) -> Method:
        """The named method, once it is sure to suit this survey, with the detector's lag corrected.

        A stated lag always applies. Otherwise it is fitted for an inversion, or with `fit_lag`.
        """
        survey = self.loaded.survey
        if METHODS[name].inverts and survey.reduced:
            raise InputError(f"{survey.name} is already reduced to the ground, so {name} would undo the "
                             "footprint twice: use kriging.")  # fmt: skip
        if METHODS[name].inverts and self.readings.height is None:
            raise OptionError(f"{survey.name} has no height above ground: give --height, or --dem for its "
                              "altitudes.")  # fmt: skip
        method = partial(METHODS[name].load(), **settings)
        # The source model fits the lag together with its sources.
        return method if name == "source-gp" else with_lag(method, fit_lag or METHODS[name].inverts)

    def fit(self, name: str, **settings: Any) -> Fit:
        return self.method(name, **settings)(self.readings, self.context)

    def seen(self) -> Array:
        """The cells of `grid` that the survey has seen."""
        cells = covered(self.readings, self.grid.lattice, reach(self.readings, self.context.spacing))
        if not cells.any():
            name = self.loaded.survey.name
            raise OptionError(f"{name} has no reading on or near the grid: check --like, --extent and --crs.")
        return cells

    def draw(self, name: str, fit: Fit) -> Map:
        """The map of a fit by the named method, on the user's grid."""
        entry, seen = METHODS[name], self.seen()
        wanted = np.ones_like(seen) if entry.fills else seen
        estimate = fit.map(self.grid.lattice, wanted)
        value = np.where(wanted, estimate.value, np.nan).astype(np.float32)
        sigma = (
            None if estimate.sigma is None else np.where(wanted, estimate.sigma, np.nan).astype(np.float32)
        )
        figures = {"method": name, "readings": len(self.readings), "cell_size": self.grid.lattice.cell}
        result = Map(
            self.grid,
            value,
            sigma,
            quantity="ground" if entry.inverts else "readings",
            unit=self.loaded.survey.unit,
            reference_height=self.context.reference_height,
            errors=estimate.errors,
            settings={**figures, "background": self.loaded.background, **fit.settings},
            figures={**figures, "median": float(np.nanmedian(value)), "maximum": float(np.nanmax(value))},
        )
        return result.on(self.output_grid)

    def map(self, name: str, **settings: Any) -> Map:
        self.seen()  # a grid that misses the survey is refused before the long work
        return self.draw(name, self.fit(name, **settings))


def _positions(readings: Readings) -> Readings:
    return replace(readings, value=np.full(len(readings), np.nan), variance=None)


def open_job(source: Any, options: Mapping[str, Any]) -> Job:
    like = given_grid(options)
    working = like and like.metric()
    loaded = load_survey(source, options, working.crs if working else None)
    if like and (like.crs is None) != (loaded.crs is None):
        raise OptionError("Only one of --like and the survey has a CRS: give both one, or use --crs local.")
    readings = loaded.readings
    spacing = line_spacing(readings.xy)
    grid = working or lay_grid(loaded, spacing, options)
    reference = None
    if readings.height is not None:
        reference = options.get("reference_height") or float(f"{np.median(readings.height):.3g}")
        feedback.note(f"Reference height: {reference:g} m.")
    kernel = KERNELS[options.get("kernel") or "plain"]
    context = Context(
        grid.lattice,
        spacing,
        reference,
        site=loaded.site,
        kernel=kernel(options["mu"]) if options.get("mu") else kernel(),
        track=_positions(readings),
        lag=options.get("lag"),
        unit=loaded.survey.unit,
        device=options.get("device"),
        seed=options.get("seed") or 0,
    )
    return Job(loaded, context, grid, like or grid)
