"""One small reader a format. Each has `read(path, options) -> Log`, and loads only when it is needed."""

import re
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from radmap_core.errors import InputError
from radmap_core.geo.vectors import split_layer
from radmap_core.survey.formats.delimited import in_utf8
from radmap_core.survey.formats.layers import from_frame
from radmap_core.survey.log import MAX_BYTES, MAX_MARKUP_BYTES, Log, check_size

_BY_ENDING = {
    "workbook": ".xlsx .xlsm",
    "layers": ".gpkg .shp .geojson .fgb .gml .sqlite .tab .mif .gpx .zip .gdb",
    "kml": ".kml .kmz",
    "radiacode": ".rctrk",
    "n42": ".n42",
    "gdf2": ".dfn",
}
_BY_CONTENT = {
    "safecast": rb"(?m)^\$[A-Z]{2,4}DD,",
    "radiacode": rb'\ATrack: |\A\s*\{[^\0]*"markers"',
    "ers": rb"(?m)\A\s*(?:/\*|V [12]\.)[^\0]*^(?:V [12]\.\d|H[A-Z]+ )",
    "n42": rb"<(?:\w+:)?(?:N42InstrumentData|RadInstrumentData)",
    "layers": rb'\A\s*\{[^\0]*"FeatureCollection"',
    "geosoft": rb"\A\s*/|(?im:^\s*(?:line|tie)\s+\d[\w.:]*\s*$)",
}
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def _format(path: Path) -> str:
    ending = path.suffix.lower()
    if found := next((name for name, endings in _BY_ENDING.items() if ending in endings.split()), None):
        return found
    if ending == ".dat" and any(path.with_suffix(other).exists() for other in (".dfn", ".DFN")):
        return "gdf2"
    with path.open("rb") as file:
        head = in_utf8(file.read(16384)).removeprefix(b"\xef\xbb\xbf")[:8192]
    if head.startswith(_OLD_WORKBOOK) or b"\0" in head[:64]:
        kind = "an old Excel workbook" if head.startswith(_OLD_WORKBOOK) else "in no format that is read"
        raise InputError(f"{path} is {kind}: save it as CSV (UTF-8), .xlsx or a GeoPackage.")
    return next((name for name, sign in _BY_CONTENT.items() if re.search(sign, head)), "delimited")


def read_log(source: Any, options: Mapping[str, Any]) -> Log:
    """A file, a DataFrame, a GeoDataFrame or an earlier result."""
    frame = source if isinstance(source, pd.DataFrame) else getattr(source, "frame", None)
    if isinstance(frame, pd.DataFrame):
        return from_frame(frame, "the table")
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"A {type(source).__name__} is no survey: give a file, a DataFrame or a GeoDataFrame."
        )
    path = split_layer(source)[0]
    try:
        name = _format(path)
        limit = MAX_BYTES if name in ("delimited", "geosoft", "gdf2", "layers") else MAX_MARKUP_BYTES
        check_size(str(path), path.stat().st_size, limit, "bytes")
        return import_module(f"{__name__}.{name}").read(Path(source), options)
    except FileNotFoundError as error:
        raise InputError(
            f"{error.filename or path} does not exist: check the name and the folder."
        ) from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory: split it, or drop columns.") from error
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror or error}): give a readable file."
        ) from error
