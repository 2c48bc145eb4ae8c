"""How densely a survey samples the ground."""

import numpy as np
from scipy.spatial import Delaunay, QhullError, cKDTree

from radmap_core.physics.lattice import Array

_PATCH = 2000  # points enough to see several lines


def _along_track(values: Array, steps: Array, shares: list[float]) -> Array:
    """Quantiles by length of track and not by count, so that a long hover has no say."""
    weights = np.minimum(steps, np.quantile(steps, 0.9))
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def _patch_gaps(xy: Array) -> tuple[float, float, float]:
    """The step along the track, the gap across it, and that gap again if it repeats, else 0."""
    xy = merge_positions(xy, xy[:, 0])[0]
    if len(xy) < 2:
        return 0.0, 0.0, 0.0
    xy = xy - xy.mean(0)
    steps = cKDTree(xy).query(xy, 2)[0][:, 1]
    step = float(_along_track(steps, steps, [0.75])[0])
    try:
        corners = xy[Delaunay(xy).simplices]
    except QhullError:  # the points lie on one straight line
        return step, 0.0, 0.0
    sides = corners - np.roll(corners, 1, axis=1)
    twice_area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0])
    # A triangle between two lines is as tall as they are apart.
    base = np.linalg.norm(sides, axis=2).min(1)
    half, below, gap, above = _along_track(twice_area / base, np.minimum(base, step), [0.5, 0.75, 0.8, 0.87])
    # The inside of a loop or a bend is one gap, not a pattern.
    if np.ptp(xy @ np.linalg.eigh(xy.T @ xy)[1], axis=0).min() < 1.7 * gap:
        return step, min(gap, 3 * step), 0.0
    return step, gap, gap if gap < 1.5 * half or above < 1.05 * below else 0.0


def _gaps(xy: Array) -> tuple[float, ...]:
    if len(xy) <= 2 * _PATCH:
        return _patch_gaps(xy)
    # Centres at quantiles of a slanted coordinate are spread over the survey, whatever the order of its rows.
    x, y = xy.T.copy()
    centres = xy[np.argsort(x + 0.618 * y)[np.linspace(0, len(xy) - 1, 7).astype(int)[1:-1]]]
    nearest = (np.argpartition((x - a) ** 2 + (y - b) ** 2, _PATCH)[:_PATCH] for a, b in centres)
    return tuple(np.median([_patch_gaps(xy[rows]) for rows in nearest], axis=0))


def line_spacing(xy: Array) -> float:
    """Metres between neighbouring lines, or between scattered points. For a lone track, a few steps."""
    step, gap, repeated = _gaps(xy)
    if repeated > 6 * step or not step:
        return float(repeated)
    # Where readings crowd along their lines, the pattern shows only once they are thinned.
    for cell in (4 * step, 16 * step, 64 * step):
        xy = merge_positions(xy, xy[:, 0], position_groups(xy, cell))[0]
        if len(xy) < 20:
            break
        thinned = _gaps(xy)[2]
        if thinned > 3 * cell:
            return float(thinned)
        if thinned > cell / 2:  # the cells now fill the ground
            break
    return float(np.clip(gap, step, 10 * step))


def position_groups(xy: Array, cell: float = 0.01) -> Array:
    """For each point, the number of its position (to `cell` metres), counted from west to east."""
    column, row = np.rint((xy - xy.min(0)) / cell).astype(np.int64).T
    return np.unique(column * (row.max() + 1) + row, return_inverse=True)[1]


def merge_positions(xy: Array, values: Array, group: Array | None = None) -> tuple[Array, Array, Array]:
    """Each distinct position, its mean value and its count, whatever the order of the rows."""
    group = position_groups(xy) if group is None else group
    count = np.bincount(group)
    x, y, mean = (np.bincount(group, each) / count for each in (*xy.T, values))
    return np.column_stack([x, y]), mean, count


def ring_probes(radii: list[float], counts: list[int]) -> Array:
    """Points on rings about the origin, each ring turned against the last."""
    rings = [
        radius * np.exp(2j * np.pi * (np.arange(count) / count + 0.382 * ring + 0.02))
        for ring, (radius, count) in enumerate(zip(radii, counts, strict=True))
    ]
    return np.concatenate(rings).view(float).reshape(-1, 2)
