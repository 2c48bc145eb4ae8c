"""What the shipped network sees: the inversion, what it left unexplained, and how sure it was.

Every layer is a ratio, so scaling the ground changes none of them, and lengths are in cells.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from radmap_core.methods.gp.model import FAR_BANK, NEAR_BANK
from radmap_core.methods.gp.posterior import Posterior
from radmap_core.physics.lattice import Array

COUNT = 12
RELATIVE_SIGMA = 0  # the layer that holds 2 + log(σ / ground)


def features(posterior: Posterior) -> Array:
    inversion = posterior.inversion
    model, state = inversion.model, inversion.state
    c, height = state.unknowns.coefficients, model.height_in_cells
    land = np.log(posterior.ground / (1 - model.water * (1 - model.water_share(c))))
    spread = np.sqrt(posterior.log_variance)
    fine, middling, broad = (land - gaussian_filter(land, cells) for cells in (1.5, 5, 12))
    roughness = inversion.beliefs.prior.power(np.array([1, 3]) / height)
    layers = [
        2 + np.log(posterior.sigma / posterior.ground),
        np.arcsinh(3 * fine / spread),
        np.arcsinh(middling / spread),
        np.arcsinh(2 * broad),
        np.arcsinh(posterior.scores),
        2 + np.log(spread),
        np.log(posterior.strength_sigma / gaussian_filter(posterior.ground, 2)).clip(-4, 6) / 2,
        2 * model.water,
        2 * posterior.compact / posterior.ground,
        np.tensordot(c[[NEAR_BANK, FAR_BANK]], model.banks, 1),
        2 * np.log(height / 3),
        np.log(roughness[0] / roughness[1]) / 3 - 2,
    ]
    return np.array(np.broadcast_arrays(*layers), np.float32).clip(-8, 8)
