"""From one file's table to a Survey."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError, OptionError
from radmap_core.physics.lattice import Array
from radmap_core.survey.columns import Columns
from radmap_core.survey.log import Log
from radmap_core.survey.names import read_name
from radmap_core.survey.numbers import without_dummies
from radmap_core.survey.positions import read_positions
from radmap_core.survey.rates import set_rates
from radmap_core.survey.survey import Flag, Spectra, Survey
from radmap_core.survey.times import Times, read_times, with_dates

HIGHEST = 1500.0  # m: above this, the air lets nothing through from the ground
_NO_FIX = ("0", "0.0", "v", "false", "no", "none", "no fix", "nofix", "no_fix", "invalid", "-1")


def _times(columns: Columns, order: str | None) -> Times | None:
    frame = columns.log.frame
    date = columns.first("date")
    dates = None if date is None else read_times(frame[date], order=order)
    for column in columns.all("time"):
        times = read_times(frame[column], columns.names[column].unit, order)
        if np.isfinite(times.seconds).any():
            return with_dates(times, dates) if dates else times
    return dates if dates and np.isfinite(dates.seconds).any() else None


def stated_height(options: Mapping[str, Any]) -> float | None:
    """--height when it is a number, with or without a unit."""
    number, _, unit = str(options.get("height")).strip().replace(",", ".").partition(" ")
    digits = number.rstrip("mft")
    try:
        metres = float(digits) * (
            units.factor(units.parse(unit or number[len(digits) :] or "m"), "m") or np.nan
        )
    except ValueError:
        return None
    if not 0 < metres <= HIGHEST:
        raise OptionError(
            f"--height is {options['height']}: give metres above the ground, up to {HIGHEST:g}."
        )
    return metres


def _heights(survey: Survey, columns: Columns, options: Mapping[str, Any]) -> None:
    table, column = survey.table, columns.first("height")
    if (metres := stated_height(options)) is not None:
        table["height"], column = metres, None
    elif options.get("height") is not None:
        wanted = str(options["height"])
        column = columns.lookup(wanted) if options.get("lenient") else columns.named(wanted, "--height")
    if column is not None and (options.get("height") is not None or columns.log.frame[column].notna().any()):
        table["height"] = without_dummies(columns.measure(column, units.METRE))
        if options.get("height") is None and columns.names[column].is_vague_height:
            survey.vague_height = str(column)
    if (column := columns.first("altitude")) is not None and columns.log.frame[column].notna().any():
        table["altitude"] = without_dummies(columns.measure(column, units.METRE))
        survey.datum = columns.names[column].datum


def _labels(cells: pd.Series) -> Array:
    """Names of lines or flights: numbers where they all are, so that 7 and 7.0 are one line."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)
    text = cells.astype(str).str.strip().where(cells.notna(), "")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    return (
        numbers.to_numpy(float) if numbers.notna().sum() > 0.9 * (text != "").sum() else text.to_numpy(object)
    )


def flag_positions(survey: Survey) -> None:
    x, y = survey.table["x"].to_numpy(), survey.table["y"].to_numpy()
    survey.flag(np.isnan(x) | np.isnan(y), Flag.NO_FIX)
    origin = (np.abs(x) < 1e-6) & (np.abs(y) < 1e-6)
    if survey.crs is not None:
        survey.flag(origin, Flag.ZERO_POSITION)
    elif 3 <= origin.sum() < len(x):  # one reading there is a place like any other
        survey.flag(origin, Flag.UNCONVERGED)


def timed(log: Log, columns: Columns, options: Mapping[str, Any]) -> Survey:
    """A log's times, heights and lines, as yet without positions or values."""
    if not len(log.frame):
        raise InputError(f"{log.name} has no data rows: give a file that holds readings.")
    flags = np.zeros(len(log.frame), np.int8) if log.flags is None else log.flags.astype(np.int8)
    table = pd.DataFrame({"x": np.nan, "y": np.nan, "value": np.nan, "flag": flags})
    survey = Survey(
        table, log.frame, None, log.name, carried=log.on_ground, spectra=log.spectra, decimal=log.decimal
    )
    if (times := _times(columns, options.get("date_order"))) is not None:
        table["time"] = times.seconds + (options.get("time_offset") or 0)
        survey.dated, survey.date_order, survey.doubt = times.dated, times.order, times.doubt
    _heights(survey, columns, options)
    for role in ("line", "flight"):
        if (column := columns.first(role)) is not None and log.frame[column].notna().any():
            table[role] = _labels(log.frame[column])
    return survey


def place(survey: Survey, columns: Columns, options: Mapping[str, Any]) -> None:
    survey.table["x"], survey.table["y"], survey.crs = read_positions(columns, options)
    if (column := columns.first("fix")) is not None:
        cells = columns.log.frame[column]
        states = [state for state in cells.dropna().unique() if str(state).strip().lower() in _NO_FIX]
        survey.flag(cells.isin(states).to_numpy(), Flag.NO_FIX)


def _channels(columns: Columns) -> Spectra:
    cells = columns.log.frame[columns.channels]
    if any(kind.kind not in "iuf" for kind in cells.dtypes):
        cells = cells.apply(pd.to_numeric, errors="coerce")
    return Spectra(cells.to_numpy(np.float32, na_value=np.nan))


def measure(survey: Survey, columns: Columns, options: Mapping[str, Any]) -> None:
    """Add the values: a column, or else the total of the spectrum or of the windows."""
    if survey.spectra is None and columns.channels:
        survey.spectra = _channels(columns)
    if survey.spectra is not None and options.get("kev_per_channel"):
        edges = np.arange(survey.spectra.counts.shape[1] + 1) * options["kev_per_channel"]
        survey.spectra = replace(survey.spectra, edges=edges)
    windows = [columns.lookup(str(name)) for name in options.get("windows") or ()]
    if (column := columns.value()) is not None:
        logged, unit = columns.numbers(column)
        survey.value_column = str(column)
        unit = unit or _unit_column(columns)
    elif survey.spectra is not None:
        logged, unit = survey.spectra.counts.sum(axis=1, dtype=float), units.COUNTS
    elif windows and None not in windows:
        logged = np.sum([without_dummies(columns.numbers(window)[0]) for window in windows], axis=0)
        unit = columns.names[windows[0]].unit
    else:
        raise columns.no_value()
    set_rates(survey, columns, logged, unit, options)
    by_format = columns.log.reduced and units.quantity(survey.unit) not in (units.CPS, units.COUNTS)
    by_name = read_name(survey.value_column).is_reduced or units.quantity(survey.unit) == "kBq/m²"
    survey.reduced = by_format or by_name if options.get("reduced") is None else options["reduced"]


def _unit_column(columns: Columns) -> str:
    """The unit that a column `unit` gives to every row."""
    if (column := columns.lookup("unit") or columns.lookup("units")) is None:
        return units.UNKNOWN
    found = sorted({units.parse(str(cell)) for cell in columns.log.frame[column].dropna().unique()} - {""})
    if len(found) > 1:
        raise InputError(
            f"{columns.log.name} mixes {' and '.join(found)}: split it, or convert it to one unit."
        )
    return found[0] if found else units.UNKNOWN
