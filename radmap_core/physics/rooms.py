"""Simulated ground surveys near sources: a robot in a room, or a walk over open ground."""

from dataclasses import dataclass, replace

import numpy as np

from radmap_core.physics.kernels import AIR_ATTENUATION
from radmap_core.physics.lattice import Array, Lattice

KINDS = ("beam", "beams", "bare", "scatter", "shadow", "empty", "patchy")
_SUBSTEPS = 8  # of the detector's clock, to one reading


@dataclass(frozen=True)
class Emitter:
    """Rate = strength · g(θ) · exp(−µr)/(r² + core²), with g = 1 in the beam and `leakage` outside it."""

    x: float
    y: float
    strength: float  # µSv/h at 1 m
    direction: float | None = None  # degrees anticlockwise from +x; None for a bare source
    half_angle: float = 12.0  # degrees
    leakage: float = 0.01
    penumbra: float = 1.5  # degrees over which the beam's edge falls, as a Gaussian's σ
    core: float = 0.2  # m, such as the detector's height above the source

    def off_axis(self, x: Array, y: Array) -> Array:
        """Degrees from the beam's axis, positive anticlockwise."""
        bearing = np.degrees(np.arctan2(y - self.y, x - self.x))
        return (bearing - (self.direction or 0.0) + 180) % 360 - 180

    def rate(self, x: Array, y: Array) -> Array:
        from scipy.special import ndtr

        distance = np.hypot(x - self.x, y - self.y)
        bare = self.strength * np.exp(-AIR_ATTENUATION * distance) / (distance**2 + self.core**2)
        if self.direction is None:
            return bare
        lit = ndtr((self.half_angle - np.abs(self.off_axis(x, y))) / self.penumbra)
        return bare * (self.leakage + (1 - self.leakage) * lit)


@dataclass(frozen=True)
class Room:
    """A floor from (0, 0) to (width, depth) in metres, and its dose rate in µSv/h."""

    width: float
    depth: float
    emitters: tuple[Emitter, ...] = ()
    background: float = 0.15
    halo: Emitter | None = None  # scattered radiation, which is no source
    shield: float | None = None  # m from the first emitter, beyond which one half of its beam is in shadow
    patchiness: float = 0.0  # the σ of the log of the background, as over contaminated ground
    seed: int = 0  # of the patches

    def _ground(self, x: Array, y: Array) -> Array:
        rng, waves = np.random.default_rng(self.seed), np.zeros(np.shape(x))
        count = 40 if self.patchiness else 0
        lengths = self.width * 10 ** rng.uniform(-0.9, 0.3, count)
        for length, (turn, phase) in zip(lengths, rng.uniform(0, 2 * np.pi, (count, 2)), strict=True):
            waves += np.cos(2 * np.pi * (x * np.cos(turn) + y * np.sin(turn)) / length + phase)
        return self.background * np.exp(self.patchiness * waves / np.sqrt(20))

    def rate(self, x: Array, y: Array) -> Array:
        parts = [emitter.rate(x, y) for emitter in self.emitters]
        if self.shield is not None:
            first = self.emitters[0]
            behind = np.hypot(x - first.x, y - first.y) > self.shield
            parts[0] = parts[0] * np.where(behind & (np.abs(first.off_axis(x, y) - 15) < 15), 0.05, 1)
        if self.halo:
            parts.append(self.halo.rate(x, y))
        return sum(parts, self._ground(x, y))

    def truth(self, cell: float) -> tuple[Lattice, Array]:
        lattice = Lattice.covering(0, 0, self.width, self.depth, cell)
        return lattice, self.rate(*lattice.centres())


@dataclass(frozen=True)
class Detector:
    sensitivity: float = 10.0  # counts a second per µSv/h
    delay: float = 0.0  # s by which each reading is logged late
    time_constant: float = 0.0  # s, of a ratemeter
    hold: int = 1  # rows for which each reading is counted, and then repeated


@dataclass(frozen=True)
class Walk:
    """One row a second: where the detector was, and what it showed in µSv/h."""

    time: Array
    x: Array
    y: Array
    value: Array


def make_room(kind: str = "beam", seed: int = 0, width: float = 8.0, depth: float = 6.0) -> Room:
    """A random room of one of `KINDS`. Strengths grow with its size, so any size shows its sources."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    scale = width / 8

    def emitter(side: int) -> Emitter:
        x, y = width * (0.5 + side * rng.uniform(0.22, 0.38)), depth * rng.uniform(0.3, 0.7)
        direction = (90 + 90 * side + rng.uniform(-20, 20) + 180) % 360 - 180
        strength, leakage = rng.uniform(60, 250) * scale**2, 10 ** rng.uniform(-2.7, -1.7)
        return Emitter(x, y, strength, direction, rng.uniform(10, 18), leakage, core=min(0.2 * scale, 1.0))

    first, second = emitter(-1), emitter(1)
    room = Room(width, depth, (first,))
    halo = Emitter(first.x, first.y, first.strength * rng.uniform(0.05, 0.15), core=2 * scale)
    return {
        "beam": room,
        "beams": replace(room, emitters=(first, second)),
        "bare": replace(room, emitters=(replace(first, strength=first.strength / 10, direction=None),)),
        "scatter": replace(room, halo=halo),
        "shadow": replace(room, shield=width * rng.uniform(0.2, 0.35)),
        "empty": replace(room, emitters=()),
        "patchy": replace(room, emitters=(), background=3.0, patchiness=rng.uniform(0.3, 1.2), seed=seed),
    }[kind]


def survey_room(
    room: Room, detector: Detector | None = None, seed: int = 0, sweeps: int = 10, speed: float | None = None
) -> Walk:
    """Go round the walls, then sweep to and fro. By default the room's width takes a minute to cross."""
    from scipy.signal import lfilter

    detector, rng = detector or Detector(), np.random.default_rng(seed)
    across = np.linspace(0.9, 0.1, sweeps) + rng.uniform(-0.3, 0.3, sweeps) / sweeps
    route = [(0.05, 0.06), (0.95, 0.06), (0.95, 0.94), (0.05, 0.94), (0.05, 0.12), (across[0], 0.12)]
    for number, x in enumerate(across):
        route += [(x, 0.12), (x, 0.88)][:: -1 if number % 2 else 1]
    corners = np.array(route) * (room.width, room.depth)
    arrival = np.append(0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T))) / (speed or room.width / 60)

    def position(time: Array) -> tuple[Array, Array]:
        return np.interp(time, arrival, corners[:, 0]), np.interp(time, arrival, corners[:, 1])

    time = np.arange(int(arrival[-1]), dtype=float)
    # A reading is stamped at the middle of its count, so a detector with no delay has no lag.
    updates = time[:: detector.hold]
    ticks = updates[:, None] + ((np.arange(_SUBSTEPS) + 0.5) / _SUBSTEPS - 0.5) * detector.hold
    exposure = detector.sensitivity * detector.hold
    shown = rng.poisson(exposure * room.rate(*position(ticks - detector.delay)).mean(1)) / exposure
    if detector.time_constant:
        memory = detector.time_constant / (detector.time_constant + detector.hold)
        shown = lfilter([1 - memory], [1, -memory], shown, zi=memory * shown[:1])[0]
    x, y = np.array(position(time)) + rng.normal(0, 0.0015 * room.width, (2, len(time)))
    return Walk(time, x, y, np.repeat(shown, detector.hold)[: len(time)])
