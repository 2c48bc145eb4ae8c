"""The LOG files of Safecast's bGeigie family and of CzechRad."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.physics.lattice import Array
from radmap_core.survey.formats.delimited import table_bytes, text_of
from radmap_core.survey.log import Log
from radmap_core.survey.survey import Flag

_FIELDS = "model device time cpm counts_5s total_counts cpm_valid lat north lon east altitude fix".split()  # noqa: SIM905
_CPM_PER_MICROSIEVERT = {"CZRDD": 328.5}
_USUAL_CPM_PER_MICROSIEVERT = 334.0
_DEAD_TIME = 1.8833e-6  # minutes, as in the bGeigie's firmware


def _degrees(text: pd.Series, hemisphere: pd.Series) -> Array:
    """From ddmm.mmmm. Some firmware writes a minus sign as well as the hemisphere."""
    signed = pd.to_numeric(text, errors="coerce").to_numpy(float)
    size = np.where(np.isfinite(signed), np.abs(signed), np.nan)
    return (size // 100 + size % 100 / 60) * np.where(hemisphere.isin(["S", "W"]) | (signed < 0), -1, 1)


def read(path: Path, options: Mapping[str, Any]) -> Log:
    text = text_of(table_bytes(path))
    sentences = re.findall(r"\$([A-Z]{2,4}DD,[^$*\r\n]*)", text)
    cells = [sentence.split(",")[: len(_FIELDS)] for sentence in sentences]
    # Checksums are not tested: a wrong date spoils one too, and should not cost the reading.
    whole = np.array([len(row) == len(_FIELDS) and row[-1] in ("A", "V") for row in cells], bool)
    raw = pd.DataFrame(
        [row if good else [""] * len(_FIELDS) for row, good in zip(cells, whole, strict=True)],
        columns=_FIELDS,
    )
    flags = np.where(whole, Flag.NONE, Flag.DAMAGED_LINE)
    flags[-1:] = np.where(whole[-1:], Flag.NONE, Flag.CUT_OFF)
    counts, cpm, altitude = (
        pd.to_numeric(raw[name], errors="coerce") for name in ("counts_5s", "cpm", "altitude")
    )
    model = raw["model"].mode()[0] if len(raw) else ""
    factor = _CPM_PER_MICROSIEVERT.get(model, _USUAL_CPM_PER_MICROSIEVERT)
    # The rolling minute smears a reading over the last minute's path. The 5 s count belongs to its place.
    rate = 12 * counts
    if "deadtime=on" in text[:2000]:
        rate = rate / (1 - rate * _DEAD_TIME).clip(lower=0.1)
    frame = pd.DataFrame(
        {
            "time": raw["time"],
            "longitude": _degrees(raw["lon"], raw["east"]),
            "latitude": _degrees(raw["lat"], raw["north"]),
            "altitude": altitude,
            "fix": raw["fix"],
            "dose_rate": rate / factor,
            "cpm": cpm.where(raw["cpm_valid"] == "A"),
            "counts_5s": counts,
            "device": raw["device"],
        }
    )
    stated = {"dose_rate": units.MICROSIEVERT_PER_HOUR, "counts_5s": units.COUNTS}
    log = Log(frame, str(path), {"value": "dose_rate"}, stated, flags=flags, on_ground=True)
    log.counts_per_unit["dose_rate"] = factor / 12
    return log
