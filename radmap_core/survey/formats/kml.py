"""KML and KMZ: points with their readings in the name, the description or extended data, and tracks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError
from radmap_core.geo.crs import WGS84
from radmap_core.survey.formats.archives import check_unpacked
from radmap_core.survey.log import Log, check_shape

_STAMP = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_PAIR = re.compile(r"(?m)^ *([^\W\d][^=:\n]{0,40})[=:] *(\S.*)$")
_READING = re.compile(r"[-+\d.,]+(?:[eE][-+]?\d+)? *(\S.*)")
_THIRD = {"absolute": "altitude", "relativeToGround": "height"}


def _document(path: Path) -> bytes:
    if path.suffix.lower() != ".kmz":
        return path.read_bytes()
    check_unpacked(path)
    with zipfile.ZipFile(path) as archive:
        inside = [name for name in archive.namelist() if name.lower().endswith(".kml")]
        if not inside:
            raise InputError(f"{path} holds no KML file: save it again from the program that made it.")
        return archive.read(inside[0])


def _position(text: str | None, mode: str | None) -> dict[str, str]:
    axes = ["longitude", "latitude", *([_THIRD[mode]] if mode in _THIRD else [])]
    return dict(zip(axes, re.split(r"[,\s]+", (text or "").strip()), strict=False))


def _rows(mark: ElementTree.Element) -> Iterator[dict[str, Any]]:
    mode = mark.findtext(".//{*}altitudeMode")
    for track in mark.iterfind(".//{*}Track"):
        arrays = {a.get("name", ""): [v.text for v in a] for a in track.iterfind(".//{*}SimpleArrayData")}
        pairs = zip(track.iterfind("{*}when"), track.iterfind("{*}coord"), strict=False)
        for number, (when, place) in enumerate(pairs):
            extra = {name: cells[number] for name, cells in arrays.items() if number < len(cells)}
            yield extra | {"time": when.text} | _position(place.text, mode)
    if (place_text := mark.findtext(".//{*}Point/{*}coordinates")) is None:
        return
    description = re.sub(r"<[^<>]*>", "\n", (mark.findtext("{*}description") or "")[:5000])
    row: dict[str, Any] = {"name": (mark.findtext("{*}name") or "").strip()}
    row |= {key.strip(): cell.strip() for key, cell in _PAIR.findall(description)}
    row |= {data.get("name", ""): data.findtext("{*}value") for data in mark.iterfind(".//{*}Data")}
    row |= {data.get("name", ""): data.text for data in mark.iterfind(".//{*}SimpleData")}
    if when_text := mark.findtext("{*}TimeStamp/{*}when") or next(iter(_STAMP.findall(description)), None):
        row.setdefault("time", when_text)
    yield row | _position(place_text, mode)


def read(path: Path, options: Mapping[str, Any]) -> Log:
    rows: list[dict[str, Any]] = []
    names: set[str] = set()
    try:
        document = _document(path)
        if b"<!ENTITY" in document:
            raise InputError(f"{path} declares XML entities, which KML does not use: save it again.")
        for _, element in ElementTree.iterparse(io.BytesIO(document)):
            if element.tag.endswith("Placemark"):
                rows += (found := list(_rows(element)))
                names.update(*found)
                check_shape(str(path), len(rows), len(names))
                element.clear()
    except (
        ElementTree.ParseError,
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        RuntimeError,
        EOFError,
    ) as error:
        raise InputError(f"{path} is damaged KML ({error}): save it again.") from error
    frame = pd.DataFrame(rows)
    log = Log(frame, str(path), {"longitude": "longitude", "latitude": "latitude"}, crs=WGS84, decimal=".")
    log.on_ground = b"safecast" in document[:20_000].lower()
    typed = [_READING.fullmatch(str(name)) for name in frame.get("name", [])[:20]]
    if sum(bool(match and units.is_radiation(units.parse(match[1]))) for match in typed) > len(typed) / 2:
        log.roles["value"] = "name"  # as in "0.424 uSv/h"
    return log
