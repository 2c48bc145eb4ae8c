"""How well predictions agree with observations. A metric that the data cannot define is NaN."""

import math
from typing import Any

import numpy as np

from radmap_core.physics.lattice import Array


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole > 0 else math.nan


def _covariance(a: Array, b: Array) -> float:
    # The mean of equal values can be off by rounding, which must not pass for a spread.
    return float(np.mean((a - a.mean()) * (b - b.mean()))) if np.ptp(a) and np.ptp(b) else 0.0


def pearson(a: Array, b: Array) -> float:
    return _ratio(_covariance(a, b), a.std() * b.std()) if np.ptp(a) and np.ptp(b) else math.nan


def _ranks(values: Array) -> Array:
    _, index, count = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(count) - (count - 1) / 2)[index]


def spearman(a: Array, b: Array) -> float:
    return pearson(_ranks(a), _ranks(b))


def concordance(a: Array, b: Array) -> float:
    """Lin's CCC: 2·cov / (var a + var b + (mean a − mean b)²). Unlike r, it falls with a gain or offset."""
    return _ratio(2 * _covariance(a, b), a.var() + b.var() + (a.mean() - b.mean()) ** 2)


def top_overlap(a: Array, b: Array) -> float:
    """The share of the highest tenth of `a` that is also in the highest tenth of `b`."""
    top_a, top_b = a >= np.quantile(a, 0.9), b >= np.quantile(b, 0.9)
    # Ties swell a tenth: dividing by the larger keeps a constant from scoring 1.
    return _ratio(np.sum(top_a & top_b), max(top_a.sum(), top_b.sum()))


def log_scale(values: Array) -> Array:
    """log10(value + 1), for fields that span decades."""
    return np.log10(np.maximum(values, 0) + 1)


def errors(observed: Array, predicted: Array) -> dict[str, float]:
    error = predicted - observed
    square = float(np.mean(error**2))
    return {
        "rmse": math.sqrt(square),
        "mae": float(np.mean(np.abs(error))),
        "bias": float(error.mean()),
        "r2": 1 - _ratio(square, _covariance(observed, observed)),
    }


def scores(
    observed: Array, predicted: Array, sigma: Array | None, threshold: float, log: bool = False
) -> dict[str, float]:
    """Every metric. With `log`, the errors, r and CCC are of log10(value + 1); the rest keep the unit."""
    a, b = (log_scale(observed), log_scale(predicted)) if log else (observed, predicted)
    hot, found = observed >= threshold, predicted >= threshold
    positive = observed > 0
    deviation = predicted[positive] / observed[positive] - 1
    quartiles = np.quantile(deviation, [0.25, 0.5, 0.75]) if positive.any() else np.full(3, np.nan)
    miss = np.abs(predicted - observed)
    return errors(a, b) | {
        "r": pearson(a, b),
        "ccc": concordance(a, b),
        "spearman": spearman(observed, predicted),
        "recovery": _ratio(np.sum(hot & found), hot.sum()),
        "boundary_f1": _ratio(2 * np.sum(hot & found), hot.sum() + found.sum()),
        "ceiling": float(np.quantile(predicted[observed >= np.quantile(observed, 0.9)], 0.95)),
        "top_decile_overlap": top_overlap(observed, predicted),
        **dict(zip(("deviation_q1", "deviation_median", "deviation_q3"), quartiles.tolist(), strict=True)),
        "within_1_sigma": math.nan if sigma is None else float(np.mean(miss <= sigma)),
        "within_2_sigma": math.nan if sigma is None else float(np.mean(miss <= 2 * sigma)),
        "sigma_spearman": math.nan if sigma is None else spearman(sigma, miss),
    }


def paired_p(differences: Array, folds: int) -> float:
    """Two-sided p that two methods do equally well, from the difference of their errors in each fold.

    Folds share training readings, so the variance of the mean is s²·(1/n + 1/(folds − 1)), not s²/n.
    Without that term, enough repeats would make any difference look certain.
    """
    from scipy.special import stdtr

    count = len(differences)
    if count < 2:
        return math.nan
    spread = differences.std(ddof=1) * math.sqrt(1 / count + 1 / (folds - 1))
    if spread == 0:
        return float(differences[0] == 0)
    return float(2 * stdtr(count - 1, -abs(differences.mean()) / spread))


def robust_spread(values: Array) -> float:
    """The standard deviation that the median absolute deviation implies."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def spread_by_level(residual: Array, level: Array) -> Array:
    """The σ of each residual, from the residuals at a like level. NaN ones are left out."""
    known = np.isfinite(residual)
    groups = np.array_split(np.argsort(level[known]), np.clip(known.sum() // 300, 1, 4))
    levels = np.array([np.median(level[known][rows]) for rows in groups])
    spreads = np.array([robust_spread(residual[known][rows]) for rows in groups])
    beyond = np.maximum(level / levels[-1], 1) if levels[-1] > 0 else 1  # errors grow with the value
    return np.interp(level, levels, spreads) * beyond


def robust_line(a: Array, b: Array) -> tuple[float, float]:
    """Gain and offset of b ≈ gain·a + offset, unmoved by a changed minority or by noise in either.

    The gain is the median slope between pairs of points. Without a shared pattern a slope means nothing, so
    the gain is then the ratio of the levels.
    """
    one, other = np.random.default_rng(0).integers(len(a), size=(2, 20_000))
    run, rise = a[one] - a[other], b[one] - b[other]
    sloped = (run != 0) & (rise != 0)
    if not sloped.any() or np.mean(run[sloped] * rise[sloped] > 0) < 2 / 3:
        low, high = (np.median(values) or values.mean() for values in (a, b))
        return float(high / low) if low else 1.0, 0.0
    gain = float(np.median(np.abs(rise[sloped] / run[sloped])))
    return gain, float(np.median(b - gain * a))
