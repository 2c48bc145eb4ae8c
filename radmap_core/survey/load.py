"""From a user's input and the survey options to readings in metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core.geo.crs import WGS84, metric_crs, parse_crs, project
from radmap_core.geo.site import SurveySite
from radmap_core.methods.base import Readings
from radmap_core.survey.survey import Survey


@dataclass
class Loaded:
    survey: Survey  # the rows that are kept, in the order of `readings`
    readings: Readings  # in `crs`, net of `background`, in an order that does not depend on the file's
    crs: CRS | None  # in true metres
    site: SurveySite
    background: float = 0.0


def _read(source: Any, options: Mapping[str, Any]) -> Survey:
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    names = {"longitude": "x", "latitude": "y", "cps": "value", "dose_rate": "value"}
    table = frame.rename(columns=names | {options.get("value"): "value"})
    if "time" in table and not pd.api.types.is_numeric_dtype(table["time"]):
        table["time"] = (
            pd.to_datetime(table["time"], utc=True) - pd.Timestamp(0, tz="UTC")
        ).dt.total_seconds()
    if options.get("height") is not None:
        table["height"] = float(options["height"])
    crs = parse_crs(options["crs"]) if options.get("crs") else WGS84
    unit = "cps" if "cps" in frame else "µSv/h" if "dose_rate" in frame else ""
    return Survey(table, frame, crs, str(source), unit, on_ground=crs is None)


def _readings(survey: Survey, site: SurveySite) -> Readings:
    table = survey.table
    x, y = project(table["x"].to_numpy(float), table["y"].to_numpy(float), survey.crs, site.crs)
    column = {name: table[name].to_numpy() for name in ("value", "height", "time", "line") if name in table}
    if "height" not in column and "altitude" in table and site.dem is not None:
        column["height"] = table["altitude"].to_numpy() - site.elevation_at(x, y)
    value = column.pop("value", np.full(len(x), np.nan)).astype(float)
    return Readings(x, y, value, variance=np.maximum(value, 1) if survey.unit == "cps" else None, **column)


def load_survey(source: Any, options: Mapping[str, Any], crs: CRS | None = None) -> Loaded:
    """Read, flag and correct a survey. `crs` is the working CRS, when a given grid decides it."""
    survey = _read(source, options)
    crs = crs or metric_crs(survey.table["x"].to_numpy(), survey.table["y"].to_numpy(), survey.crs)
    site = SurveySite(crs, options.get("dem"), options.get("dsm"), options.get("water"))
    return Loaded(survey, _readings(survey, site), crs, site)


def load_points(source: Any, options: Mapping[str, Any], beside: Loaded) -> tuple[pd.DataFrame, Readings]:
    """Every row of `source` as it stands, and as points in the CRS and on the clock of `beside`."""
    survey = _read(source, options)
    return survey.source, _readings(survey, beside.site)
