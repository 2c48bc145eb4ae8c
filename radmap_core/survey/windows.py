"""Spectral windows: columns of the log, or cut from its spectra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radmap_core import units
from radmap_core.errors import OptionError
from radmap_core.physics.lattice import Array
from radmap_core.survey.columns import Columns
from radmap_core.survey.log import Log
from radmap_core.survey.numbers import without_dummies
from radmap_core.survey.survey import Survey

DEFAULT_EDGES = (50.0, 450.0, 900.0, 1400.0, 2800.0)  # keV


def energy_edges(wanted: Sequence[Any]) -> Array | None:
    """The edges in keV that `wanted` gives, or None when it names columns."""
    try:
        edges = np.array(wanted, float)
    except ValueError:
        return None
    if len(edges) < 2 or not np.all(np.diff(edges) > 0):
        raise OptionError("--windows has edges that do not rise: give keV such as 50,450,900,1400,2800.")
    return edges


def channel_shares(channels: Array, edges: Array) -> Array:
    """The share of each channel that lies in each window, from the edges of both."""
    low, high = channels[:-1, None], channels[1:, None]
    return (np.minimum(high, edges[1:]) - np.maximum(low, edges[:-1])).clip(min=0) / (high - low).clip(
        min=1e-9
    )


def window_rates(survey: Survey, wanted: Sequence[Any]) -> Array:
    """A column for each window. Counts become rates over the live time, wherever the total did."""
    edges, live = energy_edges(wanted), survey.column("live_time")
    names = list(map(str, wanted))
    if edges is not None and survey.spectra is None and survey.prepared:
        names, edges = [f"p{number}" for number in range(1, len(edges))], None
        if survey.corrections.get("windows", "") != edges_text(wanted):
            raise OptionError(f"{survey.name} was not prepared with these --windows: start from the raw log.")
    if edges is None:
        columns = Columns(Log(survey.source, survey.name, decimal=survey.decimal), {})
        found = [columns.numbers(columns.named(name, "--windows")) for name in names]
        rates = np.column_stack([without_dummies(values) for values, _ in found])
        cut_by_prepare = survey.prepared and "windows" in survey.corrections
        counted = (
            "live_time" in survey.corrections and found[0][1] in ("", units.COUNTS) and not cut_by_prepare
        )
        return rates / live[:, None] if counted and live is not None else rates
    if survey.spectra is None:
        raise OptionError(f"{survey.name} has no spectra to cut windows from: name its columns in --windows.")
    if survey.spectra.edges is None:
        raise OptionError(f"The spectra in {survey.name} have no energy calibration: give --kev-per-channel.")
    counts = (survey.spectra.counts @ channel_shares(survey.spectra.edges, edges).astype(np.float32)).astype(
        float
    )
    return counts if live is None else counts / live[:, None]


def edges_text(wanted: Sequence[Any]) -> str:
    return "-".join(f"{float(edge):g}" for edge in wanted)
