import random
import struct

import numpy as np
import pandas as pd
import pytest
import survey_files as files
from survey_files import START, UTM, flight, in_degrees, iso, written, zipped

from radmap_core import RadMapError
from radmap_core.geo.layer import Layer, point_frame
from radmap_core.survey.load import load_survey
from radmap_core.survey.windows import DEFAULT_EDGES

ROBOT = "#timeStamp px(m) py(m) doseRate(uSv/h)\n" + "".join(
    f"{START + i} {max(i - 3, 1e-30) * 0.1} {max(i - 3, 1e-30) * 0.2} {i // 2} 0 2024-05-01 06:00:0{i} 7\n"
    for i in range(10)
)
TEXTS = {
    "a.log": files.BGEIGIE,
    "text.rctrk": files.RADIACODE_TEXT,
    "json.rctrk": files.RADIACODE_JSON,
    "one.ers": files.ERS_1,
    "two.ers": files.ERS_2,
    "a.kml": files.KML,
    "a.xyz": files.GEOSOFT,
    "a.dat": files.GDF2_DATA,
    "a.dfn": files.GDF2_DEFINITION,
    "a.n42": files.N42,
    "robot.txt": ROBOT,
    "a.csv": in_degrees(flight(2, 6)).assign(time=lambda t: iso(t.time), height=30).to_csv(index=False),
    "b.csv": "Flug\nDate;Time;Lat;Lon;Counts;Live time;Line\n"
    + "".join(f"13/5/2024;6:00:0{i} AM;37,4{i};141,03;2.30{i};0,9;L1\n" for i in range(8)),
}


@pytest.fixture
def load(tmp_path):
    for name, text in TEXTS.items():
        written(tmp_path, name, text)
    return lambda name, **options: load_survey(tmp_path / name, options)


def test_safecast(load):
    loaded = load("a.log")
    table = loaded.survey.table.sort_index()
    assert loaded.flags == {"cut off": 1, "no fix": 1}
    assert (loaded.survey.unit, loaded.survey.on_ground) == ("µSv/h", True)
    np.testing.assert_allclose(table.value, np.array([5, 2, 0]) * 12 / 334)
    np.testing.assert_allclose(table.variance, np.array([5, 2, 0.02]) * (12 / 334) ** 2)
    np.testing.assert_allclose(table[["x", "y"]], [[-73.25, 41.5], [-73.25, 41.5001], [-73.25, 41.5002]])
    np.testing.assert_array_equal(table.time, [START + 5, np.nan, START + 15])
    assert sorted(load("a.log", value="cpm").readings.value) == [36, 38, 40]


def test_czechrad_has_its_own_factor(tmp_path):
    path = written(tmp_path, "cz.log", files.BGEIGIE.replace("BNRDD", "CZRDD"))
    assert load_survey(path, {}).readings.value[0] == pytest.approx(60 / 328.5)


@pytest.mark.parametrize(
    ("name", "unit", "values"), [("text.rctrk", "µR/h", [11.2, 12]), ("json.rctrk", "µSv/h", [0.11, 0.12])]
)
def test_radiacode(load, name, unit, values):
    loaded = load(name)
    assert (loaded.survey.unit, list(loaded.readings.value), loaded.survey.on_ground) == (unit, values, True)
    np.testing.assert_allclose(loaded.readings.time, [START, START + 2], rtol=0, atol=1e-3)
    assert load(name, value="CountRate").survey.unit == "cps"


@pytest.mark.parametrize("name", ["one.ers", "two.ers"])
def test_ers_dose_rates_are_per_hour_and_reduced(load, name):
    loaded = load(name, height=100)
    assert (loaded.survey.unit, loaded.survey.reduced, loaded.readings.height) == ("µSv/h", True, None)
    np.testing.assert_allclose(loaded.readings.value, [0.09, 0.18])
    assert (list(loaded.readings.time), loaded.flags) == ([START, START + 1], {})


def test_ers_counts_are_read_at_the_detector(load):
    loaded = load("two.ers", value="#SC", kev_per_channel=100, windows=[0, 150, 400])
    assert (list(loaded.readings.value), list(loaded.readings.height)) == ([20, 52], [90, 92])
    np.testing.assert_allclose(loaded.windows, [[4, 16], [16, 36]])
    with pytest.raises(RadMapError, match="no energy calibration"):
        load("two.ers", windows=DEFAULT_EDGES)


def test_kml_and_kmz(load, tmp_path):
    for loaded in (load("a.kml"), load_survey(zipped(tmp_path / "a.kmz", "doc.kml", files.KML), {})):
        assert (loaded.survey.unit, list(loaded.readings.value)) == ("µSv/h", [0.25, 0.5])
        assert (list(loaded.survey.table.x), list(loaded.readings.time)) == (
            [140.9, 140.9001],
            [START, START + 5],
        )


def test_an_archive_too_large_to_unpack_is_refused(tmp_path):
    for name in ("a.kmz", "a.xlsx"):
        data = bytearray(zipped(tmp_path / name, "doc.kml", files.KML).read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 3_000_000_000)
        with pytest.raises(RadMapError, match="bytes unpacked"):
            load_survey(written(tmp_path, name, bytes(data)), {})


def test_geosoft(load):
    loaded = load("a.xyz")
    table = loaded.survey.table
    assert (list(table.value), list(table.height), list(table.line)) == (
        [1500, 1700],
        [80, 82],
        ["1010", "T10"],
    )
    assert (loaded.flags, loaded.survey.reduced) == ({"no value": 1}, False)


@pytest.mark.parametrize("name", ["a.dat", "a.dfn"])
def test_gdf2(load, name):
    survey = load(name).survey
    assert (survey.unit, survey.reduced) == ("nGy/h", True)
    rows = [[1001, 153.01, -29.43, 32.5], [1002, 153.012, -29.431, 40.25]]
    np.testing.assert_allclose(survey.table[["line", "x", "y", "value"]], rows)


def test_n42_sums_the_crystals_and_leaves_out_the_background(load):
    loaded = load("a.n42", windows=DEFAULT_EDGES)
    np.testing.assert_allclose(loaded.readings.value, [2 * 128 / 0.5, 2 * 192 / 0.5])
    np.testing.assert_allclose(loaded.readings.variance, loaded.readings.value / 0.5)
    np.testing.assert_allclose(loaded.windows[0], np.array([8, 9, 10, 28]) * 2 * 2 / 0.5)
    assert (list(loaded.readings.time), list(loaded.survey.table.altitude)) == (
        [START + 1, START + 2],
        [251, 252],
    )


def test_a_robot_log_is_local_and_loses_its_unconverged_poses(load):
    loaded = load("robot.txt")
    assert (loaded.crs, loaded.survey.on_ground, loaded.survey.unit) == (None, True, "µSv/h")
    assert (loaded.flags, list(loaded.readings.value)) == ({"unconverged": 4}, [2, 2, 3, 3, 4, 4])


@pytest.mark.parametrize("ending", ["gpkg", "shp", "geojson", "kml"])
def test_a_layer_is_placed_by_its_geometry(tmp_path, ending):
    table = flight()
    Layer(point_frame(table.assign(x=0, y=0), table.x, table.y, UTM)).save(path := tmp_path / f"a.{ending}")
    readings = load_survey(path, {}).readings
    np.testing.assert_allclose(
        np.c_[readings.xy, readings.value], table[["x", "y", "cps"]], rtol=0, atol=0.02
    )


def test_files_merge_in_the_unit_of_the_first():
    table = in_degrees(flight()).assign(line=np.arange(150) // 25 % 3)
    second = table[75:].assign(cpm=table.cps * 60).drop(columns="cps")
    loaded = load_survey([table[:75], second], {})
    np.testing.assert_allclose(loaded.readings.value, table.cps)
    assert len(set(loaded.readings.line)) == 6
    assert load_survey([table, table[:10]], {}).flags == {"duplicate": 10}
    with pytest.raises(RadMapError, match="do not convert"):
        load_survey([table, table.rename(columns={"cps": "uSv/h"})], {})


def test_a_log_joins_its_track_by_time(tmp_path):
    fixes = in_degrees(flight(1, 60)).assign(time=lambda table: iso(table.time))
    points = "".join(
        f'<trkpt lat="{f.latitude}" lon="{f.longitude}"><ele>{f.altitude}</ele><time>{f.time}</time></trkpt>'
        for f in fixes.drop(range(30, 45)).itertuples()
    )
    gpx = written(tmp_path, "a.gpx", f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')
    log = pd.DataFrame({"time": START + 32400 + np.arange(62) + 0.5, "cps": 100})
    with pytest.raises(RadMapError, match=r"hardly overlap.*--time-offset"):
        load_survey(log, {"track": gpx})
    for loaded in (
        load_survey(log, {"track": gpx, "time_offset": -32400}),
        load_survey([log, fixes.drop(range(30, 45)).drop(columns="cps")], {"time_offset": -32400}),
    ):
        along = 8 * (loaded.readings.time - START)
        assert loaded.flags == {"no fix": 16 + 3}
        np.testing.assert_allclose(loaded.readings.y, files.SOUTH + along, rtol=0, atol=0.01)
        np.testing.assert_allclose(loaded.survey.table.altitude, 230 + 0.02 * along)


def mangled(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 3, 30, 10_000 * (rng.random() < 0.3)])
        junk = [b"", b"", b"\0", b'"', b"\n", b",", b";", b" ", b"-", b"9" * 25, b"1e999", b"nan", b"\xff"]
        source = rng.randrange(len(data) + 1)
        data[at : at + size] = rng.choice([*junk, rng.randbytes(3), data[source : source + 40]])
    return bytes(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*TEXTS, "a.xlsx", "a.kmz"])
def test_a_mangled_file_gives_readings_or_a_radmap_error(load, tmp_path, name):
    if name == "a.xlsx":
        in_degrees(flight(1, 5)).to_excel(tmp_path / name)
    elif name == "a.kmz":
        zipped(tmp_path / name, "doc.kml", files.KML)
    sound, rng = (tmp_path / name).read_bytes(), random.Random(name)
    for _ in range(40):
        written(tmp_path, name, mangled(sound, rng))
        try:
            readings = load(name).readings
        except RadMapError:
            continue
        assert len(readings)
        assert np.isfinite([readings.x, readings.y, readings.value]).all()
