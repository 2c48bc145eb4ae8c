"""How densely a survey samples the ground."""

import numpy as np
from scipy.spatial import Delaunay, QhullError, cKDTree

from radmap_core.physics.lattice import Array

_PATCH = 3000  # points enough to see several lines


def line_spacing(xy: Array) -> float:
    """Metres between neighbouring lines, or between scattered points. For a lone track, a few steps."""
    points = np.unique(np.round(xy[:, 0] + 1j * xy[:, 1], 3))
    xy = np.column_stack([points.real, points.imag])
    if len(xy) < 2:
        return 0.0
    if len(xy) > _PATCH:
        centres = xy[np.linspace(0, len(xy) - 1, 7).astype(int)[1:-1]]
        nearest = (np.argpartition(np.hypot(*(xy - centre).T), _PATCH)[:_PATCH] for centre in centres)
        return float(np.median([line_spacing(xy[rows]) for rows in nearest]))
    xy = xy - xy.mean(0)
    step = float(np.quantile(cKDTree(xy).query(xy, 2)[0][:, 1], 0.75))
    try:
        corners = xy[Delaunay(xy).simplices]
    except QhullError:  # the points lie on one straight line
        return step
    sides = corners - np.roll(corners, 1, axis=1)
    twice_area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0])
    # A triangle between two lines is as tall as they are apart.
    lower, upper = np.quantile(twice_area / np.linalg.norm(sides, axis=2).min(1), [0.5, 0.8])
    regular = upper < 1.7 * lower and upper < 0.5 * np.ptp(xy, axis=0).max()
    return max(step, float(upper if regular else min(upper, 10 * step)))


def merge_positions(xy: Array, values: Array) -> tuple[Array, Array, Array]:
    """Each distinct position (to a centimetre), its mean value and its count, whatever the rows' order."""
    column, row = np.rint((xy - xy.min(0)) * 100).astype(np.int64).T
    _, group, count = np.unique(column * (row.max() + 1) + row, return_inverse=True, return_counts=True)
    x, y, mean = (np.bincount(group, each) / count for each in (*xy.T, values))
    return np.column_stack([x, y]), mean, count
