"""Named sets of thresholds."""

from dataclasses import dataclass

from radmap_core.units import KILOBECQUEREL_PER_M2, MICROSIEVERT_PER_HOUR


@dataclass(frozen=True)
class Preset:
    unit: str
    levels: dict[float, str]  # each with its meaning


PRESETS = {
    "japan": Preset(
        MICROSIEVERT_PER_HOUR,
        {0.23: "Japan's level for 1 mSv a year", 3.8: "Japan's level for 20 mSv a year"},
    ),
    "oil": Preset(
        MICROSIEVERT_PER_HOUR,
        {20: "Japan's operational intervention level 2", 500: "Japan's operational intervention level 1"},
    ),
    "chernobyl": Preset(
        KILOBECQUEREL_PER_M2,
        {level: f"Chernobyl zone of {level // 37} Ci/km²" for level in (37, 185, 555, 1480)},
    ),
}
