"""Times as seconds, from the many ways of writing them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.physics.lattice import Array

DAY = 86400.0
_SPREADSHEET_EPOCH = 25569  # 1970-01-01 as a spreadsheet's serial number
_YEARS = (3e8, 4.2e9)  # 1979 to 2103, in seconds since 1970
_TIME_OF_DAY = r"(?i)^(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?Z?$"
_NUMBERED_DATE = r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?!\d)[\sT,]*(.*)$"


@dataclass(frozen=True)
class Times:
    seconds: Array
    dated: bool
    order: str | None = None
    doubt: str = ""


def _seconds(moments: pd.Series) -> Array:
    if moments.dt.tz is not None:
        moments = moments.dt.tz_convert(None)
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _parsed(text: pd.Series, spelling: str | None) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when it finds no one spelling
        return _seconds(pd.to_datetime(text, format=spelling, utc=True, errors="coerce", cache=False))


def _from_numbers(numbers: Array, unit: str) -> Times:
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return Times(numbers, False)
    middle = np.median(known[:: len(known) // 1000 + 1])
    if 19000101 < middle < 21001231 and not np.any(known % 1) and np.all(known % 10000 <= 1231):
        return Times(_parsed(pd.Series(numbers).map("{:.0f}".format), "%Y%m%d"), True)
    for per_second in (1, 1e3, 1e6, 1e9):
        if _YEARS[0] < middle / per_second < _YEARS[1]:
            seconds = numbers / per_second
            return Times(np.where((seconds > _YEARS[0]) & (seconds < _YEARS[1]), seconds, np.nan), True)
    # Seconds of the day can be as large as serial dates, but do not come in steps this small.
    if not unit and 30000 < middle < 70000 and np.ptp(known) < 0.004 * len(known):
        return Times(np.round((numbers - _SPREADSHEET_EPOCH) * DAY, 3), True)
    return Times(numbers * (units.factor(unit, units.SECOND) or 1), False)


def _time_of_day(text: pd.Series) -> Array:
    parts = text.str.extract(_TIME_OF_DAY)
    hour, minute = parts[0].astype(float), parts[1].astype(float)
    second = parts[2].fillna("0").str.replace(",", ".").astype(float)
    half = parts[3].fillna("").str.upper()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "PM"))
    return (3600 * hour + 60 * minute + second).to_numpy(float)


def _over_midnight(seconds: Array) -> Array:
    """Times of day on one clock: a log that passes midnight starts after its longest pause."""
    known = np.sort(seconds[np.isfinite(seconds)])
    pauses = np.diff(known, prepend=known[-1:] - DAY)
    return np.where(seconds < known[pauses.argmax()], seconds + DAY, seconds) if len(known) else seconds


def _numbered_dates(parts: pd.DataFrame, order: str | None) -> Times:
    """Dates such as 4/5/2011, whose order shows in a day above 12, in dots, or in days that lie together."""
    year = parts[3].where(
        parts[3].str.len() == 4, np.where(parts[3].fillna("") < "70", "20", "19") + parts[3]
    )
    clock = _time_of_day(parts[4].fillna("").replace("", "0:00"))
    zoned = np.isnan(clock) & parts[4].notna().to_numpy()
    if zoned.any():
        clock = np.where(zoned, _parsed("1970-01-01 " + parts[4].where(zoned), "ISO8601"), clock)
    readings = {
        name: _parsed(year + "-" + parts[month] + "-" + parts[day], "%Y-%m-%d") + clock
        for name, day, month in (("day-first", 0, 2), ("month-first", 2, 0))
    }
    if order is not None:
        return Times(readings[order], True, order)
    score = {
        name: (
            np.isnan(seconds).sum(),
            np.ptp(seconds[np.isfinite(seconds)]) if np.isfinite(seconds).any() else 0,
        )
        for name, seconds in readings.items()
    }
    first = parts.dropna().iloc[0]
    order = min(score, key=lambda name: score[name][: 1 if first[1] == "." else 2])
    (missed, span), (other_missed, other_span) = sorted(score.values())
    settled = missed < other_missed or span < min(other_span, 14 * DAY) or first[1] == "."
    if not settled and not np.array_equal(readings["day-first"], readings["month-first"], equal_nan=True):
        doubt = f"the date {first[1].join(first[[0, 2, 3]])} may have its day or its month first"
        return Times(readings[order], True, None, doubt)
    return Times(readings[order], True, order)


def read_times(cells: pd.Series, unit: str = "", order: str | None = None) -> Times:
    """NaN where a cell holds no time. Times with no zone are taken as UTC."""
    if cells.dtype.kind == "M":
        return Times(_seconds(cells), True)
    if cells.dtype.kind == "m":
        return Times(cells.dt.total_seconds().to_numpy(float), False)
    if cells.dtype.kind in "fiu":
        return _from_numbers(cells.to_numpy(float, na_value=np.nan), unit)
    sample = cells.iloc[:: len(cells) // 200 + 1].dropna().astype(str).str.strip()
    if sample.str.match(r"\d{4}[-/.]\d\d?[-/.]\d").mean() > 0.5:
        seconds = _parsed(cells, "ISO8601")
        missed = np.isnan(seconds)
        if missed.any():
            text = cells[missed].astype(str).str.strip()
            seconds[missed] = _parsed(
                text.where(text.str.match(r"\d{4}[-/.]\d+[-/.]\d+\D+\d+:\d\d")), "mixed"
            )
        return Times(seconds, True)
    text = cells.astype(str).str.strip().where(cells.notna(), "")
    if sample.str.match(_NUMBERED_DATE).mean() > 0.5:
        return _numbered_dates(text.str.extract(_NUMBERED_DATE), order)
    if sample.str.match(_TIME_OF_DAY).mean() > 0.5:
        return Times(_over_midnight(_time_of_day(text)), False)
    if sample.str.fullmatch(r"-?[\d.,]+(?:[eE][+-]?\d+)?").mean() > 0.5:
        return _from_numbers(pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float), unit)
    named_month = text.str.contains(r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d")
    return Times(_parsed(text.where(named_month), "mixed"), True)


def with_dates(clock: Times, dates: Times) -> Times:
    """Times of day, on the days of another column."""
    if clock.dated or not dates.dated or np.any(clock.seconds > 2 * DAY) or np.isnan(dates.seconds).all():
        return clock
    seconds = clock.seconds
    if not np.any(seconds > 1):  # a spreadsheet's share of a day
        seconds = seconds * DAY
    return Times(dates.seconds // DAY * DAY + seconds % DAY, True, dates.order, dates.doubt)


def as_text(seconds: Array) -> Array:
    """ISO 8601 in UTC, to the precision that the times have."""
    known = np.isfinite(seconds)
    micro = np.round(np.where(known, seconds, 0) * 1e6).astype(np.int64)
    unit = "us" if np.any(micro % 1000) else "ms" if np.any(micro % 1_000_000) else "s"
    return np.where(known, np.datetime_as_string(micro.astype("datetime64[us]"), unit, "UTC"), "")  # type: ignore[call-overload]
