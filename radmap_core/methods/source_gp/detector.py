"""Where the detector was while it counted each reading."""

from dataclasses import dataclass

import numpy as np

from radmap_core.methods.base import Readings
from radmap_core.methods.lag import DEPTHS, SHARES, Response
from radmap_core.methods.source_gp.template import Template
from radmap_core.methods.track import Hold, Track
from radmap_core.physics.lattice import Array

# A template's `common`: the lag in seconds, the logs of the background, window and time constant, and the
# metres by which the detector sits to the left of the logged position. (Sitting behind it is a lag.)
BACKGROUND, LAG, WINDOW, TIME_CONSTANT, LEFT = range(5)


def response_of(common: Array) -> Response:
    return Response(float(common[LAG]), float(np.exp(common[WINDOW])), float(np.exp(common[TIME_CONSTANT])))


class Exposure:
    """Points to be read by a detector that follows `track`. Without a track, each is read where it stands."""

    def __init__(self, points: Readings, track: Track | None = None, hold: Hold | None = None) -> None:
        self.place = points.x + 1j * points.y
        self.track = track if points.time is not None else None
        self.shares = SHARES if self.track else np.ones(1)
        if self.track and points.time is not None:
            self.follows = self.track.follows(points)
            self.time = np.where(self.follows, points.time, self.track.time[0])
            self.origin = self.track.at(self.time)
            self.age = hold.age(self.time) if hold else 0.0

    def _motion(self, common: Array) -> tuple[Array, Array, Array]:
        """The detector's place, velocity and heading, a row for each share of the reading."""
        assert self.track
        then = self.track.earlier(self.time, response_of(common).delays[:, None] + self.age)
        place, velocity, heading = self.track.motion(then, common[LEFT])
        moved = place - self.origin
        return self.place + moved * self.follows, velocity * self.follows, heading * self.follows

    def places(self, common: Array) -> Array:
        return self._motion(common)[0] if self.track else self.place[None]

    def centres(self, common: Array) -> Array:
        return self.shares @ self.places(common)

    def expected(self, template: Template) -> Array:
        return self.shares @ template.rate(self.places(template.common))

    def slopes(self, template: Template) -> tuple[Array, Array]:
        """The expected readings, and their derivative by each entry of the template's vector."""
        if not self.track:
            return template.slopes(self.place)[:2]
        place, velocity, heading = self._motion(template.common)
        rate, slopes, gradient = template.slopes(place)
        slopes[LAG] = -(gradient * velocity.conj()).real
        spreads = np.exp(template.common[WINDOW:LEFT, None]) * DEPTHS
        slopes[WINDOW:LEFT] = spreads[:, :, None] * slopes[LAG]
        slopes[LEFT] = (gradient * heading.conj()).imag
        return self.shares @ rate, self.shares @ slopes


@dataclass(frozen=True)
class Detector:
    track: Track | None = None
    hold: Hold | None = None

    @property
    def period(self) -> float:
        """Seconds between new readings."""
        return self.hold.period if self.hold else self.track.interval if self.track else 1.0

    @property
    def mean_age(self) -> float:
        """Seconds by which a held display makes the average row older than its reading."""
        return (self.period - self.track.interval) / 2 if self.track else 0.0

    def exposure(self, points: Readings) -> Exposure:
        return Exposure(points, self.track, self.hold)
