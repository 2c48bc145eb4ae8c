"""Overlapping patches, each with one neighbourhood that all its cells share.

The readings' box is halved until few readings are left in each part. A patch takes all the readings in and
just around its part, and a thinning sample of those farther out, in every direction. So it sees the
neighbouring flight lines however densely its own line is sampled. Patches fade into each other: no seams.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.methods.geometry import ring_probes
from radmap_core.physics.lattice import Array

_FADE = 0.2  # a patch fades out from 1 − _FADE to 1 + _FADE of its half-width
_NEAR = 1.5  # half-widths within which every reading is taken
_PROBES = ring_probes([1.2, 2.0, 2.6, 4, 8, 20], [8, 14, 10, 8, 6, 4])


@dataclass(frozen=True)
class Patch:
    centre: Array
    half: Array  # half-widths in x and y
    near: Array  # indices of the readings in and just around it
    targets: Array  # indices of the points that it helps to predict


class Patches:
    """The patches of readings at distinct positions. They depend on the readings alone."""

    def __init__(self, xy: Array, neighbours: int) -> None:
        self.xy, self.neighbours = xy, neighbours
        self.tree = cKDTree(xy, balanced_tree=False)
        self.low, self.high = xy.min(0), xy.max(0)

    def holding(self, targets: Array) -> Iterator[Patch]:
        """The patches that reach any target. Those at the edge serve all that lies beyond it."""
        readings, places = self.xy.T.copy(), targets.clip(self.low, self.high).T.copy()
        half = np.full(2, max((self.high - self.low).max() / 2, 1e-3))
        stack = [Patch((self.low + self.high) / 2, half, np.arange(len(self.xy)), np.arange(len(targets)))]
        while stack:
            patch = stack.pop()
            if len(patch.near) <= self.neighbours:
                yield patch
                continue
            axis = int(patch.half[1] > patch.half[0])
            half = patch.half.copy()
            half[axis] /= 2
            near, wanted = readings[axis][patch.near], places[axis][patch.targets]
            for side in (-1, 1):
                centre = patch.centre.copy()
                centre[axis] += side * half[axis]
                inside = patch.targets[np.abs(wanted - centre[axis]) < (1 + _FADE) * half[axis]]
                if len(inside):
                    around = patch.near[np.abs(near - centre[axis]) <= _NEAR * half[axis]]
                    stack.append(Patch(centre, half, around, inside))

    def neighbourhoods(self, patches: list[Patch]) -> list[Array]:
        probes = np.array([patch.centre + _PROBES * patch.half for patch in patches])
        sampled = self.tree.query(probes)[1]
        return [np.union1d(patch.near, far) for patch, far in zip(patches, sampled, strict=True)]

    def weight(self, patch: Patch, targets: Array) -> Array:
        """The say that a patch has at each of its own targets, up to a factor."""
        places = np.minimum(np.maximum(targets.T.copy(), self.low[:, None]), self.high[:, None])
        inward = 1 + _FADE - np.abs(places - patch.centre[:, None]) / patch.half[:, None]
        ramp = np.minimum(np.abs(inward) + 1e-9, 2 * _FADE)
        return ramp[0] * ramp[1]
