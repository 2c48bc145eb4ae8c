"""The methods that the physics-guided GP paper measures itself against, for `validate`.

Each is a thin wrapper on SciPy or scikit-learn with the paper's settings, fitted to log10(value + 1) of the
height-corrected readings.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from radmap_core.methods.base import Context, Estimate, Readings
from radmap_core.methods.height_correction import HeightCorrection
from radmap_core.physics.lattice import Array, Lattice

# From standardised positions to log10(value + 1), and its σ where the method has one.
Surface = Callable[[Array], tuple[Array, Array | None]]
_CHUNK = 2000  # points at a time, so that a GP's cross-covariance stays small


def _linear(xy: Array, level: Array, seed: int) -> Surface:
    from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator
    from scipy.spatial import QhullError

    nearest = NearestNDInterpolator(xy, level)
    try:
        inside = LinearNDInterpolator(xy, level)
    except QhullError:  # one straight line has no triangles
        inside = nearest
    return lambda at: (np.where(np.isnan(linear := inside(at)), nearest(at), linear), None)


def _forest(xy: Array, level: Array, seed: int) -> Surface:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(200, random_state=seed).fit(xy, level)
    return lambda at: (forest.predict(at), None)


def _networks(xy: Array, level: Array, seed: int, count: int) -> Surface:
    from sklearn.neural_network import MLPRegressor

    design = {"hidden_layer_sizes": (64, 32, 16), "activation": "tanh", "solver": "lbfgs", "alpha": 0.01}
    networks = [MLPRegressor(**design, random_state=seed * count + n).fit(xy, level) for n in range(count)]
    return lambda at: (np.mean([network.predict(at) for network in networks], axis=0), None)


def _gp(xy: Array, level: Array, seed: int, variant: str) -> Surface:
    from radmap_core.methods import baselines_gp

    return getattr(baselines_gp, variant)(xy, level, seed)


@dataclass
class BaselineFit:
    surface: Surface
    correction: HeightCorrection
    centre: Array
    size: float
    settings: dict[str, Any]

    def _at(self, xy: Array, gain: Array | float = 1.0) -> Estimate:
        chunks = np.array_split((xy - self.centre) / self.size, len(xy) // _CHUNK + 1)
        levels, spreads = zip(*map(self.surface, chunks), strict=True)
        rate = 10 ** np.concatenate(levels).clip(0, 30)
        sigma = None if spreads[0] is None else gain * rate * np.sinh(math.log(10) * np.concatenate(spreads))
        return Estimate(gain * (rate - 1), sigma)

    def map(self, lattice: Lattice, wanted: Array) -> Estimate:
        value = np.full(lattice.shape, np.nan, np.float32)
        value[wanted] = self._at(np.column_stack([axis[wanted] for axis in lattice.centres()])).value
        return Estimate(value)

    def predict(self, points: Readings) -> Estimate:
        return self._at(points.xy, self.correction.gain(points))


@dataclass(frozen=True)
class Baseline:
    learn: Callable[[Array, Array, int], Surface]
    most_readings: int  # beyond which it would take too long, or too much memory

    def __call__(self, readings: Readings, context: Context) -> BaselineFit:
        centre = readings.xy.mean(0)
        size = float(np.sqrt(readings.xy.var(0).mean())) or 1.0
        correction = HeightCorrection.of(readings, context)
        level = np.log10(np.maximum(readings.value / correction.gain(readings), 0) + 1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # scikit-learn's, on bounds and iteration limits
            surface = self.learn((readings.xy - centre) / size, level, context.seed)
        return BaselineFit(surface, correction, centre, size, {})


BASELINES = {
    "linear": Baseline(_linear, 2_000_000),
    "random-forest": Baseline(_forest, 100_000),
    "mlp": Baseline(partial(_networks, count=1), 100_000),
    "mlp-ensemble": Baseline(partial(_networks, count=5), 100_000),
    "plain-gp": Baseline(partial(_gp, variant="plain"), 6000),
    "multi-kernel-gp": Baseline(partial(_gp, variant="multi_kernel"), 6000),
    "poisson-kriging": Baseline(partial(_gp, variant="poisson_kriging"), 6000),
    "poisson-gp": Baseline(partial(_gp, variant="laplace_poisson"), 6000),
}
