"""What a column's name says: its meaning and its unit."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from radmap_core import units

_GNSS = r"(?:gps|gnss|rtk|osd|pos|position|wgs84)?"
_DATUM = r"(?:deg|degrees|dd|decimal|wgs84|gda94|gda2020|etrs89|nad83|n|e)*"
_ALT = r"(?:alt|altitude|height|hgt|elevation|elev)"
# For each role, the names that say it, best first: in lower case, without units, spaces or punctuation.
_ROLES = {
    "longitude": [rf"{_GNSS}(?:longitude|long|lon|lng){_DATUM}", "経度"],
    "latitude": [rf"{_GNSS}(?:latitude|lat){_DATUM}", "緯度"],
    "x": [
        r"x|px|posx|posex|positionx|xcoord|xcoordinate",
        r"(?:utm|mga)?(?:easting|east)(?:[a-z]{3}\d*)?|(?:utm|mga)[xe]|xutm",
    ],
    "y": [
        r"y|py|posy|posey|positiony|ycoord|ycoordinate",
        r"(?:utm|mga)?(?:northing|north)(?:[a-z]{3}\d*)?|(?:utm|mga)[yn]|yutm",
    ],
    "time": [
        r"(?:utc|gps)?(?:datetime|timestamp|dateandtime)(?:utc)?|timeutc|utctime|utc|capturedtime|capturedat|日時",
        r"(?:start)?time|(?:unix|epoch)(?:time|timestamp)?|stamp|時刻",
        r"gpstime|localtime|ftime|elapsed(?:time)?|t",
    ],
    "date": [r"(?:utc|gps)?date(?:utc)?|日付"],
    "height": [
        rf"{_ALT}?(?:agl|aboveground(?:level)?){_ALT}?|hagl|hag|(?:ground|terrain)?clearance",
        rf"(?:radar|rad|laser|lidar|r|l){_ALT}|(?:radar|laser)altimeter",
        r"(?:flight|flying|detector)?height",
    ],
    "altitude": [
        rf"{_GNSS}(?:altitude|alt)|{_GNSS}{_ALT}?(?:a?msl|asl|abovesealevel){_ALT}?|mslz|(?:gps|gnss|g){_ALT}",
        rf"{_ALT}?(?:hae|ellipsoid(?:al)?){_ALT}?|(?:rel|relative){_ALT}|{_ALT}(?:rel|relative|abovetakeoff)",
        r"ele|z",
    ],
    "north_south": [r"ns?|lat(?:itude)?(?:ns|hem(?:isphere)?|dir(?:ection)?|ref)"],  # N/S reads as N in s
    "east_west": [r"ew|lon(?:g|gitude)?(?:ew|hem(?:isphere)?|dir(?:ection)?|ref)"],
    "line": [r"(?:flight|survey)?line(?:no|number|id)?"],
    "flight": [r"(?:flight|flt|sortie)(?:no|number|id)?"],
    "live_time": [r"live(?:time)?|tlive|ltime"],
    "real_time": [r"(?:real|acquisition|acq|integration|count|counting|dwell)(?:time|duration)|duration"],
    "fix": [r"(?:gps|gnss)?fix(?:quality|status|type|valid)?|gpsvalid(?:ity)?|gpsquality"],
    "detectors": [r"(?:num|n|numberof)(?:det|detectors|crystals)"],
}
_PATTERNS = {role: [re.compile(name) for name in names] for role, names in _ROLES.items()}
_READING = re.compile(
    r".*(?:doserate|countrate|exposurerate|線量率).*|(?:cps|cpm|dos[elg]).*|.*(?:cps|cpm)"
    r"|(?:gross|total|gamma|net|raw)*counts?|gc|gcnorm|tc|adr|ader|dhsr|kerma(?:rate)?|gamma"
    r"|(?:cs13[47]|13[47]cs)"
)
_COUNTS = re.compile(r"(?:gross|total|gamma|raw)*counts?|gc")
_NOT_A_READING = re.compile(
    r"err|sigma|uncert|std|varian|background|bkg|neutron|cosmic|accum|cumul|thresh|unit"
)
_WINDOW = re.compile(
    r"(?:cps|cpm|counts?)?(?:(?:p|w|win|window|roi)\d+|k|k40|u|th|ur|pot|ura|tho|\d+kev)(?:cps|cpm|counts?)?"
)
_REDUCED = re.compile(r"dhsr|dosg.*|.*(?<!\d)(?:at)?1m|.*atground")


@dataclass(frozen=True)
class Name:
    key: str
    unit: str
    remark: str  # all that stood in brackets

    def rank(self, role: str) -> int | None:
        """0 for the clearest names of a role, and None for names that do not say it."""
        if role in ("time", "date") and self.unit and units.quantity(self.unit) != units.SECOND:
            return None
        key = self.key
        if role in ("height", "altitude") and re.fullmatch(_ALT, key):
            if stated := re.search("agl|aboveground|msl|asl|abovesealevel|hae|ellipsoid", self.remark):
                key += stated[0]
            elif re.search("gps|gnss|wgs84|rel|takeoff", self.remark):
                key = "altitude"
        return next((rank for rank, name in enumerate(_PATTERNS[role]) if name.fullmatch(key)), None)

    @property
    def is_reading(self) -> bool:
        named = _READING.fullmatch(self.key) or units.is_radiation(self.unit)
        return bool(named) and not _NOT_A_READING.search(
            self.key.replace("doserate", "").replace("aderr", "")
        )

    @property
    def is_vague_height(self) -> bool:
        """GNSS loggers call the altitude "height" too."""
        return self.key == "height" and not re.search("agl|ground", self.remark)

    @property
    def is_window(self) -> bool:
        return bool(_WINDOW.fullmatch(self.key))

    @property
    def is_reduced(self) -> bool:
        return bool(_REDUCED.fullmatch(self.key) or _REDUCED.fullmatch(self.remark))

    @property
    def datum(self) -> str:
        text = self.key + self.remark
        return (
            "ellipsoid"
            if re.search("hae|ellips|wgs84", text)
            else "take-off" * bool(re.search("rel|takeoff", text))
        )


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).lower())


@lru_cache(maxsize=20_000)
def read_name(name: str) -> Name:
    """The key and unit of "Dose rate (uSv/h)", "dose_rate_usv_h", "Alt [ft]", "LiveuSec" and the like."""
    text = unicodedata.normalize("NFKC", name[:200])
    remarks = re.findall(r"[(\[]([^()\[\]]*)", text)
    stated = (units.parse(part) for remark in remarks for part in (remark, *re.split(r"[\s,]+", remark)))
    unit = next(filter(None, stated), "")
    stem = re.split(r"[(\[]", text)[0].strip() or text
    for gap in re.finditer(r"[\s_,/]+|(?<=[a-z])(?=[um]Sec$|Ft$|Feet$)|^", stem):
        ending = units.parse(stem[gap.end() :])
        a_height = ending == units.METRE and stem[: gap.start()][-1:].isdigit()  # as in "dose rate at 1 m"
        if gap.start() and ending and ending != units.COUNTS and not a_height:
            stem, unit = stem[: gap.start()], unit or ending
            break
        if units.is_radiation(ending) and ending != units.COUNTS:  # satellites are counted too
            unit = unit or ending
            break
    key = squeezed(stem)
    if not unit:
        rate = re.search("(?:^k|(?<=rate)k)?cp[sm]", key)
        unit = rate[0] if rate else units.COUNTS if _COUNTS.fullmatch(key) else units.CPS * (key == "gcnorm")
    return Name(key, unit, squeezed("".join(remarks)))


def roles_in(names: Iterable[str]) -> int:
    """How many different things these cells would name, if they were a header."""
    read = [read_name(name) for name in names if name]
    found = sum(any(name.rank(role) is not None for name in read) for role in _ROLES)
    return found + any(name.is_reading for name in read)
