"""The model made linear about one state, and solved among the readings by conjugate gradients."""

import numpy as np
import torch
from scipy.sparse import csr_array

from radmap_core.methods.gp.model import Model, State, Unknowns
from radmap_core.methods.gp.observations import Observations
from radmap_core.methods.gp.prior import Prior
from radmap_core.physics.fields import fast_length, wavenumbers
from radmap_core.physics.lattice import Array

_MOST_ITERATIONS = 150


class FieldFilter:
    """Multiplies by a spectrum on a lattice padded against wrapping round."""

    def __init__(self, shape: tuple[int, int], device: torch.device) -> None:
        self.shape, self.device = shape, device
        self.padded = tuple(fast_length(side + 12) for side in shape)
        self.k = wavenumbers(self.padded, 1)

    def __call__(self, fields: Array, spectrum: Array) -> Array:
        waves = torch.fft.rfft2(torch.as_tensor(fields, dtype=torch.float32, device=self.device), self.padded)
        torch.view_as_real(waves).mul_(
            torch.as_tensor(spectrum, dtype=torch.float32, device=self.device)[..., None]
        )
        return torch.fft.irfft2(waves, self.padded)[..., : self.shape[0], : self.shape[1]].cpu().numpy()


class Beliefs:
    """A prior, made ready to multiply with."""

    def __init__(
        self, prior: Prior, observations: Observations, filtered: FieldFilter, whiten: csr_array
    ) -> None:
        self.prior, self.filtered, self.whiten = prior, filtered, whiten
        self.spectrum = prior.power(filtered.k).astype(np.float32)
        self.drift = observations.drift_factor(prior.drifts)


class Linear:
    """Relative changes of the readings are J·u + noise. Batches of readings are [batch, readings]."""

    def __init__(self, model: Model, beliefs: Beliefs, state: State, noise: Array) -> None:
        self.model, self.beliefs, self.state, self.noise = model, beliefs, state, noise
        self.relative = state.gain / state.rate
        self.slopes = model.coefficient_slopes(state)
        self._white_slopes = beliefs.whiten @ self.slopes
        information = self._white_slopes.T @ self._white_slopes + np.eye(self.slopes.shape[1])
        self.coefficient_covariance = np.linalg.inv(information)  # as the whitener sees it

    def change(self, u: Unknowns) -> Array:
        """J·u."""
        return (
            self.model.forward(self.state.diffuse * u.field) * self.relative
            + u.drift
            + u.coefficients @ self.slopes.T
        )

    def pull(self, weights: Array) -> Unknowns:
        """Jᵀ·weights."""
        return Unknowns(
            self.state.diffuse * self.model.adjoint(weights * self.relative), weights, weights @ self.slopes
        )

    def spread(self, pull: Unknowns) -> Unknowns:
        """The prior covariance times `pull`."""
        drift = self.beliefs.drift
        field = self.beliefs.filtered(pull.field, self.beliefs.spectrum)
        return Unknowns(field, (drift @ (drift.T @ pull.drift.T)).T, pull.coefficients)

    def roughly_solved(self, data: Array) -> Array:
        """`solve` with the whitener's covariance in place of the exact one."""
        whiten, slopes = self.beliefs.whiten, self._white_slopes
        white = whiten @ data.T
        return (whiten.T @ (white - slopes @ (self.coefficient_covariance @ (slopes.T @ white)))).T

    def solve(self, data: Array, tolerance: float, start: Array | None = None) -> Array:
        """Weights w with (J·C·Jᵀ + noise)·w = data, to within `tolerance` times the noise's σ."""

        def covariance(weights: Array) -> Array:
            return self.change(self.spread(self.pull(weights))) + self.noise * weights

        def dot(a: Array, b: Array) -> Array:
            return (a * b).sum(-1, keepdims=True) + 1e-200

        weights, left = (np.zeros_like(data), data) if start is None else (start, data - covariance(start))
        direction, last = np.zeros_like(data), np.ones(1)
        for _ in range(_MOST_ITERATIONS):
            if np.mean(left**2 / self.noise) < tolerance**2:
                break
            rough = self.roughly_solved(left)
            size = dot(left, rough)
            direction, last = rough + size / last * direction, size
            pushed = covariance(direction)
            step = size / dot(direction, pushed)
            weights, left = weights + step * direction, left - step * pushed
        return weights

    def errors(self, count: int, rng: np.random.Generator) -> Unknowns:
        """Draws of the estimate's error: a truth from the prior, less what its own readings would recover."""
        beliefs = self.beliefs
        white = rng.standard_normal((count, *beliefs.filtered.padded), dtype=np.float32)
        truth = Unknowns(
            beliefs.filtered(white, np.sqrt(beliefs.spectrum)),
            (beliefs.drift @ rng.standard_normal((beliefs.drift.shape[1], count))).T,
            rng.standard_normal((count, self.slopes.shape[1])),
        )
        data = self.change(truth) + np.sqrt(self.noise) * rng.standard_normal((count, len(self.noise)))
        found = self.spread(self.pull(self.solve(data, 0.3)))
        return Unknowns(*(true - estimate for true, estimate in zip(truth, found, strict=True)))
