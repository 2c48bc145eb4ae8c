"""Tells the user why an inversion widened its σ."""

from radmap_core import feedback
from radmap_core.methods.mosaic import Mosaic

_LARGE_DRIFT = 0.3  # in the log of a reading


def warn_of_doubts(mosaic: Mosaic) -> None:
    if min(part.settings.get("line_agreement", 1) for _, part in mosaic.parts) < 1:
        feedback.warn("Neighbouring lines disagree, so σ is widened: check the positions, times and lag.")
    if max(part.settings.get("largest_drift", 0) for _, part in mosaic.parts) > _LARGE_DRIFT:
        feedback.warn(
            "Some lines read over a third above or below the map, so σ is widened there: check the "
            "detector, or fly across them, since contamination that runs along a line looks the same."
        )
    if level := mosaic.settings.get("possible_background"):
        feedback.warn(
            f"The water reads about {level:.3g} more than open water should. That stays in the map and "
            "widens σ: if it is the detector's background, give --background."
        )
