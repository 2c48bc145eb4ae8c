"""Whether neighbouring lines confirm each other. The likelihood hardly asks: its evidence lies along them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import spsolve

from radmap_core.methods.gp.inversion import Inversion

_LEAST_DRIFT = 0.02  # lines that disagree show as drift first
_FEWEST_LINES = 8


def line_agreement(inversion: Inversion) -> float:
    """The share of what the other lines predict for a line that shows in it: 1 unless clearly refuted."""
    line, beliefs = inversion.observations.line, inversion.beliefs
    if (
        np.linalg.norm(beliefs.prior.drifts) < _LEAST_DRIFT
        or not _FEWEST_LINES <= line.max() + 1 < len(line) / 5
    ):
        return 1.0
    seen = inversion.log_readings - inversion.log_readings.mean()
    precision = (beliefs.whiten.T @ beliefs.whiten).tocoo()
    own = line[precision.row] == line[precision.col]
    within = coo_array((precision.data[own], (precision.row[own], precision.col[own])), shape=precision.shape)
    predicted = seen - spsolve(within.tocsc(), precision @ seen)
    shown, expected = np.bincount(line, predicted * seen), np.bincount(line, predicted**2) + 1e-30
    slope = shown.sum() / expected.sum()
    # Each pair of neighbours counts in both its lines.
    error = np.sqrt(2) * np.linalg.norm(shown - slope * expected) / expected.sum()
    # The prior was chosen on these very lines, which flatters the slope.
    return max(float(slope - error), 0.0) if slope < min(0.5, 1 - 1.5 * error) else 1.0
