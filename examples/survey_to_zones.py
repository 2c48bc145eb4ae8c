"""From a survey to zones, with results passed on in memory: python survey_to_zones.py FOLDER"""

import sys
from pathlib import Path

import radmap_core

folder = Path(sys.argv[1])
radmap_core.simulate(size=(300, 240), output=folder)  # stands in for your own survey

ground = radmap_core.reconstruct(folder / "survey.csv", dem=folder / "dem.tif", water=folder / "river.shp")
dose = radmap_core.dose_rate(ground, factor=0.0003)  # the factor belongs to your detector
zones = radmap_core.zones(dose, thresholds=[0.5, 1.5])

dose.save(folder / "dose.tif")
zones.save(folder / "zones.gpkg")
print(zones.frame[["zone", "area_m2"]])
