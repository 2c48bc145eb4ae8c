"""The European Radiometric and Spectrometry format, versions 1.0 and 2.0."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS

from radmap_core import units
from radmap_core.errors import InputError, OptionError
from radmap_core.geo.crs import WGS84, parse_crs
from radmap_core.survey.formats.delimited import is_cut_off, table_bytes, text_of
from radmap_core.survey.log import Log, check_shape
from radmap_core.survey.survey import Flag, Spectra

_ROLES = {"x": "PE", "y": "PN", "height": "PH", "altitude": "PZ", "live_time": "TL", "real_time": "TR"}
_UNITS = {
    "DHSR": units.MICROSIEVERT_PER_HOUR,
    "AA": "Bq/m²",
    "AD": "Bq/kg",
    "AW": "Bq/kg",
    "#SC": units.COUNTS,
    "#C": units.COUNTS,
    "#R": units.CPS,
    "TL": "ms",
    "TR": "ms",
}
_FIRST_VERSION = re.compile(r'(#S)\s+"?([\d\s]+)"?|([^\s"]+)\s+(?:"([^"]*)"|(\S+))')


def _pairs(line: str, first_version: bool) -> Iterator[tuple[str, str]]:
    if first_version:
        yield from ((a or c, b or d or e) for a, b, c, d, e in _FIRST_VERSION.findall(line))
        return
    for item in line.split(";"):
        key, _, value = item.strip().partition(" ")
        if key:
            yield key, value.strip()


def _records(lines: list[str], first_version: bool) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The header's entries, and a record for each point. A point may take several lines."""
    header: dict[str, str] = {}
    records: list[dict[str, str]] = [{}]
    for line in lines:
        pairs = list(_pairs(line.partition("/*")[0], first_version))
        if pairs and (pairs[0][0][0] in "HIV" or pairs[0][0].endswith("_LD")):
            header.update(pairs)
            continue
        for key, value in pairs:
            if key in records[-1] or key in ("N", "PA"):
                records.append({})
            records[-1][key] = value
    return header, [record for record in records if record]


def _crs(header: dict[str, str]) -> CRS | None:
    named = header.get("IPC", "").replace(" ", "").upper()
    if named in ("WGS84", "WGS-84", "ETRS89"):
        return WGS84 if header.get("IPU", "deg").lower().startswith("deg") else None
    with suppress(OptionError):
        return parse_crs(named) if named.startswith("EPSG") else None
    return None


def _spectra(texts: pd.Series, name: str) -> Spectra:
    rows = [text.split() for text in texts.fillna("")]
    width = int(np.median([len(row) for row in rows if row] or [0]))
    check_shape(name, len(rows), width)
    counts = np.full((len(rows), width), np.nan, np.float32)
    for number, row in enumerate(rows):
        with suppress(ValueError), np.errstate(over="ignore"):
            counts[number] = np.array(row, float) if len(row) == width else np.nan
    return Spectra(counts)


def _times(frame: pd.DataFrame) -> pd.Series:
    """Version 1.0 writes 2015-04-1Z and 12-12-12Z. A date holds until the next."""
    clock = frame["CT"].str.replace("-", ":").str.rstrip("Z")
    return frame["CD"].ffill().str.rstrip("Z") + " " + clock if "CD" in frame else clock


def read(path: Path, options: Mapping[str, Any]) -> Log:
    name, text = str(path), text_of(table_bytes(path))
    if (version := re.search(r"(?m)^V ([12])\.", text)) is None:
        raise InputError(
            f"{name} states no ERS version, and its units depend on it: add the line 'V 2.0' or 'V 1.0'."
        )
    header, records = _records(text.splitlines(), version[1] == "1")
    check_shape(name, len(records), len({key for record in records for key in record}))
    frame = pd.DataFrame(records, dtype=str)
    dates = frame["CD"].ffill() if "CD" in frame else None
    frame = frame if dates is None else frame.assign(CD=dates)
    point = frame.drop(columns="CD", errors="ignore").notna().any(axis=1)  # and not a date on its own
    frame = frame[point].reset_index(drop=True)
    log = Log(frame, name, dict(_ROLES), crs=_crs(header), reduced=True, decimal=".")
    log.flags = np.zeros(len(frame), np.int8)
    last = [words for record in records[-20:] if (words := " ".join(record.values()).split())]
    if last and not text.endswith(("\n", "\r", "/*")) and is_cut_off(last[-1], last[:-1]):
        log.flags[-1:] = Flag.CUT_OFF
    if "#S" in frame:
        log.spectra = _spectra(frame.pop("#S"), name)
    if "CT" in frame or "CDT" in frame:
        frame["time"] = _times(frame) if "CT" in frame else frame["CDT"]
    for key in frame:
        log.units[key] = _UNITS.get(re.split(r"[_(]", key)[0], "")
        if key.startswith("DHSR") and version[1] == "1":  # in µSv/s
            frame[key] = pd.to_numeric(frame[key], errors="coerce") * 3600
    if "DHSR" in frame:
        log.roles["value"] = "DHSR"
    return log
