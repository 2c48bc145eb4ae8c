"""RadiaCode tracks (.rctrk): tab-separated text from Android, and JSON from iOS."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError
from radmap_core.survey.columns import Columns
from radmap_core.survey.formats.delimited import read_table, table_bytes, text_of
from radmap_core.survey.log import Log

_FILETIME_EPOCH = 11_644_473_600  # s from 1601 to 1970
# Neither form states its unit. The dose per count shows it, since the two units are a hundred times apart.
_DOSE_PER_CPS = {units.MICROSIEVERT_PER_HOUR: (0.003, 0.1), units.MICROROENTGEN_PER_HOUR: (0.3, 10)}


def _from_json(text: str, name: str) -> Log:
    try:
        markers = json.loads(text)["markers"]
        rows = [
            {key: v for key, v in marker.items() if isinstance(v, int | float | str)} for marker in markers
        ]
        return Log(pd.DataFrame(rows), name, {"time": "date", "date": ""})
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(f"{name} is a damaged RadiaCode track ({error}): export it again.") from error


def read(path: Path, options: Mapping[str, Any]) -> Log:
    data = table_bytes(path)
    in_json = text_of(data[:100]).lstrip().startswith("{")
    log = _from_json(text_of(data), str(path)) if in_json else read_table(data, str(path), options)
    if "Timestamp" in log.frame:  # in UTC, whatever the phone's zone
        log.frame["Timestamp"] = (
            pd.to_numeric(log.frame["Timestamp"], errors="coerce") / 1e7 - _FILETIME_EPOCH
        )
    log.on_ground = True
    columns = Columns(log, {})
    dose, counts = columns.lookup("doserate"), columns.lookup("countrate")
    if dose is not None:
        log.roles["value"] = dose
    if counts is not None:
        log.units[counts] = units.CPS
    if dose is not None and counts is not None:
        ratio = (pd.Series(columns.numbers(dose)[0]) / columns.numbers(counts)[0]).dropna().median()
        log.units[dose] = next(
            (unit for unit, (low, high) in _DOSE_PER_CPS.items() if low < ratio < high), ""
        )
    return log
