"""What a fit says about the sources, as JSON values."""

from typing import Any

import numpy as np

from radmap_core.methods.source_gp.template import (
    BEAM,
    CORE,
    DIRECTION,
    HALF_ANGLE,
    LEAKAGE,
    STRENGTH,
    Template,
    X,
    Y,
)
from radmap_core.physics.lattice import Array

ADEQUATE, DOUBTFUL, REJECTED, NO_SOURCE = "adequate", "doubtful", "rejected", "no source"


def describe(template: Template, covariance: Array, numbers: list[int], step: float) -> list[dict[str, Any]]:
    """The numbered sources, strongest first. Angles are in degrees, anticlockwise from +x.

    Each σ holds the fit's own, and a part for what no template gets right: 10 cm and half a `step` in
    position, half a degree in angle, and a tenth of the strength.
    """
    sigmas = template.with_vector(np.sqrt(covariance.diagonal().clip(0))).sources
    found, least = [], np.hypot(step / 2, 0.1)
    for source, sigma in ((template.sources[number], sigmas[number]) for number in numbers):
        strength = np.exp(source[STRENGTH])
        figures = {
            "x": source[X],
            "y": source[Y],
            "x_sigma": np.hypot(sigma[X], least),
            "y_sigma": np.hypot(sigma[Y], least),
            "strength": strength,
            "strength_sigma": strength * np.hypot(sigma[STRENGTH], 0.1),
            "core": np.exp(source[CORE]),
        }
        if len(source) == BEAM:
            half_angle = np.degrees(np.exp(source[HALF_ANGLE]))
            figures |= {
                "direction": (np.degrees(source[DIRECTION]) + 180) % 360 - 180,
                "direction_sigma": np.hypot(np.degrees(sigma[DIRECTION]), 0.5),
                "half_angle": half_angle,
                "half_angle_sigma": np.hypot(half_angle * sigma[HALF_ANGLE], 0.5),
                "leakage": np.exp(source[LEAKAGE]),
            }
        rounded = {
            key: round(float(value), 3) if key in ("x", "y") else float(f"{value:.4g}")
            for key, value in figures.items()
        }
        found.append({"kind": "collimated" if len(source) == BEAM else "bare", **rounded})
    return sorted(found, key=lambda source: -source["strength"])
