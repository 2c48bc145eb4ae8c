"""Where the detector was at any time, and when its display changed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array

_GAP = 5  # usual steps: across a longer pause the path is unknown
_JUMP = 10  # usual speeds: a faster step joins two detectors or two logs


class Track:
    """The path through timed positions, cut into stretches wherever the log pauses or jumps."""

    def __init__(self, positions: Readings) -> None:
        assert positions.time is not None
        timed = np.flatnonzero(np.isfinite(positions.time + positions.x + positions.y))
        self.time, first = np.unique(positions.time[timed], return_index=True)
        self.rows = positions[timed[first]]
        self.place = self.rows.x + 1j * self.rows.y
        pause, step = np.diff(self.time), np.abs(np.diff(self.place))
        self.interval = float(np.median(pause))
        speed = step / pause
        usual = np.quantile(speed[speed > 0], 0.9) if speed.any() else 0.0
        broken = (pause > _GAP * self.interval) | (speed > _JUMP * usual)
        self.stretch = np.append(0, np.cumsum(broken))
        self.starts = self.time[np.append(True, broken)]
        self.ends = self.time[np.append(broken, True)]
        self.travelled = np.append(0, np.cumsum(step))

    @classmethod
    def of(cls, positions: Readings) -> "Track | None":
        """None unless most rows have a time, and in its order they trace one path."""
        if positions.time is None or np.isfinite(positions.time).sum() < max(3, len(positions) / 2):
            return None
        if np.nanmin(positions.time) == np.nanmax(positions.time):
            return None
        track = cls(positions)
        if len(track.time) < 3:
            return None
        # Logs of two detectors interleave to a zigzag, and scattered stations to a tangle.
        one, two = (np.median(np.abs(track.place[apart:] - track.place[:-apart])) for apart in (1, 2))
        span = np.hypot(np.ptp(track.rows.x), np.ptp(track.rows.y))
        return None if two < 0.5 * one or (two < 1.2 * one and one > span / 8) else track

    def earlier(self, time: Array, seconds: Array | float) -> Array:
        """`time − seconds`, kept within the stretch that holds `time`."""
        stretch = (np.searchsorted(self.starts, time, side="right") - 1).clip(0)
        start, end = np.minimum(self.starts[stretch], time), np.maximum(self.ends[stretch], time)
        return np.clip(time - seconds, start, end)

    def at(self, time: Array) -> Array:
        """Positions as x + iy."""
        return np.interp(time, self.time, self.place)

    def motion(self, time: Array, left: float) -> tuple[Array, Array, Array]:
        """Position, velocity and heading, as x + iy, of a point `left` metres to the left of the track."""
        time = time.clip(self.time[0], self.time[-1])
        row = (np.searchsorted(self.time, time) - 1).clip(0)
        since, pause = time - self.time[row], self.time[row + 1] - self.time[row]
        velocity, turn = ((each[row + 1] - each[row]) / pause for each in (self.place, self._heading))
        heading = self._heading[row] + since * turn
        return self.place[row] + since * velocity + 1j * left * heading, velocity + 1j * left * turn, heading

    @cached_property
    def _heading(self) -> Array:
        """A detector at rest keeps its last heading."""
        stride = np.gradient(self.place)
        moving = np.abs(stride) > 0.2 * np.quantile(np.abs(stride), 0.9)
        last = np.maximum.accumulate(np.where(moving, np.arange(len(stride)), moving.argmax()))
        return np.sign(stride[last])

    def shift(self, points: Readings, seconds: Array | float) -> Array:
        """From each point to where the detector was `seconds` before, as x + iy.

        `seconds` may have a leading axis. A point with no time, or off the track, stays where it is.
        """
        if points.time is None:
            return np.zeros(np.broadcast_shapes(np.shape(seconds), points.x.shape), complex)
        now = self.at(points.time)
        return np.where(self.follows(points), self.at(self.earlier(points.time, seconds)) - now, 0)

    def moved(self, points: Readings, seconds: Array | float) -> Readings:
        """The points at the position and height that the detector had `seconds` before."""
        if points.time is None:
            return points
        shift, height = self.shift(points, seconds), points.height
        if height is not None and self.rows.height is not None:
            then = np.interp(self.earlier(points.time, seconds), self.time, self.rows.height)
            height = np.where((shift != 0) & np.isfinite(then), then, height)
        return replace(points, x=points.x + shift.real, y=points.y + shift.imag, height=height)

    def follows(self, points: Readings) -> Array:
        """Which points lie on the track: within a step of it, as rows of one tick of a coarse clock do."""
        assert points.time is not None
        step = np.abs(self.at(points.time + self.interval) - self.at(points.time - self.interval))
        return np.abs(points.x + 1j * points.y - self.at(points.time)) <= step + 1e-6


@dataclass(frozen=True)
class Hold:
    """A display that changes every `period` seconds, logged more often than that."""

    period: float
    changes: Array  # the times of rows known to be the first of their reading

    @classmethod
    def of(cls, readings: Readings) -> "Hold | None":
        if readings.time is None or np.isfinite(readings.time).sum() < 30:
            return None
        order = np.argsort(readings.time, kind="stable")[: np.isfinite(readings.time).sum()]
        time, value = readings.time[order], readings.value[order]
        pause = np.diff(time)
        interval = float(np.median(pause))
        next_row, changed = pause < 1.5 * interval, np.diff(value) != 0
        changes = time[1:][changed & next_row]
        if interval == 0 or len(changes) < 10:
            return None
        # Low counts repeat by chance too, but then many readings last a single row.
        rows = np.round(np.diff(changes) / interval)
        usual = np.quantile(rows, 0.2, method="lower")
        if usual < 2 or np.mean(rows == usual) < 0.4:
            return None
        return cls(float(np.median(np.diff(changes)[rows == usual])), changes)

    def age(self, time: Array) -> Array:
        """Seconds since the display last changed, counted from the nearest known change."""
        middles = (self.changes[1:] + self.changes[:-1]) / 2
        since = time - self.changes[np.searchsorted(middles, time)]
        slack = 0.05 * self.period  # for the jitter of the logger's clock
        return np.nan_to_num((since + slack) % self.period - slack)
