"""The detector's lag: a reading belongs to where the detector was a moment before it was logged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from radmap_core import feedback
from radmap_core.errors import OptionError
from radmap_core.methods.base import Context, Estimate, Fit, Method, Readings, height_gain
from radmap_core.methods.track import Track
from radmap_core.physics.lattice import Array, Lattice

LONGEST_LAG = 12.0  # s, that is searched for
CLEAR = 4.0  # standard errors from 0, for a fitted lag to be used
_MOST_READINGS = 60_000  # consecutive ones, that are searched for neighbouring passes
_MOST_PAIRS = 3000
_BLOCKS = 24
_LAGS = np.linspace(-LONGEST_LAG / 3, LONGEST_LAG, 33)
_LEAST_SWAY = 0.15  # the σ of the log height, for heights to tell the lag

# Shares of a reading, and how far back each lies: in counting windows, and in time constants.
_EDGES = np.array([0, 0.25, 0.5, 0.72, 0.89, 0.975, 0.997, 1])
SHARES = np.diff(_EDGES)
_REST = np.maximum(1 - _EDGES, 1e-300)
DEPTHS = np.array([(_EDGES[1:] + _EDGES[:-1]) / 2 - 0.5, np.diff(_REST * np.log(_REST)) / SHARES])


@dataclass(frozen=True)
class Response:
    """A reading at time t is Σ SHARES[j] · rate(t − delays[j]).

    The delays have the mean `lag`. They spread evenly over a counting `window`, and with an exponential tail
    of `time_constant`, as a ratemeter's do. All are in seconds.
    """

    lag: float = 0.0
    window: float = 0.0
    time_constant: float = 0.0

    @property
    def delays(self) -> Array:
        return self.lag + np.array([self.window, self.time_constant]) @ DEPTHS


@dataclass(frozen=True)
class LagEstimate:
    seconds: float = 0.0
    error: float = np.inf  # its standard error

    @property
    def clear(self) -> float:
        """The lag where the evidence is clear, and otherwise 0."""
        return round(self.seconds, 2) if abs(self.seconds) > CLEAR * self.error else 0.0


def _other_passes(track: Track, rows: Array, spacing: float) -> tuple[Array, Array]:
    """For each row, the times at which the nearest pass on either side came by, and their weights."""
    place, time = track.place, track.time
    velocity = (track.at(time + 2 * track.interval) - track.at(time - 2 * track.interval)) / (
        4 * track.interval
    )
    speed = np.maximum(np.abs(velocity), 1e-9)
    left = 1j * velocity[rows] / speed[rows]
    probes = place[rows, None] + spacing * left[:, None] * np.array([0, 1, -1, 2, -2])
    tree = cKDTree(track.rows.xy, balanced_tree=False, compact_nodes=False)
    near = np.hstack(
        [
            tree.query(np.column_stack([probes[:, 0].real, probes[:, 0].imag]), 5)[1],
            tree.query(np.stack([probes[:, 1:].real, probes[:, 1:].imag], -1))[1],
        ]
    )
    ahead = ((place[rows, None] - place[near]) * velocity[near].conj()).real / speed[near] ** 2
    passing = time[near] + ahead.clip(-track.interval, track.interval)
    offset = track.at(passing) - place[rows, None]
    distance = np.abs(offset)
    elsewhere = np.abs(track.travelled[near] - track.travelled[rows, None]) > 2 * distance
    elsewhere &= np.abs(passing - time[rows, None]) > 8 * track.interval
    elsewhere &= (distance < 2.5 * spacing) & (speed[near] > 0.3 * np.quantile(speed, 0.75))
    side = (offset * left.conj()[:, None]).real > 0
    choices = np.array([np.where(elsewhere & (side == wanted), distance, np.inf) for wanted in (True, False)])
    weight = 1 / (choices.min(2) + 0.05 * spacing)
    weight *= speed[rows] > 0.3 * np.quantile(speed, 0.75)
    return passing[np.arange(len(rows)), choices.argmin(2)], weight


def _signal(track: Track, value: Array) -> tuple[Array, Array]:
    """The log of the values, lightly smoothed, and NaN where the log pauses."""
    level = np.log(value.clip(0) + 0.2 * np.median(np.abs(value)) + 1e-3 * np.abs(value).max() + 1e-300)
    # Unsmoothed noise is weaker between two readings than at one, which would favour half a step of lag.
    for _ in range(2):
        level = np.convolve(np.pad(level, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    where = np.searchsorted(track.time, track.ends, side="right")
    time = np.insert(track.time, where, track.ends + track.interval / 100)
    return time, np.insert(level, where, np.nan)


def _from_passes(track: Track, context: Context) -> LagEstimate:
    """The lag that makes neighbouring passes agree best. Only opposite and crossing ones tell."""
    rows = np.arange(0, len(track.time), -(-len(track.time) // _MOST_PAIRS))
    passing, weight = _other_passes(track, rows, context.spacing)
    paired = weight.sum(0) > 0
    if paired.sum() < 2 * _BLOCKS:
        return LagEstimate()
    own, passing, weight = track.time[rows[paired]], passing[:, paired], weight[:, paired]
    passing, weight = np.where(weight > 0, passing, own), weight / weight.sum(0)
    time, level = _signal(track, track.rows.value / height_gain(track.rows, context))

    # Shifting the values along the track, rather than the positions, leaves the pairs as they are.
    shifted = np.interp(np.vstack([own, passing])[:, :, None] + _LAGS, time, level, np.nan, np.nan)
    mismatch = shifted[0] - (weight[:, :, None] * shifted[1:]).sum(0)
    return _least_mismatch(shifted[0], mismatch, track)


def _from_heights(track: Track) -> LagEstimate:
    """The lag at which the rate falls as the detector climbs."""
    height = track.rows.height
    if height is None or np.std(np.log(height)) < _LEAST_SWAY:
        return LagEstimate()
    time, level = _signal(track, track.rows.value)
    own = track.time[:: -(-len(track.time) // _MOST_PAIRS)]
    ends = own + np.array([[-0.5], [0.5]]) * LONGEST_LAG
    climb = np.diff(np.interp(ends, track.time, np.log(height)), axis=0).T
    rise = np.diff(np.interp(ends[:, :, None] + _LAGS, time, level, np.nan, np.nan), axis=0)[0]
    whole = np.isfinite(rise).all(1)
    climb, rise = climb[whole], rise[whole]
    slope = np.minimum(climb.T @ rise / (climb.T @ climb + 1e-30), 0)
    return _least_mismatch(rise, rise - slope * climb, track, explained=0.15)


def _least_mismatch(signal: Array, mismatch: Array, track: Track, explained: float = 0.0) -> LagEstimate:
    """Both are [rows, lags]. The error comes from resampling whole stretches, whose rows share theirs."""
    unshifted = mismatch[:, _LAGS == 0]
    if np.isfinite(unshifted).sum() < 2 * _BLOCKS or not (scale := np.nanquantile(np.abs(unshifted), 0.8)):
        return LagEstimate()
    excess = np.nan_to_num(np.hypot(mismatch, scale) - np.hypot(unshifted, scale))
    blocks = np.array([block.sum(0) for block in np.array_split(excess, _BLOCKS)])
    resampled = np.random.default_rng(0).multinomial(_BLOCKS, np.full(_BLOCKS, 1 / _BLOCKS), 200)
    found = _lowest(_LAGS, np.vstack([np.ones(_BLOCKS), resampled]) @ blocks)
    best = np.abs(_LAGS - found[0]).argmin()
    # Over even ground some lag fits the noise best, but even then the passes have little in common.
    alike = np.nanvar(mismatch[:, best]) < (1 - explained) * np.nanvar(signal[:, best])
    if not (alike and _LAGS[1] < found[0] < _LAGS[-2]):
        return LagEstimate()
    return LagEstimate(float(found[0]), float(np.hypot(found[1:].std(), 0.05 * track.interval)))


def estimate_lag(readings: Readings, context: Context) -> LagEstimate:
    """The mean lag, from neighbouring passes or else changes of height. It needs no model of the field."""
    if readings.time is not None and len(readings) > _MOST_READINGS:
        middle = np.nanquantile(readings.time, 0.5 + np.array([-0.5, 0.5]) * _MOST_READINGS / len(readings))
        readings = readings[(readings.time >= middle[0]) & (readings.time <= middle[1])]
    track = Track.of(readings)
    if track is None or len(track.time) < 100 or track.interval > LONGEST_LAG or not context.spacing:
        return LagEstimate()
    found = _from_passes(track, context)
    return found if found.clear else min(found, _from_heights(track), key=lambda each: each.error)


def _lowest(lags: Array, costs: Array) -> Array:
    """Where each row of `costs` is lowest, by a parabola through its best three."""
    best = costs.argmin(1).clip(1, len(lags) - 2)
    before, at, after = (costs[np.arange(len(costs)), best + step] for step in (-1, 0, 1))
    between = (before - after) / np.maximum(2 * (before - 2 * at + after), 1e-300)
    return lags[best] + between.clip(-1, 1) * (lags[1] - lags[0])


def track_of(readings: Readings, context: Context) -> Track | None:
    """The path of the detector, through held-out points too."""
    track = Track.of(readings if context.track is None else context.track)
    if track is None and context.lag:
        raise OptionError("--lag needs times that trace the detector's path: add them, or drop --lag.")
    return track


class Lagged:
    """A fit to readings put back where they were taken. Points to predict are put back likewise."""

    def __init__(self, fit: Fit, track: Track, seconds: float) -> None:
        self.fit, self.track, self.seconds = fit, track, seconds
        self.settings = fit.settings

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        return self.fit.map(lattice, wanted)

    def predict(self, points: Readings) -> Estimate:
        return self.fit.predict(self.track.moved(points, self.seconds))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["fit"], name)


def with_lag(method: Method, fitted: bool) -> Method:
    """`method`, on readings corrected by the stated lag or, if `fitted`, by one found from them alone."""

    def fit(readings: Readings, context: Context) -> Fit:
        seconds = context.lag
        if seconds is None and fitted:
            found = estimate_lag(readings, context)
            if seconds := found.clear:
                feedback.note(f"Detector lag: {seconds:.1f} ± {found.error:.1f} s, fitted and corrected.")
        track = track_of(readings, context) if seconds else None
        if seconds and track:
            corrected = replace(context, lag=0.0, track=context.track and track.moved(context.track, seconds))
            result: Fit = Lagged(method(track.moved(readings, seconds), corrected), track, seconds)
        else:
            result = method(readings, context)
        if seconds is not None:
            result.settings["lag"] = seconds
        return result

    return fit
