"""What the path of the detector shows: repeats, jumps, flights and pace. Positions are in metres."""

import numpy as np

from radmap_core.physics.lattice import Array
from radmap_core.survey.survey import Flag, Survey

_PAUSE = 120  # s without a reading that ends a flight
_WALKING = (0.1, 2.2)  # m/s
_LONGEST_JUMP = 60  # readings


def canonical_order(survey: Survey) -> Array:
    """By time, then position and value, so that the order of the input does not matter."""
    time = survey.column("time")
    if time is not None and np.all(time[1:] > time[:-1]):
        return np.arange(len(survey))
    # One quick sort settles nearly every row, and only the ties need the other keys.
    first = survey.table["x"].to_numpy() + 1e-7 * survey.table["y"].to_numpy() if time is None else time
    order = np.argsort(first)
    rises = np.diff(np.nan_to_num(first[order], nan=1e300)) > 0
    tied = ~(np.r_[True, rises] & np.r_[rises, True])
    rows = order[tied]
    keys = (survey.column(name) for name in ("flag", "altitude", "height", "value", "y", "x"))
    order[tied] = rows[np.lexsort([key[rows] for key in (*keys, first) if key is not None])]
    return order


def flag_duplicates(survey: Survey) -> None:
    """The same reading twice. Without a fine clock, equal rows may as well be true repeats."""
    time = survey.column("time")
    if time is None or not (same := time[1:] == time[:-1]).any() or same.mean() > 0.7:
        return
    for name in ("x", "y", "value"):
        column = survey.table[name].to_numpy()
        same &= column[1:] == column[:-1]
    survey.flag(np.flatnonzero(same & survey.usable[:-1]) + 1, Flag.DUPLICATE)


def orders_a_track(time: Array) -> bool:
    """Whether these sorted times are fine enough to tell the order of the readings."""
    return len(time) > 1 and bool(np.mean(time[1:] > time[:-1]) > 0.7)


def tracks(survey: Survey) -> list[Array]:
    """The usable rows of each file whose times trace a path, in the order of time."""
    time, part = survey.column("time"), survey.column("part")
    if time is None:
        return []
    rows = np.flatnonzero(survey.usable & np.isfinite(time))
    each = [rows] if part is None else [rows[part[rows] == one] for one in np.unique(part)]
    return [rows for rows in each if orders_a_track(time[rows])]


def flights(survey: Survey) -> list[Array]:
    """The tracks, cut at long pauses and wherever the log names another flight."""
    found, time, named = [], survey.table.get("time"), survey.column("flight")
    for rows in tracks(survey):
        steps = np.diff(time.to_numpy()[rows])
        ends = steps > max(_PAUSE, 10 * np.median(steps[:: len(steps) // 5000 + 1]))
        if named is not None:
            labels = named[rows]
            ends |= (labels[1:] != labels[:-1]) & (labels[1:] == labels[1:])
        found += np.split(rows, np.flatnonzero(ends) + 1)
    return found


def _from_middle(x: Array, y: Array) -> Array:
    some = slice(None, None, len(x) // 20_000 + 1)
    return np.sqrt((x - np.median(x[some])) ** 2 + (y - np.median(y[some])) ** 2)


def strays(x: Array, y: Array, least: float) -> Array:
    """The few points that lie ten times as far from the middle as all the rest, and over `least` away."""
    few = min(max(2, len(x) // 200), _LONGEST_JUMP, (len(x) - 1) // 4)
    distance = _from_middle(x, y)
    farthest = np.sort(np.partition(distance, -few - 1)[-few - 1 :])
    gaps = np.flatnonzero(farthest[1:] > np.maximum(10 * farthest[:-1], least))
    return distance > farthest[gaps[0]] if len(gaps) else np.zeros(len(x), bool)


def jumps(x: Array, y: Array, time: Array, least: float) -> Array:
    """Short stretches that the track leaps to at an impossible speed, and leaps back from.

    A log may really go on from another place, so a leap alone condemns nothing.
    """
    jumped = np.zeros(len(x), bool)
    step = np.sqrt(np.diff(x) ** 2 + np.diff(y) ** 2)
    speed = step / np.maximum(np.diff(time), 0.05)
    limit = 8 * np.quantile(speed[:: len(speed) // 20_000 + 1], 0.9)
    starts = np.flatnonzero((speed > limit) & (step > least)) + 1
    if not len(starts):
        return jumped
    bounds, radius = np.r_[0, starts, len(x)], np.quantile(_from_middle(x, y), 0.9)
    sizes = np.diff(bounds)
    for index in np.flatnonzero(sizes <= _LONGEST_JUMP):
        start, stop = bounds[index : index + 2]
        if start == 0 or stop == len(x):
            leap, beside = (step[stop - 1], sizes[1]) if start == 0 else (step[start - 1], sizes[-2])
            jumped[start:stop] = 10 * sizes[index] <= beside and leap > 3 * radius
        elif not jumped[start - 1]:
            back = np.hypot(x[stop] - x[start - 1], y[stop] - y[start - 1])
            shorter = sizes[index] <= max(sizes[index - 1], sizes[index + 1])
            resumed = back < limit / 4 * (time[stop] - time[start - 1]) + least / 3
            jumped[start:stop] = shorter and resumed and back < 0.2 * min(step[start - 1], step[stop - 1])
    return jumped


def flag_jumps(survey: Survey, x: Array, y: Array) -> None:
    least = 3.0 if survey.crs is None else 30.0  # m: less is the noise of SLAM or of GNSS
    for rows in tracks(survey):
        survey.flag(
            rows[jumps(x[rows], y[rows], survey.table["time"].to_numpy()[rows], least)], Flag.POSITION_JUMP
        )
    rows = np.flatnonzero(survey.usable)
    survey.flag(rows[strays(x[rows], y[rows], 100 * least)], Flag.POSITION_JUMP)


def speeds(x: Array, y: Array, time: Array, reach: int = 2) -> Array:
    """m/s at each reading, over `reach` readings to either side, which evens out the noise of the fixes."""
    rows = np.arange(len(x))
    ahead, behind = np.minimum(rows + reach, len(x) - 1), np.maximum(rows - reach, 0)
    return np.hypot(x[ahead] - x[behind], y[ahead] - y[behind]) / np.maximum(time[ahead] - time[behind], 1e-3)


def at_walking_pace(survey: Survey, x: Array, y: Array) -> bool:
    rows = max(tracks(survey), key=len, default=np.empty(0, int))[:20_000]
    if len(rows) < 10 or np.hypot(np.ptp(x[rows]), np.ptp(y[rows])) < 10:  # a hover is no walk
        return False
    time = survey.table["time"].to_numpy()[rows]
    if np.median(np.diff(time)) > 30:
        return False
    speed = speeds(x[rows], y[rows], time)
    moving = speed[speed > _WALKING[0]]
    return len(moving) > 0 and bool(np.quantile(moving, 0.85) < _WALKING[1])
