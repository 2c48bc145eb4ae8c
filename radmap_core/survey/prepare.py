"""Logs as point layers: prepared for every other tool, or with just their heights added."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radmap_core import feedback
from radmap_core.errors import InputError
from radmap_core.geo.crs import project
from radmap_core.geo.layer import Layer, point_frame
from radmap_core.methods.base import Context, Readings
from radmap_core.physics.lattice import Lattice
from radmap_core.survey import prepared
from radmap_core.survey.load import Loaded, examine, keep_usable, summary
from radmap_core.survey.survey import Survey
from radmap_core.survey.windows import DEFAULT_EDGES, edges_text, energy_edges, window_rates

_NO_MAP = Lattice(0, 0, 1, 1, 1)


def moved_back(readings: Readings, lag: float) -> Readings:
    """The readings where the detector was `lag` seconds before each was logged."""
    from radmap_core.methods.lag import track_of

    track = track_of(readings, Context(_NO_MAP, 0, lag=lag))
    return readings if track is None else track.moved(readings, lag)


def _fitted_lag(readings: Readings) -> float:
    from radmap_core.methods.geometry import line_spacing
    from radmap_core.methods.lag import estimate_lag

    height = None if readings.height is None else float(np.median(readings.height))
    found = estimate_lag(readings, Context(_NO_MAP, line_spacing(readings.xy), height))
    feedback.note(
        f"Detector lag: {found.seconds:.1f} ± {found.error:.1f} s, fitted and corrected."
        if found.clear
        else "No detector lag is clear in this survey, so none is corrected."
    )
    return found.clear


def _corrected_columns(survey: Survey, loaded: Loaded, lag: float) -> dict[str, Any]:
    """What the corrections change in the rows that are kept."""
    readings = loaded.readings
    changed = {"value": readings.value, "variance": readings.variance}
    if lag:
        readings = moved_back(readings, lag)
        changed["x"], changed["y"] = project(readings.x, readings.y, loaded.crs, survey.crs)
        changed["height"] = readings.height
        survey.corrections["lag"] = lag
    return {name: column for name, column in changed.items() if column is not None}


def _cut_windows(survey: Survey, options: Mapping[str, Any]) -> dict[str, Any]:
    """Spectra are too wide for a layer, so their windows take their place."""
    wanted = options.get("windows")
    if survey.spectra is None or (survey.spectra.edges is None and not wanted):
        return {}
    if energy_edges(wanted := wanted or DEFAULT_EDGES) is None:
        return {}
    survey.corrections["windows"] = edges_text(wanted)
    return {f"p{number}": rates for number, rates in enumerate(window_rates(survey, wanted).T, 1)}


def prepared_layer(source: Any, options: Mapping[str, Any], fit_lag: bool) -> Layer:
    survey, x, y, site = examine(source, options)
    loaded = keep_usable(survey, x, y, site, options)
    lag = options.get("lag")
    if lag is None and fit_lag and "lag" not in survey.corrections:
        lag = _fitted_lag(loaded.readings)
    table, usable = survey.table, survey.usable
    if options.get("level"):
        survey.corrections["level"] = True
    if options.get("background") is not None and "background" not in survey.corrections:
        table["value"] -= loaded.background  # in flagged rows too, which the user may take back
        survey.corrections["background"] = loaded.background
    for name, column in _corrected_columns(survey, loaded, lag or 0).items():
        table.loc[usable, name] = column
    frame = prepared.to_frame(survey, _cut_windows(survey, options))
    figures = {"rows": len(survey), "readings": len(loaded.readings), "unit": survey.unit or "unknown"}
    if loaded.readings.line is not None:
        figures["lines"] = len(np.unique(loaded.readings.line))
    figures |= {label.replace(" ", "_"): count for label, count in loaded.flags.items()}
    return Layer(frame, settings=dict(survey.corrections), figures=figures)


def layer_with_heights(source: Any, options: Mapping[str, Any]) -> Layer:
    """Every row as it stands, with the ground's elevation and the height above it."""
    survey, x, y, site = examine(source, {**options, "from_altitude": True}, with_values=False)
    if "altitude" not in survey.table:
        raise InputError(
            f"{survey.name} has no altitude column: name the heights above sea level 'altitude'."
        )
    if counts := survey.counts():
        feedback.warn(f"{survey.name} has rows that a map will leave out ({summary(counts)}).")
    table = survey.table.assign(ground=site.elevation_at(x, y)).sort_index()
    added = {"ground_elevation": table["ground"].round(2), "height": table["height"].round(2)}
    own = survey.source.sort_index()
    own = own.drop(columns=[name for name in own if str(name).strip().lower() in added])
    frame = point_frame(own.assign(**added), table["x"].to_numpy(), table["y"].to_numpy(), survey.crs)
    heights = survey.table["height"][survey.usable]
    figures = {"rows": len(frame), "median_height": float(heights.median()), "lowest": float(heights.min())}
    return Layer(
        frame, settings=dict(survey.corrections), figures=figures | {"highest": float(heights.max())}
    )
