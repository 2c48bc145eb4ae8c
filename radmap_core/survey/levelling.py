"""Levelling: one gain for each flight line, found where the lines can be held against each other.

Two kinds of evidence are weighed together, in logarithms of height-corrected readings:

- Where lines cross or overlap they see the same ground, so a difference is an error. Only this can move a
  whole flight.
- A line's level is held against the cubic through two neighbours on each side. A gradient or a broad
  feature follows that cubic and gives no residual. The residuals of all lines show how large level errors
  are in this survey, and a line far outside that, or over 25% out, is taken as real and left alone.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.errors import OptionError
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.geometry import line_spacing
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.physics.lattice import Array, Lattice
from radmap_core.survey.lines import main_axis

_LARGEST = 0.25  # the largest residual against its neighbours that may be a line's error
_OUTSIDE = 3.5  # standard deviations beyond which a residual is real ground
_FLIGHT_SPREAD = 0.3  # the prior standard deviation of a flight's level
_FEWEST_TIES = 4  # crossings with other flights, for a flight to be moved as a whole
_BINS = 200
_FEWEST_BINS = 8


@dataclass(frozen=True)
class _Evidence:
    """Each row says: Σ weights · level[lines] = difference ± error."""

    lines: Array
    weights: Array
    difference: Array
    error: Array

    def __getitem__(self, rows: Array) -> "_Evidence":
        return _Evidence(self.lines[rows], self.weights[rows], self.difference[rows], self.error[rows])

    def matrix(self, count: int) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(self.lines)), self.lines.shape[1])
        return sparse.csr_array((self.weights.ravel(), (rows, self.lines.ravel())), (len(self.lines), count))


def _pooled(lines: Array, weights: Array, difference: Array, fewest: int, noise: float) -> _Evidence:
    """The median of the comparisons between the same lines. Ground varies slowly, so few are independent."""
    groups, group, size = np.unique(lines, axis=0, return_inverse=True, return_counts=True)
    middle = pd.Series(difference).groupby(group).median().to_numpy()
    spread = 1.48 * pd.Series(np.abs(difference - middle[group])).groupby(group).median().to_numpy()
    error = np.hypot(spread / np.sqrt(size.clip(max=4)), noise / np.sqrt(size)) + 1e-3
    usual_weights = pd.DataFrame(weights).groupby(group).mean().to_numpy()
    return _Evidence(groups, usual_weights, middle, error)[size >= fewest]


def _crossings(readings: Readings, line: Array, level: Array, noise: float, spacing: float) -> _Evidence:
    tree, xy = cKDTree(readings.xy), readings.xy
    step = np.median(tree.query(xy[:: len(xy) // 2000 + 1], 2)[0][:, 1])
    radius = min(0.3 * spacing, max(step, 1.0))
    distance, near = tree.query(xy, 6, distance_upper_bound=radius)
    own, slot = np.nonzero(np.isfinite(distance))
    other = near[own, slot]
    pairs = (line[own] < line[other]) & np.isfinite(level[own] + level[other])
    # Turns meet each other at the ends of lines, where the aircraft banks and changes height.
    at_end = np.abs(pd.Series(np.arange(len(line))).groupby(line).rank(pct=True).to_numpy() - 0.5) > 0.4
    pairs &= ~(at_end[own] & at_end[other])
    own, other = own[pairs], other[pairs]
    lines = np.column_stack([line[own], line[other]])
    return _pooled(lines, np.tile([1.0, -1.0], (len(own), 1)), level[own] - level[other], 1, 1.4 * noise)


def _neighbours(readings: Readings, members: list[Array], level: Array, noise: float) -> _Evidence:
    x, y = readings.x, readings.y
    chords = np.array([[x[rows[-1]] - x[rows[0]], y[rows[-1]] - y[rows[0]]] for rows in members])
    angle = main_axis(*chords.T)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    bins = np.linspace(along.min(), along.max(), _BINS)
    where, value = np.full((2, len(members), _BINS), np.nan)
    for number, rows in enumerate(members):
        if len(rows) > 4 and np.ptp(along[rows]) > 2 * np.ptp(np.quantile(across[rows], [0.1, 0.9])):
            rows = rows[np.argsort(along[rows])]
            where[number], value[number] = (
                np.interp(bins, along[rows], v[rows], np.nan, np.nan) for v in (across, level)
            )
    order = np.argsort(where, axis=0)
    five = np.arange(max(len(members) - 4, 0))[:, None] + np.arange(5)
    lines, where, value = (
        table[five].transpose(0, 2, 1).reshape(-1, 5)
        for table in (order, np.take_along_axis(where, order, 0), np.take_along_axis(value, order, 0))
    )
    gaps = np.diff(where)
    even = np.isfinite(value).all(1) & (gaps.min(1) > gaps.max(1) / 3)
    lines, where, value = lines[even], where[even], value[even]
    # The fourth divided difference, scaled so that the middle line has the weight 1.
    weights = 1 / np.prod(where[:, :, None] - where[:, None, :] + np.eye(5), axis=2)
    weights /= weights[:, 2:3]
    return _pooled(lines, weights, (weights * value).sum(1), _FEWEST_BINS, 2 * noise)


def _without_real_lines(found: _Evidence) -> tuple[Array, float]:
    """The rows that touch no line too far out to be an error, and the spread of the lines' errors."""
    size, nothing = np.abs(found.difference), np.zeros(len(found.lines), bool)
    if len(size) < 3:
        return nothing, 0.0
    # A real line spoils five residuals, so the scale starts below their median, and grows with those kept.
    scale = np.quantile(size, 0.4) / 0.524
    for _ in range(4):
        keep, limit = ~nothing, np.minimum(_OUTSIDE * np.hypot(scale, found.error), _LARGEST)
        for row in np.argsort(-size)[: np.sum(size > limit.min())]:
            if keep[row] and size[row] > limit[row]:
                keep &= ~(found.lines == found.lines[row, 2]).any(1)
        if keep.sum() < 3:
            return nothing, 0.0
        scale = np.sqrt(np.mean(size[keep] ** 2))
    excess = scale**2 - np.median(found.error[keep] ** 2)
    return keep, float(np.sqrt(max(excess, 0) / np.mean((found.weights[keep] ** 2).sum(1))))


def _solve(evidence: list[_Evidence], in_flight: sparse.csr_array, spread: float) -> Array:
    """Each line's level: its flight's plus its own. Rows that disagree with the rest lose their weight."""
    count, flights = in_flight.shape
    both = sparse.hstack([sparse.eye_array(count), in_flight]).tocsr()
    crossing, *others = (found.matrix(count) for found in evidence)
    no_flight = sparse.csr_array((count, flights))
    own = sparse.hstack([sparse.eye_array(count), no_flight])
    design = sparse.vstack([crossing @ both, *(matrix @ own for matrix in others)]).tocsr()
    difference, error = (
        np.concatenate([getattr(e, name) for e in evidence]) for name in ("difference", "error")
    )
    tied = np.abs(crossing @ in_flight).sum(axis=0) >= _FEWEST_TIES
    spreads = np.r_[np.full(count, spread), np.where(tied, _FLIGHT_SPREAD, 0)]
    prior = sparse.diags_array(spreads.clip(min=1e-4) ** -2)
    weight = error**-2
    for _ in range(6):
        weighted = design.T @ sparse.diags_array(weight)
        levels = spsolve((weighted @ design + prior).tocsc(), weighted @ difference)
        weight = 1 / (error**2 + (design @ levels - difference) ** 2 / 4)
    return both @ levels


def line_levels(readings: Readings, flight: Array | None, background: float = 0.0) -> Array:
    """The logarithm of the gain that each reading's line has, against the survey's mean."""
    line = np.unique(readings.line, return_inverse=True)[1]  # type: ignore[call-overload]
    members = np.split(np.argsort(line, kind="stable"), np.cumsum(np.bincount(line))[:-1])
    gross, spacing = readings.value + background, line_spacing(readings.xy)
    if readings.height is not None:
        context = Context(Lattice(0, 0, 1, 1, 1), spacing, float(np.median(readings.height)))
        gross = gross / HeightCorrection.of(replace(readings, value=gross), context).gain(readings)
    smooth = (
        pd.Series(gross).groupby(line).rolling(3, min_periods=1, center=True).mean().droplevel(0).sort_index()
    )
    level = np.log(smooth.where(smooth > 0)).to_numpy()
    noise = float(np.nanmedian(np.abs(np.diff(np.log(np.where(gross > 0, gross, np.nan)), 2)))) / 2.9
    flight = np.zeros(len(line), int) if flight is None else pd.factorize(flight, use_na_sentinel=False)[0]
    of_line = np.array([flight[rows[len(rows) // 2]] for rows in members])
    in_flight = sparse.csr_array((np.ones(len(members)), (np.arange(len(members)), of_line)))
    crossings = _crossings(readings, line, level, noise, spacing)
    # A crossing samples two lines at one place, and their levels wander along them as much as this.
    wander = _neighbours(readings, members, level, noise).error
    crossings = replace(
        crossings, error=np.hypot(crossings.error, 2 * np.median(wander) if len(wander) else 0.03)
    )
    by_flight = _solve([crossings], in_flight, 0)
    beside = _neighbours(readings, members, level - by_flight[line], noise)
    keep, spread = _without_real_lines(beside)
    if len(crossings.lines) >= 5:
        left = crossings.difference - crossings.matrix(len(members)) @ by_flight
        excess = (1.48 * np.median(np.abs(left))) ** 2 - np.median(crossings.error**2)
        spread = max(spread, np.sqrt(max(excess, 0) / 2))
    levels = _solve([crossings, beside[keep]], in_flight, spread)[line]
    return levels - levels.mean()


def levelled(readings: Readings, flight: Array | None, background: float = 0.0) -> Readings:
    """The readings with their lines' gains taken out. `background` is what was already taken off them."""
    if readings.line is None or np.ptp(readings.line) == 0:
        raise OptionError("--level needs several flight lines: give the survey a line column or times.")
    if np.mean(readings.value + background > 0) < 0.9:
        raise OptionError("--level compares ratios, and many of these readings are 0 or less: drop --level.")
    gain = np.exp(line_levels(readings, flight, background))
    feedback.note(f"Levelling changed the lines by {1 / gain.max() - 1:+.1%} to {1 / gain.min() - 1:+.1%}.")
    variance = None if readings.variance is None else readings.variance / gain**2
    return replace(readings, value=(readings.value + background) / gain - background, variance=variance)
