"""Flight lines, found from the turns of the track."""

import numpy as np

from radmap_core.physics.lattice import Array

_SHORTEST = 0.15  # of a usual line: a shorter leg is part of a turn


def main_axis(east: Array, north: Array) -> float:
    """The angle from east, in radians, of the axis along which most of these steps run."""
    return float(np.arctan2(2 * np.dot(east, north), np.dot(east, east) - np.dot(north, north)) / 2)


def detect_lines(x: Array, y: Array) -> Array:
    """A number from 0 for each reading of one flight, in the order of time.

    A line is a long leg along or across the main axis. Each turn is shared between the lines that it joins.
    """
    if len(x) < 10:
        return np.zeros(len(x), np.int64)
    step = np.r_[0, np.sqrt(np.diff(x) ** 2 + np.diff(y) ** 2)]
    usual = np.quantile(step[:: len(step) // 20_000 + 1], 0.75)
    leap = step > 10 * usual + 1e-9  # the log skips a turn
    step[leap] = 0
    reach = int(np.clip(5 / max(usual, 1e-9), 1, 10))  # enough for the heading to outweigh the noise of fixes
    steps = (np.where(leap, 0, np.diff(axis, prepend=axis[0])) for axis in (x, y))
    east, north = (np.convolve(axis, np.ones(2 * reach + 1))[reach:-reach] for axis in steps)
    angle = main_axis(east, north)
    along, across = east * np.cos(angle) + north * np.sin(angle), north * np.cos(angle) - east * np.sin(angle)
    heading = np.where(np.abs(along) >= np.abs(across), along > 0, np.int8(2) + (across > 0))
    starts = np.flatnonzero(np.r_[True, heading[1:] != heading[:-1]] | leap)
    lengths = np.add.reduceat(step, starts)
    ranked = np.sort(lengths)
    typical = ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]
    legs = np.flatnonzero(lengths >= np.where(heading[starts] < 2, _SHORTEST, 0.5) * typical)
    if len(legs) < 2:
        return np.zeros(len(x), np.int64)
    begins, ends = starts[legs[1:]], np.r_[starts, len(x)][legs[:-1] + 1]
    leaps = np.cumsum(leap)
    turned = (heading[begins] != heading[ends - 1]) | (leaps[begins] > leaps[ends - 1])
    new = np.zeros(len(x), np.int64)
    new[((begins + ends) // 2)[turned]] = 1
    return np.cumsum(new)


def lines_of(x: Array, y: Array, flights: list[Array], usable: Array) -> Array:
    """Line numbers for all rows, NaN where not `usable`. A row with no time joins the nearest line."""
    line, count = np.full(len(x), np.nan), 0
    for rows in flights:
        line[rows] = count + detect_lines(x[rows], y[rows])
        count = line[rows[-1]] + 1
    return fill_from_nearest(line, np.isnan(line) & usable, np.isfinite(line), x, y)


def fill_from_nearest(labels: Array, missing: Array, known: Array, x: Array, y: Array) -> Array:
    if missing.any() and known.any():
        from scipy.spatial import cKDTree

        xy, labels = np.column_stack([x, y]), labels.copy()
        labels[missing] = labels[known][cKDTree(xy[known]).query(xy[missing])[1]]
    return labels
