"""How sure an inversion is, from draws of its error (Laplace's approximation)."""

import numpy as np
from scipy.ndimage import gaussian_filter

from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.inversion import Inversion
from radmap_core.methods.gp.prior import transfer
from radmap_core.methods.gp.search import score, strength_sigma
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Array

_DRAWS = 16
# One prior serves a whole tile, but ground is rougher in places. Scores have a variance of 1 where the prior
# fits and more beside sharp edges, so the variance is scaled by a + b · score², as set on simulations.
_CALM, _ROUGH = 0.3, 0.9


class Posterior:
    def __init__(self, inversion: Inversion) -> None:
        self.inversion, self.linear = inversion, inversion.linear()
        model, diffuse, c = inversion.model, inversion.state.diffuse, inversion.state.unknowns.coefficients
        errors = self.linear.errors(_DRAWS, inversion.rng)
        logs = model.log_change(errors, inversion.state)
        self.compact = blobs.draw(model.sources(c), model.shape, as_seen=False)
        self.ground = diffuse + self.compact
        others = [
            blobs.draw(model.sources(c + each), model.shape, as_seen=False) for each in errors.coefficients
        ]
        compact_errors = np.array(others) - self.compact
        self.errors = diffuse * logs + compact_errors
        self.strength_sigma = strength_sigma(self.linear, inversion.rng)
        self.scores = score(self.linear, inversion.weights, self.strength_sigma)
        # Few draws give a noisy variance, and the true one changes slowly.
        self.log_variance = gaussian_filter(np.mean(logs**2, axis=0), max(0.6 * model.height_in_cells, 1))
        self.density = self._density()
        self.surveyed = np.clip(2 * self.density - 0.6, 0, 1)
        roughness = _CALM + _ROUGH * gaussian_filter(self.scores**2, max(model.height_in_cells, 1.5))
        local = self.log_variance * np.maximum(roughness, 1 - self.surveyed)
        self.sigma = np.sqrt(diffuse**2 * np.expm1(np.minimum(local, 4)) + np.mean(compact_errors**2, axis=0))

    def _density(self) -> Array:
        """Of the readings around each cell, as a share of the usual one."""
        tile = self.inversion.tile
        where = tile.lattice.index(tile.readings.x, tile.readings.y)
        density = np.zeros(tile.lattice.shape)
        density[where] = 1
        reach = max(self.inversion.model.height_in_cells, tile.context.spacing / tile.lattice.cell / 2)
        density = gaussian_filter(density, reach)
        return density / np.median(density[where])

    def error_spectrum(self) -> ErrorSpectrum:
        return ErrorSpectrum.of(self.errors / self.sigma * self.surveyed, self.inversion.tile.lattice.cell)

    def rate_sigma(self) -> Array:
        """The relative σ of the noise-free rate above each cell, at the usual height."""
        inversion, cell = self.inversion, self.inversion.tile.lattice.cell
        height = inversion.model.height_in_cells * cell
        blur = transfer(inversion.tile.context.kernel, height, cell, inversion.filtered.k)
        rates = inversion.filtered(np.concatenate([self.ground[None], self.errors]), blur)
        relative = rates[1:] / np.maximum(rates[0], 1e-3 * self.ground)
        return np.sqrt(gaussian_filter(np.mean(relative**2, axis=0), 1))
