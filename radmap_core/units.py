"""The spelling of each unit, as it travels in files."""

CPS = "cps"
MICROSIEVERT_PER_HOUR = "µSv/h"
MICROGRAY_PER_HOUR = "µGy/h"
KILOBECQUEREL_PER_M2 = "kBq/m²"
UNKNOWN = ""
