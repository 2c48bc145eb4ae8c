"""How alike two matched maps are, and where they differ by more than their errors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, special

from radmap_core.assess import metrics
from radmap_core.assess.blur import FWHM, smoothed
from radmap_core.assess.matching import Pair
from radmap_core.geo.map import Band, Map
from radmap_core.physics.lattice import Array

_MISMATCH = 0.03  # the relative σ of what no matching removes: heights, positions, the kernel
_FALSE_ALARM = 0.01  # the chance that two maps of one ground get any mark
_SCATTER_MARGIN = 1.3  # a σ read off the scatter is itself unsure, and too low at the edges
_PATCH_EDGE = 2.0  # σ


@dataclass
class Difference(Map):
    def plot(self, axes: Any = None, **style: Any) -> Any:
        """The difference, with a line around each change."""
        limit = float(np.nanmax(np.abs(self.estimate))) or 1.0
        axes = super().plot(axes, **{"cmap": "RdBu_r", "vmin": -limit, "vmax": limit} | style)
        marked = np.nan_to_num(self.extra["change"].values) != 0
        if marked.any() and min(marked.shape) > 1:
            axes.contour(*self.grid.lattice.centres(), marked, [0.5], colors="black", linewidths=0.8)
        return axes


def marks(score: Array, needed: float) -> Array:
    """+1 or −1 on each patch beyond 2σ whose peak is beyond `needed`."""
    marked = np.where(np.isnan(score), np.nan, 0).astype(np.float32)
    for sign in (1, -1):
        patch = ndimage.label(sign * score > _PATCH_EDGE)[0]
        marked[np.isin(patch, np.unique(patch[sign * score > needed]))] = sign
    return marked


def _verdict(changed: float, local: float, ratio: float) -> str:
    if not changed and not local:
        return "unchanged, within the errors of the two"
    overall = f"the second reads {ratio:.3g} times the first overall"
    if not local:
        return f"the same pattern, but {overall}"
    if changed > 2 * local:
        return f"{overall}; apart from that, {local:.2g}% of the common ground has changed"
    return f"{changed or local:.2g}% of the common ground has changed"


def compare_pair(pair: Pair) -> Difference:
    """Second minus first. Between different units, the first is put into the second's by the fitted line."""
    first, second = pair.first, pair.second
    known = np.isfinite(first.values)
    a, b = first.values[known].astype(float), second.values[known].astype(float)
    gain, offset = metrics.robust_line(a, b)
    fitted = gain * first.values + offset
    residual = second.values - fitted
    level = np.maximum(np.abs(fitted), np.abs(second.values))
    stated = [side.sigma**2 for side in (first.times(gain), second) if side.sigma is not None]
    variance = sum(stated)
    if len(stated) < 2:
        scatter = metrics.spread_by_level(residual, (fitted + second.values) / 2)
        variance = np.maximum(variance, (_SCATTER_MARGIN * scatter) ** 2)
    # Two maps are never quite equally sharp, so the finest detail that both show is partly in doubt.
    width = pair.resolution / pair.grid.lattice.cell / FWHM
    detail = np.minimum(*(np.abs(values - smoothed(values, width)) for values in (fitted, second.values)))
    local_sigma = np.sqrt(variance + (detail / 2) ** 2 + (_MISMATCH * level) ** 2) + 1e-30
    independent = known.sum() * min(4 * (pair.grid.lattice.cell / pair.resolution) ** 2, 1)
    needed = -special.ndtri(_FALSE_ALARM / 2 / max(independent, 1))  # the most that chance gives anywhere
    local = marks(residual / local_sigma, needed)

    difference, sigma, change = residual, local_sigma, local
    if first.unit == second.unit or not (first.unit and second.unit):
        shared = sum((side.scale_error * side.values) ** 2 for side in (first, second))
        difference, sigma = second.values - first.values, np.sqrt(local_sigma**2 + shared)
        change = marks(difference / sigma, needed)
    changed, changed_locally = (100 * float(np.mean(band[known] != 0)) for band in (change, local))
    ratio = float(b.mean() / a.mean()) if a.mean() else math.nan
    hectares = pair.grid.lattice.cell**2 / 1e4
    figures = {
        "verdict": _verdict(changed, changed_locally, ratio),
        "gain": gain,
        "offset": offset,
        "ratio_of_means": ratio,
        "r": metrics.pearson(a, b),
        "ccc": metrics.concordance(a, b) if difference is not residual else math.nan,
        "ccc_after_gain": metrics.concordance(gain * a + offset, b),
        "hot_spot_overlap": metrics.top_overlap(a, b),
        "common_ha": float(known.sum() * hectares),
        "higher_ha": float(np.sum(change > 0) * hectares),
        "lower_ha": float(np.sum(change < 0) * hectares),
        "least_change_marked": float(needed * np.median(sigma[known])),
        "resolution_m": pair.resolution,
    }
    figures = {key: value for key, value in figures.items() if value == value}
    unit = second.unit or first.unit
    return Difference(
        pair.grid,
        difference,
        np.where(known, sigma, np.nan),
        quantity="difference",
        unit=unit,
        extra={"change": Band(change), "local_difference": Band(residual, unit), "local_change": Band(local)},
        settings=pair.settings | figures,
        figures=figures,
    )
