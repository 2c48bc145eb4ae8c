"""ANSI N42.42, 2005 and 2011, through Sandia's SpecUtils."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import SpecUtils

from radmap_core.errors import InputError
from radmap_core.physics.lattice import Array
from radmap_core.survey.formats.delimited import text_of
from radmap_core.survey.log import Log
from radmap_core.survey.survey import Spectra

_SURVEYED = (SpecUtils.SourceType.Foreground, SpecUtils.SourceType.UnknownSourceType)
_POINT = re.compile(
    r"LatitudeValue>([^<]+)<[^<]+<[^<]*LongitudeValue>([^<]+)<[^<]+<[^<]*ElevationValue>([^<]+)<"
)
_ZONE = re.compile(r"<(?:\w+:)?Start(?:Date)?Time>[^<T]+T[\d:.]+([+-]\d\d:\d\d)?")


def _counts(spectrum: Any, edges: Array) -> Array:
    """Its counts in the channels of `edges`, since each crystal has its own calibration."""
    counts, own = np.array(spectrum.gammaCounts(), float), np.array(spectrum.channelEnergies())
    if np.array_equal(own, edges):
        return counts
    if len(own) != len(counts) + 1:
        return np.full(len(edges) - 1, np.nan)
    return np.diff(np.interp(edges, own, np.r_[0, np.cumsum(counts)]))


def _row(crystals: list[Any]) -> dict[str, Any]:
    """One moment's gamma detectors as one, with the live time that gives the sum of their rates."""
    counts = np.array([crystal.gammaCountSum() for crystal in crystals])
    live = np.array([crystal.liveTime() or crystal.realTime() or np.nan for crystal in crystals])
    placed = next((crystal for crystal in crystals if crystal.hasGpsInfo()), None)
    return {
        "time": crystals[0].startTime(),
        "longitude": placed.longitude() if placed else np.nan,
        "latitude": placed.latitude() if placed else np.nan,
        "counts": counts.sum(),
        "live_time (s)": counts.sum() / np.sum(counts / live) if counts.sum() > 0 else live.mean(),
        "real_time (s)": crystals[0].realTime(),
        "num_detectors": len(crystals),
    }


def _add_what_specutils_drops(frame: pd.DataFrame, text: str) -> None:
    """The altitude, and the zone of the times."""
    points = pd.DataFrame(_POINT.findall(text), columns=["latitude", "longitude", "altitude"])
    if len(points):
        axes, points = (
            ["latitude", "longitude"],
            points.apply(pd.to_numeric, errors="coerce").astype(float).round(7),
        )
        frame["altitude"] = frame[axes].round(7).merge(points.drop_duplicates(axes), "left", axes)["altitude"]
    zone = _ZONE.search(text)
    frame["time"] = frame["time"].astype(str) + ((zone and zone[1]) or "")


def read(path: Path, options: Mapping[str, Any]) -> Log:
    file = SpecUtils.SpecFile()
    try:
        file.loadFile(str(path), SpecUtils.ParserType.N42_2012)
    except RuntimeError as error:
        raise InputError(f"{path} is no readable N42 file with spectra: export it again.") from error
    samples: dict[int, list[Any]] = {}
    for spectrum in file.measurements():
        if (
            spectrum.numGammaChannels()
            and spectrum.sourceType() in _SURVEYED
            and not spectrum.derivedDataProperties()
        ):
            samples.setdefault(spectrum.sampleNumber(), []).append(spectrum)
    if not samples:
        raise InputError(f"{path} has no radiation channel, only background or calibration: give a survey.")
    frame = pd.DataFrame(map(_row, samples.values()))
    _add_what_specutils_drops(frame, text_of(path.read_bytes()))
    log, first = Log(frame, str(path)), next(iter(samples.values()))[0]
    if len(edges := np.array(first.channelEnergies())) > 2:
        counts = [sum(_counts(crystal, edges) for crystal in crystals) for crystals in samples.values()]
        guessed = first.energyCalibrationModel() == SpecUtils.EnergyCalType.UnspecifiedUsingDefaultPolynomial
        log.spectra = Spectra(np.array(counts, np.float32), None if guessed else edges)
    return log
