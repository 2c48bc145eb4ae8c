"""Ways to hold readings out. A reading's fold follows from its position or line, never its value."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from radmap_core.errors import OptionError
from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array

_FEWEST_TO_FIT = 3


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    train: Array  # rows
    test: Array


def _by_lines(line: Array, folds: int, rng: np.random.Generator | None) -> Array:
    """Every `folds`-th line. A repeat draws one line from each run of `folds`, so gaps stay narrow."""
    rank = np.unique(line, return_inverse=True)[1]
    runs = np.tile(np.arange(folds), (rank.max() // folds + 1, 1))
    return (rng.permuted(runs, axis=1) if rng else runs).ravel()[rank]


def _by_bands(xy: Array, folds: int, rng: np.random.Generator | None) -> Array:
    """Bands of equal count across the survey's longer side. A repeat moves their edges."""
    along = xy[:, np.argmax(np.ptp(xy, axis=0))]
    share = np.searchsorted(np.sort(along), along) / len(along)
    return (share * folds + (rng.random() if rng else 0)).astype(int) % folds


def _by_blocks(xy: Array, folds: int, blocks: int, rng: np.random.Generator | None) -> Array:
    """`blocks` × `blocks` boxes, each dealt to the emptiest fold: largest first, or shuffled."""
    share = (xy - xy.min(0)) / np.maximum(np.ptp(xy, axis=0), 1e-9)
    box = np.minimum((share * blocks).astype(int), blocks - 1) @ [blocks, 1]
    _, index, size = np.unique(box, return_inverse=True, return_counts=True)
    load, fold = np.zeros(folds), np.zeros(len(size), int)
    for block in rng.permutation(len(size)) if rng else np.argsort(-size, kind="stable"):
        fold[block] = load.argmin()
        load[fold[block]] += size[block]
    return fold[index]


def _labels(readings: Readings, split: str, folds: int, blocks: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    if split == "random":
        return rng.permutation(len(readings)) % folds
    shuffle = rng if seed else None
    if split == "bands":
        return _by_bands(readings.xy, folds, shuffle)
    if split == "blocks":
        return _by_blocks(readings.xy, folds, blocks, shuffle)
    if readings.line is None:
        raise OptionError("The survey has no flight lines to hold out: use --split blocks.")
    return _by_lines(readings.line, folds, shuffle)


def make_folds(
    readings: Readings,
    split: str,
    folds: int,
    repeats: int = 1,
    seed: int = 0,
    buffer: float = 0,
    blocks: int = 4,
) -> list[Fold]:
    """Each repeat holds every reading out once. Readings within `buffer` m of a held-out one do not train."""
    made, xy = [], readings.xy
    for repeat in range(repeats):
        label = _labels(readings, split, folds, blocks, seed + repeat)
        for number, held in enumerate(np.unique(label)):
            test, train = np.flatnonzero(label == held), np.flatnonzero(label != held)
            if buffer:
                train = train[cKDTree(xy[test]).query(xy[train], distance_upper_bound=buffer)[0] > buffer]
            if len(train) < _FEWEST_TO_FIT:
                raise OptionError(
                    f"--split {split} leaves {len(train)} of {len(readings)} readings to fit on: "
                    f"use {'a smaller --buffer' if buffer else 'another split'} or a larger survey."
                )
            made.append(Fold(repeat, number, train, test))
    return made
