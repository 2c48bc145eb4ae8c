"""Small logs, rasters and layers for the tests of reading."""

import zipfile
from contextlib import contextmanager

import geopandas
import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from pyproj import Transformer

from radmap_core import feedback

UTM = "EPSG:32654"
WEST, SOUTH = 500_000.0, 4_150_000.0
START = 1_714_543_200  # 2024-05-01T06:00:00Z


def slope(x, y):
    """The elevation of the tests' ground."""
    return 200 + 0.05 * (x - WEST) + 0.02 * (y - SOUTH)


def flight(lines=6, points=25, spacing=40.0, step=8.0):
    """Lines flown to and fro 30 m above `slope`, one reading a second, in UTM."""
    line, along = np.divmod(np.arange(lines * points), points)
    x, y = WEST + spacing * line, SOUTH + step * np.where(line % 2, points - 1 - along, along)
    cps = np.random.default_rng(0).poisson(2000 + 2 * (y - SOUTH))
    table = {"time": START + np.arange(len(x)), "x": x, "y": y, "altitude": slope(x, y) + 30, "cps": cps}
    return pd.DataFrame(table)


def to_degrees(x, y):
    return Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform(x, y)


def in_degrees(table):
    longitude, latitude = to_degrees(table.x, table.y)
    moved = table.assign(x=longitude.round(8), y=latitude.round(8))
    return moved.rename(columns={"x": "longitude", "y": "latitude"})


def iso(seconds):
    return pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def write_raster(path, surface=slope, crs=UTM, pixel=10.0, size=160, unit=None, **profile):
    """`surface`, a function of UTM coordinates, on a square about the flight in any CRS."""
    west, north = Transformer.from_crs(UTM, crs or UTM, always_xy=True).transform(WEST + 100, SOUTH + 100)
    transform = Affine(pixel, 0, west - pixel * size / 2, 0, -pixel, north + pixel * size / 2)
    column, row = np.meshgrid(np.arange(size) + 0.5, np.arange(size) + 0.5)
    x, y = transform.c + pixel * column, transform.f - pixel * row
    values = surface(*Transformer.from_crs(crs or UTM, UTM, always_xy=True).transform(x, y))
    with rasterio.open(path, "w", "GTiff", size, size, 1, crs, transform, "float32", **profile) as tif:
        tif.write(values.astype("float32"), 1)
        if unit:
            tif.units = (unit,)
    return path


def shapes(*geometries, crs=UTM, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=crs)


def written(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def zipped(path, name, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return path


@contextmanager
def messages():
    heard, listener = [], feedback.Quiet()
    listener.note = listener.warn = heard.append
    with feedback.listening(listener):
        yield heard


BGEIGIE = """# NEW LOG
# deadtime=off
$BNRDD,0012,2024-05-01T06:00:00Z,30,3,30,V,0000.0000,N,00000.0000,E,0.0,V,0,0*00
$BNRDD,0012,2024-05-01T06:00:05Z,36,5,35,A,4130.0000,N,-07315.0000,W,120.0,A,8,100*00
$BNRDD,0012,2000-00-00T06:00:10Z,38,2,37,A,4130.0060,N,07315.0000,W,120.5,A,8,100*00
$BNRDD,0012,2024-05-01T06:00:15Z,40,0,37,A,4130.0120,N,07315.0000,W,121.0,A,8,100*00
$BNRDD,0012,2024-05-01T06:00:20Z,41,4,41,A,4130.01"""

RADIACODE_TEXT = """Track: walk\tRC-102\t \tEC
Timestamp\tTime\tLatitude\tLongitude\tAccuracy\tDoseRate\tCountRate\tComment
133590168000000000\t2024-05-01 09:00:00\t55.5\t37.5\t4\t11.2\t5.1\t
133590168020000000\t2024-05-01 09:00:02\t55.50002\t37.5\t4\t12.0\t5.4\tby the gate
"""

RADIACODE_JSON = """{"markers": [
{"lat": 55.5, "lon": 37.5, "date": 1714543200, "doseRate": 0.11, "countRate": 5.1},
{"lat": 55.50002, "lon": 37.5, "date": 1714543202, "doseRate": 0.12, "countRate": 5.4}]}"""

ERS_1 = """/* header
V 1.0
HSITE "a test"
IPC "WGS84"
IPU "deg"
AA_LD 2000 "Bq/m2 in one window"
N "one" CD "2024-05-1Z" CT "06-00-00Z" PE 14.5 PN 50.1 PH 90  AA_Cs-137 1.2e+03 DHSR 2.5e-05
N "two" CD "2024-05-1Z" CT "06-00-01Z" PE 14.5003 PN 50.1 PH 92  AA_Cs-137 1.4e+03 DHSR 5.0e-05
"""

ERS_2 = """/* header
V 2.0
HSITE a test
IPC WGS84
CD 2024-05-01
PA one;CT 06:00:00;PE 14.5;PN 50.1;PH 90; DHSR 0.09;TL 500;#SC 10;#S 1 2 3 4
PA two;CT 06:00:01;PE 14.5003;PN 50.1;PH 92
DHSR 0.18;TL 500;#SC 26;#S 5 6 7 8
"""

KML = """<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document>
<Placemark><name>0.25 uSv/h</name><description>CPM Value = 84
2024/05/01 06:00:00</description><Point><coordinates>140.9,37.6</coordinates></Point></Placemark>
<Placemark><name>route</name><LineString><coordinates>140,37 141,38</coordinates></LineString></Placemark>
<Placemark><name>0.5 uSv/h</name><description>CPM Value = 167
2024/05/01 06:00:05</description><Point><coordinates>140.9001,37.6,0</coordinates></Point></Placemark>
</Document></kml>"""

GEOSOFT = """/ A test block
/   LONG    LAT   RALT  TC_cps
/ ====== ====== ====== =======
//Flight 3
Line 1010
 145.700 -36.40  80.0  1500
 145.701 -36.40  81.0     *
Tie 10
 145.702 -36.41  82.0  1700
"""

GDF2_DEFINITION = """DEFN   ST=RECD,RT=COMM;RT:A4;COMMENTS:A76
DEFN 1 ST=RECD,RT=;LINE:I4:NAME=Line
DEFN 2 ST=RECD,RT=;LONGITUDE:F8.4:UNIT=degrees;LATITUDE:F8.4:UNIT=degrees
DEFN 3 ST=RECD,RT=;DOSE:F7.2:NULL=-99.00,UNIT=nGy/hr;END DEFN
"""
GDF2_DATA = """COMM fields may touch
1001153.0100-29.4300  32.50
1001153.0110-29.4300 -99.00
1002153.0120-29.4310  40.25
"""

_N42_MEASUREMENT = """<RadMeasurement id="m{second}"><MeasurementClassCode>{kind}</MeasurementClassCode>
<StartDateTime>2024-05-01T15:00:0{second}+09:00</StartDateTime><RealTimeDuration>PT1S</RealTimeDuration>
<Spectrum id="a{second}" radDetectorInformationReference="A" energyCalibrationReference="E">
<LiveTimeDuration>PT0.5S</LiveTimeDuration><ChannelData>{counts}</ChannelData></Spectrum>
<Spectrum id="b{second}" radDetectorInformationReference="B" energyCalibrationReference="E">
<LiveTimeDuration>PT0.5S</LiveTimeDuration><ChannelData>{counts}</ChannelData></Spectrum>
<RadInstrumentState><StateVector><GeographicPoint><LatitudeValue>37.500{second}</LatitudeValue>
<LongitudeValue>141.0</LongitudeValue><ElevationValue>25{second}</ElevationValue>
</GeographicPoint></StateVector></RadInstrumentState></RadMeasurement>"""
N42 = (
    '<?xml version="1.0"?>\n<RadInstrumentData xmlns="http://physics.nist.gov/N42/2011/N42">'
    + "".join(
        f'<RadDetectorInformation id="{name}"><RadDetectorCategoryCode>Gamma</RadDetectorCategoryCode>'
        "</RadDetectorInformation>"
        for name in "AB"
    )
    + '<EnergyCalibration id="E"><CoefficientValues>0 50 0</CoefficientValues></EnergyCalibration>'
    + "".join(
        _N42_MEASUREMENT.format(second=second, kind=kind, counts=f"{second + 1} " * 64)
        for second, kind in enumerate(["Background", "Foreground", "Foreground"])
    )
    + "</RadInstrumentData>"
)
