"""The spelling of each unit, as it travels in files, and the factors between units of one quantity."""

import re
import unicodedata

CPS = "cps"
CPM = "cpm"
COUNTS = "counts"  # in one reading, over a time that is not known
MICROSIEVERT_PER_HOUR = "µSv/h"
MICROGRAY_PER_HOUR = "µGy/h"
MICROROENTGEN_PER_HOUR = "µR/h"
KILOBECQUEREL_PER_M2 = "kBq/m²"
METRE = "m"
FOOT = "ft"
SECOND = "s"
UNKNOWN = ""

_PREFIXES = {"n": 1e-3, "µ": 1.0, "m": 1e3, "": 1e6}
# Each unit's quantity, named by its usual unit, and its size in that unit. Gray and sievert stay apart.
_SIZES: dict[str, tuple[str, float]] = {
    CPS: (CPS, 1.0),
    CPM: (CPS, 1 / 60),
    "kcps": (CPS, 1e3),
    "kcpm": (CPS, 1e3 / 60),
    COUNTS: (COUNTS, 1.0),
    **{
        f"{prefix}{dose}/{period}": (f"µ{dose}/h", size * per_hour)
        for dose in ("Sv", "Gy", "R")
        for prefix, size in _PREFIXES.items()
        for period, per_hour in (("h", 1), ("s", 3600), ("min", 60), ("d", 1 / 24), ("y", 1 / 8766))
    },
    **{f"{prefix}rem/h": (MICROSIEVERT_PER_HOUR, size / 100) for prefix, size in _PREFIXES.items()},
    "Bq/m²": (KILOBECQUEREL_PER_M2, 1e-3),
    KILOBECQUEREL_PER_M2: (KILOBECQUEREL_PER_M2, 1.0),
    "MBq/m²": (KILOBECQUEREL_PER_M2, 1e3),
    "Bq/cm²": (KILOBECQUEREL_PER_M2, 10.0),
    "Ci/km²": (KILOBECQUEREL_PER_M2, 37.0),
    METRE: (METRE, 1.0),
    "km": (METRE, 1e3),
    "cm": (METRE, 1e-2),
    "mm": (METRE, 1e-3),
    FOOT: (METRE, 0.3048),
    "ftUS": (METRE, 1200 / 3937),
    SECOND: (SECOND, 1.0),
    "min": (SECOND, 60.0),
    "ms": (SECOND, 1e-3),
    "µs": (SECOND, 1e-6),
}
_OTHER_SPELLINGS = {
    CPS: "c/s 1/s s-1 counts/s counts/sec countspersecond imp/s",
    CPM: "c/min 1/min counts/min countsperminute",
    COUNTS: "count cts",
    METRE: "metre metres meter meters",
    FOOT: "feet foot",
    "ftUS": "ussurveyfoot ussurveyfeet usft footus",
    SECOND: "sec seconds",
    "ms": "msec",
    "µs": "usec",
}
# Longer spellings of the parts of a unit. A µ saved in a Windows code page arrives as the replacement
# character or as a question mark, and one read in that code page has an Â before it.
_PARTS = {
    r"micro|мк|â?[\u03bc\ufffd]+|^\?(?=sv|gy)": "u",
    "nano|^н": "n",
    "milli|^м": "m",
    "sieverts?|зв": "sv",
    "grays?|гр": "gy",
    "р": "r",
    "ч": "h",
    r"(?<=sv|gy)(?:per|/)(?:a|yr|year)$": "/y",
}


def _key(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
    plain = re.sub(r"[\s_.^·]", "", plain)
    for spelling, short in _PARTS.items():
        plain = re.sub(spelling, short, plain)
    plain = re.sub(r"(sv|gy|rem|(?<=^[num])r)(?:per|p|/)?(?:h|hr|hour)(?:-1)?$", r"\1/h", plain)
    return re.sub(r"bq/?m-?2$", "bq/m2", plain)


_BY_KEY = {_key(unit): unit for unit in _SIZES} | {
    word: unit for unit, words in _OTHER_SPELLINGS.items() for word in words.split()
}


def parse(text: str) -> str:
    """The usual spelling of a unit as people type it, such as "uSv/hr", or UNKNOWN."""
    return _BY_KEY.get(_key(text), UNKNOWN)


def quantity(unit: str) -> str:
    """The usual unit of what `unit` measures: µSv/h for nSv/h, cps for cpm, m for ft."""
    return _SIZES.get(unit, (unit, 1.0))[0]


def factor(source: str, target: str) -> float | None:
    """What turns a value in `source` into one in `target`; None when they measure different things."""
    if source == target:
        return 1.0
    return _SIZES[source][1] / _SIZES[target][1] if quantity(source) == quantity(target) else None


def is_dose_rate(unit: str) -> bool:
    return quantity(unit) in (MICROSIEVERT_PER_HOUR, MICROGRAY_PER_HOUR, MICROROENTGEN_PER_HOUR)


def is_radiation(unit: str) -> bool:
    return quantity(unit) not in (UNKNOWN, METRE, SECOND)
