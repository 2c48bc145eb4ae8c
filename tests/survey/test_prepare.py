import errno
import json
import re
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
import survey_files as files
from survey_files import SOUTH, UTM, WEST, flight, in_degrees, shapes, write_raster, written

import radmap_core
from radmap_core import RadMapError
from radmap_core.geo.layer import Layer
from radmap_core.survey.load import load_survey
from radmap_core.survey.windows import DEFAULT_EDGES

CORRECTIONS = {"background": 150, "dead_time": 20, "level": True}


def assert_same(one, other):
    for name in ("x", "y", "value", "height", "time", "line", "variance"):
        ours, theirs = getattr(one.readings, name), getattr(other.readings, name)
        assert (ours is None) == (theirs is None)
        if ours is not None:
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.01)
    for name in ("unit", "reduced", "on_ground"):
        assert getattr(one.survey, name) == getattr(other.survey, name)
    assert (one.flags, one.background, one.crs) == (other.flags, other.background, other.crs)


@pytest.mark.parametrize("ending", ["gpkg", "csv", "geojson", "shp"])
def test_a_prepared_layer_opens_as_its_log_did_and_is_never_corrected_twice(tmp_path, ending):
    table = flight(8).assign(altitude=lambda table: table.altitude + 40)
    table.loc[5, "cps"], table.loc[9, "x"], table.loc[60, "y"] = np.nan, np.nan, SOUTH + 9000
    options = {"crs": UTM, "dem": write_raster(tmp_path / "dem.tif"), "altitude_offset": -40, **CORRECTIONS}
    layer = radmap_core.prepare(table, output=tmp_path / f"a.{ending}", **options)
    assert list(layer.frame.flag[[4, 5, 9, 60]]) == ["", "no value", "no fix", "position jump"]
    again = radmap_core.prepare(tmp_path / f"a.{ending}", **options)
    for source, given in ((tmp_path / f"a.{ending}", {}), (again, options)):
        assert_same(load_survey(source, given), load_survey(table, options))
    with pytest.raises(RadMapError, match="already prepared: drop --background"):
        load_survey(layer, {"background": 10})


@pytest.mark.parametrize(("name", "text"), [("a.ers", files.ERS_2), ("a.log", files.BGEIGIE)])
def test_what_the_format_said_survives_in_the_columns_alone(tmp_path, name, text):
    frame = radmap_core.prepare(path := written(tmp_path, name, text)).frame
    frame.to_file(tmp_path / "selection.gpkg")
    assert_same(load_survey(tmp_path / "selection.gpkg", {}), load_survey(path, {}))


@pytest.mark.parametrize("ending", ["gpkg", "csv", "shp"])
def test_a_local_frame_stays_local(tmp_path, ending):
    radmap_core.prepare(flight(), crs="local", output=tmp_path / f"a.{ending}")
    assert_same(load_survey(tmp_path / f"a.{ending}", {}), load_survey(flight(), {"crs": "local"}))


def test_windows_take_the_place_of_spectra(tmp_path):
    path, options = written(tmp_path, "a.n42", files.N42), {"windows": DEFAULT_EDGES}
    layer, cut = radmap_core.prepare(path), load_survey(path, options).windows
    for windows in (DEFAULT_EDGES, ["p1", "p2", "p3", "p4"]):
        np.testing.assert_allclose(load_survey(layer, {"windows": windows}).windows, cut)


def test_the_user_may_edit_flags_and_a_newer_format_is_refused():
    table = flight()
    table.loc[60, "y"] += 900
    frame = radmap_core.prepare(table, crs=UTM).frame
    frame.loc[[60, 7], "flag"] = ["", "over the truck"]
    assert load_survey(frame, {}).flags == {"marked by user": 1}
    with pytest.raises(RadMapError, match="newer RadMap"):
        load_survey(frame.assign(radmap="format=2"), {})


def test_a_stated_lag_moves_readings_back_along_the_track_once():
    layer = radmap_core.prepare(flight(1), crs=UTM, lag=2)
    np.testing.assert_allclose(layer.frame.y[2:], flight(1).y[2:] - 16)
    with pytest.raises(RadMapError, match="drop --lag"):
        radmap_core.idw(layer, lag=2)


def test_a_lag_is_fitted_when_asked():
    table = flight(12, 80).assign(height=30)
    late = table.y.shift(2).bfill()
    table["cps"] = np.random.default_rng(0).poisson(3000 + 1500 * np.sin((late - SOUTH) / 50))
    assert radmap_core.prepare(table, crs=UTM, fit_lag=True).settings["lag"] == pytest.approx(2, abs=0.3)


def test_a_date_that_could_be_two_is_asked_about_before_it_is_written():
    table = in_degrees(flight(1)).assign(time=[f"4/5/2011 2:11:{second:02} PM" for second in range(25)])
    with pytest.raises(RadMapError, match=r"4/5/2011.*--date-order"):
        radmap_core.prepare(table)
    assert radmap_core.prepare(table, date_order="month-first").frame.time[0] == "2011-04-05T14:11:00Z"


POINTS = shapes(
    shapely.Point(WEST, SOUTH), shapely.Point(WEST + 9, SOUTH), name=["=cmd()", "<b>"], dose=[-1.5, 2]
)


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "shp", "gpx", "kml"])
def test_a_layer_keeps_its_place_and_names_in_every_format(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    Layer(POINTS, tool="plan", settings={"count": 2}).save(path)
    back = geopandas.read_file(path, layer=0).to_crs(UTM).rename(columns=str.lower)
    assert list(back["name"]) == list(POINTS["name"])
    assert back.distance(POINTS).max() < 0.02
    if ending == "gpkg":
        assert json.loads(pyogrio.read_info(path)["layer_metadata"]["RADMAP_SETTINGS"]) == {"count": 2}
    elif ending in ("geojson", "gpx"):
        assert "RADMAP_FORMAT" in path.read_text(encoding="utf-8")
    for other in (
        POINTS[:0],
        POINTS.set_geometry(POINTS.buffer(3)),
        POINTS.set_geometry(POINTS.buffer(3).exterior),
    ):
        Layer(other).save(path)
        assert path.stat().st_size


def test_csv_keeps_coordinates_and_holds_no_formula(tmp_path):
    Layer(POINTS.assign(**{"@note": ["-2.5", "-2+3"]})).save(tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv")
    assert (list(back["name"]), list(back["'@note"])) == (["'=cmd()", "<b>"], ["-2.5", "'-2+3"])
    np.testing.assert_allclose(
        back.iloc[0][["dose", "longitude", "latitude"]].astype(float), [-1.5, *files.to_degrees(WEST, SOUTH)]
    )


@pytest.mark.parametrize("ending", ["gpkg", "csv"])
def test_a_full_disk_leaves_the_earlier_output_whole(tmp_path, monkeypatch, ending):
    def fill(path):
        Path(path).write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Layer(POINTS).save(path := tmp_path / f"a.{ending}")
    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", lambda path, data: fill(path))
    monkeypatch.setattr(pd.DataFrame, "to_csv", lambda table, path, **settings: fill(path))
    with pytest.raises(RadMapError, match=re.escape("(No space left on device)")):
        Layer(POINTS[:1]).save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
