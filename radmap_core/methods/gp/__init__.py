"""Bayesian inversion through the footprint, with a Gaussian-process prior on the log ground."""

from radmap_core.methods.base import Context, Readings
from radmap_core.methods.gp.doubts import warn_of_doubts
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.posterior import Posterior
from radmap_core.methods.gp.summary import summarise
from radmap_core.methods.mosaic import Mosaic
from radmap_core.methods.tiles import Solution, Tile

_CALIBRATION = 0.92  # makes 2σ hold 95% of the cells of a typical simulated survey


def solve(tile: Tile) -> Solution:
    posterior = Posterior(Inversion(tile))
    return summarise(posterior, posterior.ground, _CALIBRATION * posterior.sigma)


def fit(readings: Readings, context: Context) -> Mosaic:
    mosaic = Mosaic(solve, readings, context)
    warn_of_doubts(mosaic)
    return mosaic
