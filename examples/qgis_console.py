"""For QGIS's Python console: run this file, then call map_and_zones("flight.csv", "2000,5000")."""

from qgis import processing


def map_and_zones(survey: str, thresholds: str) -> dict:
    """Add the map and its zones to the project. `survey` is a log's path or a layer's name."""
    ground = processing.runAndLoadResults(
        "radmap:reconstruct", {"INPUT": survey, "OUTPUT": "TEMPORARY_OUTPUT"}
    )
    print(f"Method: {ground['method']}. Maximum: {ground['maximum']:.0f}.")
    zones = {"INPUT": ground["OUTPUT"], "THRESHOLDS": thresholds, "OUTPUT": "TEMPORARY_OUTPUT"}
    return processing.runAndLoadResults("radmap:zones", zones)
