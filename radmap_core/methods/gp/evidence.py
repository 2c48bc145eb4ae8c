"""Finds the prior and the noise that make the log readings most likely.

The likelihood is summed over compact patches, each across several lines, and a few thin samples of the whole.
"""

import numpy as np
import torch

from radmap_core.methods.gp.observations import Observations
from radmap_core.methods.gp.prior import GroupCovariance, Prior
from radmap_core.physics.kernels import Kernel
from radmap_core.physics.lattice import Array

_PATCH, _MOST_PATCHES, _THIN_SAMPLES = 112, 24, 4
_LEVEL_VARIANCE = 1.0  # leaves the level of each patch free
# Each parameter's usual value, the σ of its logarithm, and its bounds. They decide when readings are few.
_USUAL, _SPREAD, _LOWEST, _HIGHEST = np.array(
    [
        (0.4, 1.0, 0.02, 2.5),
        (12, 1.0, 1.5, 150),
        (1.3, 0.7, 0.4, 8),
        (0.2, 1.0, 0.01, 2.5),
        (40, 0.7, 8, 150),
        (1, 0.15, 0.3, 30),
        (0.003, 1.2, 0.002, 2),
        (0.002, 1.5, 3e-4, 0.5),
        (0.002, 1.5, 3e-4, 0.5),
        (0.003, 1.5, 3e-4, 0.03),  # more would erase contamination that runs along the lines
    ]
).T
_COUNTING = 5  # those before it shape the field


def _patches(xy: Array, rng: np.random.Generator) -> Array:
    def halves(members: Array, count: int) -> list[Array]:
        if count == 1:
            return [members]
        ordered = members[np.argsort(xy[members, np.ptp(xy[members], axis=0).argmax()], kind="stable")]
        cut = len(members) * (count // 2) // count
        return halves(ordered[:cut], count // 2) + halves(ordered[cut:], count - count // 2)

    patches = halves(np.arange(len(xy)), -(-len(xy) // _PATCH))
    if len(patches) > 1:
        chosen = np.unique(np.linspace(0, len(patches) - 1, _MOST_PATCHES).round().astype(int))
        patches = [patches[number] for number in chosen] + [
            rng.permutation(len(xy)) for _ in range(_THIN_SAMPLES)
        ]
    size = min(map(len, patches))
    return np.array([patch[:size] for patch in patches])


class Evidence:
    def __init__(
        self, observations: Observations, kernel: Kernel, cell: float, rng: np.random.Generator
    ) -> None:
        self.covariance = GroupCovariance(observations, _patches(observations.xy, rng), kernel, cell)
        self.spread, self.lowest = _SPREAD.copy(), _LOWEST.copy()
        if not observations.counted:
            self.spread[_COUNTING], self.lowest[_COUNTING] = 2, 0.05

    def best(self, logs: Array, counting: Array, start: Prior | None = None) -> Prior:
        """From log readings and their counting variance, by Newton's method on the average information."""
        data = (logs - logs.mean())[self.covariance.groups]
        prior = start or Prior(*_USUAL[: _COUNTING + 1], *[0.01] * 4)
        cost, factor = self._cost(prior, data, counting)
        for _ in range(20):
            step = self._step(prior, factor, data, counting)
            for share in (1, 0.4, 0.1):
                trial = Prior.from_logs(
                    np.clip(prior.logs + share * step, np.log(self.lowest), np.log(_HIGHEST))
                )
                trial_cost, trial_factor = self._cost(trial, data, counting)
                if trial_cost < cost:
                    break
            else:
                break
            gain, cost, prior, factor = cost - trial_cost, trial_cost, trial, trial_factor
            if gain < 0.3:
                break
        return prior

    def _cost(self, prior: Prior, data: Array, counting: Array) -> tuple[float, torch.Tensor]:
        factor = torch.linalg.cholesky(torch.from_numpy(self.covariance(prior, counting) + _LEVEL_VARIANCE))
        white = torch.linalg.solve_triangular(factor, torch.from_numpy(data[..., None]), upper=False)
        unusual = (prior.logs - np.log(_USUAL)) / self.spread
        return float(
            white.square().sum() / 2 + factor.diagonal(0, 1, 2).log().sum()
        ) + unusual @ unusual / 2, factor

    def _step(self, prior: Prior, factor: torch.Tensor, data: Array, counting: Array) -> Array:
        covariance, inverse = self.covariance, torch.cholesky_inverse(factor).numpy()
        weights = np.einsum("gij,gj->gi", inverse, data)
        table, nudge = covariance.table(prior), 1e-4
        nudged = (
            covariance.table(Prior.from_logs(prior.logs + nudge * unit))
            for unit in np.eye(len(_USUAL))[:_COUNTING]
        )
        full = [covariance.looked_up((each - table) / nudge) for each in nudged]
        full += [2 * sigma**2 * each for sigma, each in zip(prior.drifts, covariance.drifts, strict=True)]
        factor_squared, white = prior.counting_factor**2, prior.white**2
        diagonal = [2 * factor_squared * counting[covariance.groups], np.full(data.shape, 2 * white)]
        traces = [np.einsum("gij,gij->", inverse, each) for each in full]
        pushes = [np.einsum("gij,gj->gi", each, weights) for each in full]
        traces[_COUNTING:_COUNTING] = [np.einsum("gii,gi->", inverse, each) for each in diagonal]
        pushes[_COUNTING:_COUNTING] = [each * weights for each in diagonal]
        pushed = np.stack(pushes, -1)
        gradient = (np.array(traces) - np.einsum("gi,gip->p", weights, pushed)) / 2
        gradient += (prior.logs - np.log(_USUAL)) / self.spread**2
        information = np.einsum("gip,giq->pq", pushed, inverse @ pushed) / 2 + np.diag(self.spread**-2)
        held = np.where(
            gradient > 0, prior.logs < np.log(1.01 * self.lowest), prior.logs > np.log(0.99 * _HIGHEST)
        )
        information += np.diag(1e9 * held)
        # Damping shortens only the steps that overshoot, and leaves well-known directions their full ones.
        for _ in range(30):
            step = -np.linalg.solve(information, gradient)
            if np.abs(step).max() <= 1:
                break
            information += np.diag((np.abs(step) > 1) * np.abs(step) / np.diag(np.linalg.inv(information)))
        return step
