"""A survey made ready for any method: readings in metres, their site, and the grid to map on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.blocks import Blocks
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import SURVEYED, Band, Map
from radmap_core.mapping.coverage import WINDOW, Covered, covered_windows, reach
from radmap_core.mapping.layout import given_grid, lay_grid
from radmap_core.methods.base import Context, Fit, Method, Readings
from radmap_core.methods.catalog import METHODS
from radmap_core.methods.geometry import line_spacing
from radmap_core.methods.lag import with_lag
from radmap_core.physics.kernels import kernel_of
from radmap_core.physics.lattice import Array
from radmap_core.survey.load import Loaded, load_survey


@dataclass
class Job:
    loaded: Loaded
    context: Context
    grid: Grid  # the work's, in true metres
    output_grid: Grid  # the user's
    grid_given: bool = False  # by --like or --extent

    @property
    def readings(self) -> Readings:
        return self.loaded.readings

    def knowing(self, points: Readings) -> "Job":
        """This job with `points` as part of the detector's track."""
        track = self.context.track or self.readings
        merged = {
            name: np.concatenate([known, np.full(len(points), np.nan) if added is None else added])
            for name, added in vars(_positions(points)).items()
            if (known := getattr(track, name)) is not None
        }
        return replace(self, context=replace(self.context, track=_positions(Readings(**merged))))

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

    @cached_property
    def _seen(self) -> list[Covered]:
        return covered_windows(self.readings, self.grid.lattice, reach(self.readings, self.context.spacing))

    def check_grid(self) -> None:
        """Refuse a grid that misses the survey, before the long work."""
        if not self._seen:
            raise self._off_the_grid()

    def _off_the_grid(self) -> OptionError:
        name = self.loaded.survey.name
        return OptionError(f"{name} has no reading on or near the grid: check --like, --extent and --crs.")

    def seen(self) -> Array:
        """The cells of `grid` that the survey has seen."""
        self.check_grid()
        seen = np.zeros(self.grid.shape, bool)
        for where, _, cells in self._seen:
            seen[where] = cells
        return seen

    def _wanted(self, name: str) -> list[Covered]:
        self.check_grid()
        lattice = self.grid.lattice
        if not METHODS[name].fills:
            return self._seen
        if self.grid_given:
            return [(where, part, np.ones(part.shape, bool)) for where, part in lattice.blocks(WINDOW)]
        # The box around a long drive holds ground of which no source model knows anything.
        far = max(reach(self.readings, self.context.spacing), 1 / self.context.kernel.mu)
        return covered_windows(self.readings, lattice, far)

    def draw(self, name: str, fit: Fit) -> Map:
        """The map of a fit by the named method, on the user's grid."""
        unit, value, sigma = self.loaded.survey.unit, Blocks(self.grid.shape), Blocks(self.grid.shape)
        for where, window, wanted in feedback.steps(self._wanted(name), "Drawing"):
            estimate = fit.map(window, wanted)
            value.put(where, np.where(wanted, estimate.value, np.nan))
            if estimate.sigma is not None:
                sigma.put(where, np.where(wanted, estimate.sigma, np.nan))
        if not value.held:
            raise self._off_the_grid()
        values = np.concatenate([block[~np.isnan(block)] for _, _, block in value.held])
        figures = {"method": name, "readings": len(self.readings), "cell_size": self.grid.lattice.cell}
        result = Map(
            self.grid,
            value,
            None if estimate.sigma is None else sigma,
            quantity="ground" if METHODS[name].inverts else "readings",
            unit=unit,
            reference_height=self.context.reference_height,
            errors=estimate.errors,
            settings={**figures, "background": self.loaded.background, **self.dated(), **fit.settings},
            figures={**figures, "median": float(np.median(values)), "maximum": float(values.max())},
        )
        if METHODS[name].fills and not (seen := self.seen()).all():
            result.extra[SURVEYED] = Band(seen.astype(np.float32))
        if fit.settings.get("lag"):
            result.figures["lag"] = fit.settings["lag"]
        if name == "source-gp":
            from radmap_core.mapping.sources import announce, source_layers

            announce(fit.settings, unit)
            result.figures |= {"sources_found": len(fit.settings["sources"]), "gate": fit.settings["gate"]}
            result.companions = source_layers(fit.settings, self.grid, unit)
        return result.on(self.output_grid)

    def dated(self) -> dict[str, str]:
        """The day of the median reading, if the survey has real dates."""
        survey = self.loaded.survey
        time = survey.column("time")
        if time is None or not survey.dated or survey.doubt or np.isnan(time).all():
            return {}
        return {"survey_date": str(np.datetime64(int(np.nanmedian(time)), "s").astype("datetime64[D]"))}

    def map(self, name: str, **settings: Any) -> Map:
        self.check_grid()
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
    context = Context(
        grid.lattice,
        spacing,
        reference,
        site=loaded.site,
        kernel=kernel_of(options),
        track=_positions(readings),
        lag=options.get("lag"),
        unit=loaded.survey.unit,
        device=options.get("device"),
        scheduler=options.get("scheduler"),
        seed=options.get("seed") or 0,
    )
    return Job(loaded, context, grid, like or grid, like is not None or options.get("extent") is not None)
