"""Height above the ground: the altitude's datum, take-off and landing, and heights that cannot be."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import feedback, units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import project
from radmap_core.geo.site import MOST_IMPOSSIBLE, SurveySite
from radmap_core.physics.lattice import Array
from radmap_core.survey.interpret import HIGHEST
from radmap_core.survey.survey import Flag, Survey
from radmap_core.survey.track import at_walking_pace, flights, speeds

_SPIKE_WINDOW = 21  # readings
CARRIED = 2.0  # m: a detector no higher than this is walked, driven or on a robot
HIGHEST_ON_FOOT = 3.0  # m: readings up to here may stand for those at 1 m
_LOWEST = 0.1  # m
_SLOW_FLIGHT = 60.0  # m: the highest that a drone is expected to survey at a walking pace
_PAD = 3.0  # m within which a parked aircraft's fixes stay, sideways and in height


def check_on_dem(survey: Survey, ground: Array, site: SurveySite) -> None:
    """Stop when too many readings are off the DEM, and say so if swapping the axes would put them on it."""
    off = np.isnan(ground) & survey.usable
    if site.dem is None or off.sum() <= MOST_IMPOSSIBLE * survey.usable.sum():
        return
    mend = "give a DEM that covers the survey, and check --crs"
    x, y = (survey.table[axis].to_numpy()[off][:500] for axis in "yx")
    if np.isfinite(site.elevation_at(*project(x, y, survey.crs, site.crs))).mean() > 0.5:
        pair = "latitude and longitude" if survey.crs and survey.crs.is_geographic else "x and y"
        mend = f"{pair} look swapped, so exchange the two columns' names"
    share = off.sum() / survey.usable.sum()
    raise InputError(f"{share:.0%} of the readings in {survey.name} are off the DEM {site.dem.name}: {mend}.")


def _take_off_elevation(survey: Survey, site: SurveySite, point: Any) -> float:
    try:
        text = point if isinstance(point, str) else ",".join(map(str, point))
        x, y = (np.array([float(part)]) for part in re.split(r"[,;\s]+", text.strip()))
    except (TypeError, ValueError):
        raise OptionError(f"--takeoff {point} is not two numbers: give longitude,latitude or x,y.") from None
    elevation = float(site.elevation_at(*project(x, y, survey.crs, site.crs))[0])
    if np.isnan(elevation):
        raise OptionError(
            f"--takeoff {text} is off the DEM: give longitude,latitude, or x,y as in the survey."
        )
    return elevation


def _parked_level(x: Array, y: Array, time: Array, above: Array) -> float | None:
    """`above`, the altitude less the DEM, while a flight waits on the ground; None unless it starts so.

    It must stand still, then climb and fly off, and never go below where it stood.
    """
    first = np.nanmedian(above[:5]) if np.isfinite(above[:5]).any() else np.nan
    away = np.hypot(x - np.median(x[:5]), y - np.median(y[:5]))
    waited = int(np.argmax((away > _PAD) | (np.abs(above - first) > _PAD / 2)))
    if (
        waited < 3
        or time[waited] - time[0] < 3
        or not np.any(flying := (away > 5 * _PAD) & np.isfinite(above))
    ):
        return None
    level = float(np.nanmedian(above[:waited]))
    return level if np.quantile(above[flying], 0.1) > level + 2 * _PAD else None


def _offsets(survey: Survey, x: Array, y: Array, ground: Array) -> Array | None:
    """What puts each flight's altitudes on the DEM's datum, where flights start on the ground."""
    above, time = survey.table["altitude"].to_numpy() - ground, survey.column("time")
    offset, found = np.full(len(x), np.nan), []
    for rows in flights(survey):
        level = _parked_level(x[rows], y[rows], time[rows], above[rows])  # type: ignore[index]
        if level is not None:
            found.append(-level if abs(level) > CARRIED else 0.0)  # less is within a DEM's own error
        offset[rows] = found[-1] if found else np.nan
    if not found:
        return None
    if any(found):
        sizes = " to ".join(dict.fromkeys(f"{size:+.1f}" for size in (min(found), max(found))))
        feedback.warn(
            f"{survey.name} starts on the ground, which puts its altitudes on the DEM's datum with an offset "
            f"of {sizes} m. If it starts in a hover, give --altitude-offset 0."
        )
    survey.corrections["altitude_offset"] = round(float(np.median(found)), 2)
    return np.nan_to_num(offset, nan=found[0])


def _from_altitude(
    survey: Survey, x: Array, y: Array, ground: Array, site: SurveySite, options: Mapping[str, Any]
) -> Array:
    offset = options.get("altitude_offset")
    if options.get("takeoff") is not None:
        if offset is not None:
            raise OptionError("--takeoff already sets the altitude's offset: drop --altitude-offset.")
        offset = _take_off_elevation(survey, site, options["takeoff"])
    if offset is not None:
        survey.corrections["altitude_offset"] = offset
    elif (offset := _offsets(survey, x, y, ground)) is None and survey.datum:
        mend = (
            "--takeoff"
            if survey.datum == "take-off"
            else "--altitude-offset (minus the geoid's height there)"
        )
        raise OptionError(
            f"The altitudes in {survey.name} count from the {survey.datum}, and a DEM's from sea level: "
            f"give {mend}."
        )
    return survey.table["altitude"].to_numpy() + (0 if offset is None else offset) - ground


def _flag_take_off(survey: Survey, x: Array, y: Array) -> None:
    """Rows on the pad, and the climb from it or the descent to it, below half the survey's height."""
    height = survey.table["height"].to_numpy()
    aloft = height[survey.usable & (height > CARRIED)]
    if len(aloft) < 0.1 * survey.usable.sum():
        return
    usual = np.median(aloft[:: len(aloft) // 20_000 + 1])
    pad = min(_PAD, usual / 4)
    for rows in flights(survey) if np.any(np.abs(height) < pad) else ():
        parked = speeds(x[rows], y[rows], survey.table["time"].to_numpy()[rows]) < 1
        parked[[0, -1]] = True
        parked &= np.abs(height[rows]) < pad
        hover = np.hypot(np.ptp(x[rows]), np.ptp(y[rows])) < usual  # whose low readings are its purpose
        low = (height[rows] < (pad if hover else usual / 2)) & (height[rows] > -_PAD)
        stretch = np.cumsum(np.r_[True, low[1:] != low[:-1]])
        survey.flag(rows[low & np.isin(stretch, stretch[parked])], Flag.TAKE_OFF_OR_LANDING)


def _spikes(survey: Survey) -> Array:
    """A few heights far above those before and after them, as when an altimeter loses its echo."""
    height, spike = survey.table["height"].to_numpy(), np.zeros(len(survey.table), bool)
    order = survey.column("time") if survey.column("time") is not None else survey.column("line")
    if order is not None:
        rows = np.flatnonzero(survey.usable & (height > 0))
        rows = rows[np.argsort(order[rows], kind="stable")]
        around = pd.Series(height[rows]).rolling(_SPIKE_WINDOW, center=True).median().to_numpy()
        spike[rows] = height[rows] > np.maximum(2.5 * around, around + 50)
    return spike


def _impossible(survey: Survey, bad: Array, ground: Array | None, site: SurveySite) -> InputError:
    height, rows = (
        survey.table["height"].to_numpy()[bad],
        f"{bad.sum() / survey.usable.sum():.0%} of the readings",
    )
    if np.isnan(height).mean() > 0.5:
        return InputError(
            f"{rows} in {survey.name} have no height: fill them in, or give --height in metres."
        )
    middle = np.nanmedian(height)
    where = (
        f"{-middle:.0f} m below ground" if middle <= 0 else f"{middle:.0f} m up, too high to see the ground"
    )
    mend = "check the height column and its unit, or give --height in metres"
    if ground is not None:
        mend = "give --takeoff if altitudes count from take-off, or --altitude-offset for another datum"
        if -20 < middle <= 0:
            mend = f"give --height 1 if it was driven; else {mend}"
        in_feet = height + ground[bad] * (1 - (units.factor(units.FOOT, units.METRE) or 1))
        if site.dem_unit == units.METRE and middle <= 0 and np.mean(in_feet > 0) > 0.9:
            mend = f"give --dem-unit ft if the DEM is in feet; else {mend}"
    return InputError(f"{rows} in {survey.name} come out about {where}: {mend}.")


def _wants_altitude(survey: Survey, site: SurveySite, options: Mapping[str, Any]) -> bool:
    asked = [key for key in ("altitude_offset", "takeoff") if options.get(key) is not None]
    if options.get("from_altitude"):
        return "altitude" in survey.table
    if survey.prepared and "height" in survey.table:
        return False
    if asked and (site.dem is None or "altitude" not in survey.table or options.get("height") is not None):
        flag = "--" + asked[0].replace("_", "-")
        raise OptionError(f"{flag} needs --dem and an altitude column in {survey.name}, and no --height.")
    if site.dem is None or "altitude" not in survey.table:
        return False
    # The altitude of a fix is too rough to give the height of a hand or a car.
    return bool(asked) or ("height" not in survey.table and not survey.carried)


def _check_above_ground(survey: Survey, x: Array, y: Array, ground: Array) -> None:
    """Ask about a column named just "height" when it behaves as an altitude does."""
    height = survey.table["height"].to_numpy()
    known = survey.usable & np.isfinite(height)
    if not known.any() or (usual := np.median(height[known])) <= CARRIED:
        return
    sign = ""
    if (over := known & np.isfinite(ground)).sum() >= 20:
        above, relief = (height - ground)[over], ground[over].std()
        if relief > 1 and np.median(above) > -_SLOW_FLIGHT and above.std() < 0.7 * height[over].std():
            sign = "rises and falls with the DEM"
    if survey.carried or (usual > _SLOW_FLIGHT and at_walking_pace(survey, x, y)):
        sign = f"puts a walk {usual:.0f} m up"
    if sign:
        raise OptionError(
            f"In {survey.name}, the column {survey.vague_height!r} {sign}, as if it counted from sea level: "
            f"rename it 'altitude', or give --height {survey.vague_height!r} if it is above the ground."
        )


def _ignores_the_ground(survey: Survey, ground: Array) -> bool:
    """Whether `height` is just the altitude less a constant, as a drone's height above its take-off is."""
    gap = (survey.table["altitude"] - survey.table["height"]).to_numpy()
    known = np.isfinite(gap + ground)
    return bool(known.sum() >= 20 and ground[known].std() > max(1, 3 * gap[known].std()))


def settle_heights(survey: Survey, x: Array, y: Array, site: SurveySite, options: Mapping[str, Any]) -> None:
    """Fill `height` where it can be known, tell ground surveys from flights, and flag impossible rows."""
    table, usable = survey.table, survey.usable
    ground = np.full(len(x), np.nan)
    ground[usable] = site.elevation_at(x[usable], y[usable])
    check_on_dem(survey, ground, site)
    site.check(x[usable], y[usable], ground[usable], survey.name)
    if survey.reduced:
        return
    if survey.vague_height and not survey.prepared:
        if "altitude" not in table:
            _check_above_ground(survey, x, y, ground)
        elif table["height"].median() > CARRIED and _ignores_the_ground(survey, ground):
            feedback.note(f"{survey.name}: {survey.vague_height!r} takes no account of the ground, so the "
                          "altitude less the DEM is used.")  # fmt: skip
            del table["height"]
    derived = _wants_altitude(survey, site, options)
    if derived:
        table["height"] = _from_altitude(survey, x, y, ground, site, options)
    height = survey.column("height")
    walked = (height is None or derived) and at_walking_pace(survey, x, y)
    known = np.empty(0) if height is None else height[usable & np.isfinite(height)]
    low, high = (
        np.quantile(known[:: len(known) // 20_000 + 1], [0.1, 0.9]) if len(known) else (np.nan, np.nan)
    )
    if (
        derived and walked and not options.get("from_altitude") and low < CARRIED and abs(low + high) < 20
    ):  # GNSS noise about the ground
        del table["height"]
        height = None
    if height is None:
        survey.on_ground = survey.carried or walked or survey.crs is None
        return
    survey.on_ground = bool(low >= 0 and high <= CARRIED)
    if walked and not survey.on_ground and len(known):
        feedback.warn(
            f"{survey.name} moves at a walking pace, but its altitudes put it {np.median(known):.0f} m up: "
            "give --height 1 if it was walked."
        )
    if survey.on_ground:
        height = table["height"] = np.where(height >= 0, height.clip(min=_LOWEST), height)
    elif derived or not survey.prepared:
        _flag_take_off(survey, x, y)
    if derived:
        survey.flag(np.isnan(ground), Flag.OFF_THE_DEM)
    bad = survey.usable & ~((height >= _LOWEST) & (height <= HIGHEST))
    if bad.sum() + (np.isnan(ground[usable]).sum() if derived else 0) > MOST_IMPOSSIBLE * usable.sum():
        raise _impossible(survey, bad, ground if derived else None, site)
    survey.flag(bad | _spikes(survey), Flag.IMPOSSIBLE_HEIGHT)
