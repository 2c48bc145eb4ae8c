import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer
from tiny_surveys import SOUTH, UTM, WEST
from walks import as_table, log_error, walked

import radmap_core
from radmap_core.cli import main
from radmap_core.geo.map import read_map
from radmap_core.physics.rooms import Detector, Emitter, Room, make_room


def test_the_command_writes_the_room_its_sources_and_their_cones(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    room = make_room("beams", 100)
    as_table(walked(room, Detector(delay=1.5))).to_csv("robot.csv", index=False)
    words = "source-gp robot.csv --crs local --unit uSv/h --extent 0,0,8,6 --cell-size 0.2 -o room.tif --json"
    assert main([*words.split(), "--sources", "sources.gpkg", "--cones", "cones.gpkg"]) == 0
    assert json.loads(capsys.readouterr().out)["sources_found"] == 2

    saved = read_map("room.tif")
    assert (saved.unit, saved.settings["gate"]) == ("µSv/h", "adequate")
    assert log_error(saved.estimate, room.truth(0.2)[1]).mean() < 0.04
    sources, cones = gpd.read_file("sources.gpkg"), gpd.read_file("cones.gpkg")
    assert set(sources["gate"]) == {"adequate"}
    for beam in room.emitters:
        row = sources.distance(shapely.Point(beam.x, beam.y)).idxmin()
        cone = cones.set_index("source").geometry[sources["source"][row]]
        angles = np.radians(beam.direction + beam.half_angle * np.array([-1.4, -0.7, 0, 0.7, 1.4]))
        inside = shapely.contains_xy(cone, beam.x + 3 * np.cos(angles), beam.y + 3 * np.sin(angles))
        assert inside.tolist() == [False, True, True, True, False]


def test_reconstruct_finds_a_source_on_a_georeferenced_walk():
    room = Room(200, 150, (Emitter(120, 60, 4e4, core=1),), background=100)
    walk = walked(room, Detector(1, delay=1), sweeps=14, speed=1.3)
    longitude, latitude = Transformer.from_crs(UTM, 4326, always_xy=True).transform(
        walk.x + WEST, walk.y + SOUTH
    )
    time = pd.Timestamp("2024-05-06 10:00", tz="UTC") + pd.to_timedelta(walk.time, "s")
    result = radmap_core.reconstruct(
        pd.DataFrame({"time": time, "longitude": longitude, "latitude": latitude, "cps": walk.value})
    )
    assert (result.settings["method"], result.unit) == ("source-gp", "cps")
    assert result.settings["survey_date"] == "2024-05-06"
    assert np.isfinite(result.estimate).all()
    (point,) = result.companions["sources"].frame.to_crs(UTM).geometry
    assert point.distance(shapely.Point(WEST + 120, SOUTH + 60)) < 1.5
    assert result.companions["cones"].frame.empty


def test_reconstruct_kriges_ground_with_no_source():
    result = radmap_core.reconstruct(as_table(walked(make_room("patchy", 100))), crs="local")
    assert result.settings["method"] == "kriging"
    assert "point source" in result.settings["reason"]


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp", ".csv"])
def test_no_source_gives_empty_layers_and_a_warning(tmp_path, caplog, suffix):
    sources, cones = tmp_path / f"sources{suffix}", tmp_path / f"cones{suffix}"
    table = as_table(walked(make_room("empty"))).assign(x=lambda t: t.x + WEST, y=lambda t: t.y + SOUTH)
    radmap_core.source_gp(table, crs=UTM, height=1, sources=sources, cones=cones)
    assert len(gpd.read_file(sources)) == len(gpd.read_file(cones)) == 0
    assert "no point source stands out" in caplog.text


def test_the_box_around_a_long_walk_is_not_filled_unless_asked():
    room = Room(1500, 1200, (Emitter(700, 75, 500, core=1),))
    table = as_table(walked(room, sweeps=1, speed=2.0))
    result = radmap_core.source_gp(table, crs="local", cell_size=20)
    assert len(result.settings["sources"]) == 1
    assert np.isnan(result.estimate).mean() > 0.15
    given = radmap_core.source_gp(table, crs="local", cell_size=20, extent=(0, 0, 1500, 1200))
    assert np.isfinite(given.estimate).all()
    assert given.sigma[30, 35] > 3 * given.sigma[3, 35]
