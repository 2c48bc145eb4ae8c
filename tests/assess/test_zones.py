from dataclasses import replace
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from made_maps import GRID, LATTICE, SOUTH, WEST, bell, made, measured
from pyproj import CRS, Geod
from rasterio.features import geometry_mask

import radmap_core
from radmap_core.geo.draws import draw_maps, exceedance
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import read_map

HILL = 0.1 + 8 * bell(500, 400, 100)


def test_draws_have_the_map_s_mean_sigma_and_chances():
    source = made(HILL, 0.4, scale_error=0.2)
    draws = np.array(list(draw_maps(source, 600)))
    assert np.mean(draws.mean(0) / HILL) == pytest.approx(1, abs=0.03)
    assert np.mean(draws.std(0) / HILL) == pytest.approx(0.4, abs=0.02)
    assert np.std((draws / HILL).mean((1, 2))) == pytest.approx(0.2, abs=0.03)
    assert np.abs((draws >= 3.8).mean(0) - exceedance(source, 3.8)).max() < 0.08


def test_areas_match_the_closed_form_and_the_classes_fill_the_map(tmp_path):
    values = HILL.copy()
    values[:10] = np.nan
    paths = {"output": tmp_path / "zones.gpkg", "probability": tmp_path / "chance.tif"}
    radmap_core.zones(made(values, 0.1, unit="µSv/h"), **paths)
    zones = geopandas.read_file(paths["output"]).set_index(["kind", "level"])
    assert zones.is_valid.all()
    assert zones.area.tolist() == zones.area_m2.tolist()
    for number, level in enumerate((0.23, 3.8), 1):
        best = zones.loc["best", number]
        assert best.area_m2 == pytest.approx(2 * np.pi * 100**2 * np.log(8 / (level - 0.1)), rel=0.02)
        assert best.area_low < best.area_m2 < best.area_high
        assert zones.geometry["cautious", number].contains(best.geometry)
    assert zones.area_m2["unsurveyed", 0] == 10 * 100 * 100
    assert zones.area_m2[[("below", 0), ("cautious", 1), ("unsurveyed", 0)]].sum() == 800 * 1000
    chance = read_map(paths["probability"])
    assert np.isnan(chance.estimate[:10]).all()
    assert [band.values[40, 50] for band in chance.bands.values()] == pytest.approx([1, 1])


def test_the_cautious_boundary_holds_what_the_best_estimate_misses():
    truth, held = 1 + 3 * bell(500, 400, 150), {"best": [], "cautious": []}
    for seed in range(5):
        zones = radmap_core.zones(measured(truth, 0.15, seed), thresholds=[2.5]).frame.set_index("kind")
        for kind, shares in held.items():
            inside = geometry_mask([zones.geometry[kind]], GRID.shape, GRID.transform, invert=True)
            shares.append(inside[truth >= 2.5].mean())
            assert inside.sum() < 2 * np.sum(truth >= 2.5)
    assert np.mean(held["best"]) < 0.95 < min(held["cautious"])


def test_speckle_makes_valid_polygons():
    values = np.random.default_rng(0).random(GRID.shape)
    zones = radmap_core.zones(made(values), thresholds=[0.45]).frame.set_index("kind")
    assert zones.is_valid.all()
    assert zones.area_m2["best"] == 100 * np.sum(values >= 0.45)
    assert "cautious" not in zones.index


@pytest.mark.parametrize("epsg, cell, corner", [(4326, 0.001, (20, 60)), (3857, 100, (2e6, 8.4e6))])
def test_areas_are_true_in_any_crs(epsg, cell, corner):
    grid = Grid(Affine(cell, 0, corner[0], 0, -cell, corner[1]), (20, 30), CRS(epsg))
    zones = radmap_core.zones(made(5, grid=grid), thresholds=[1], relative_error=10).frame
    shape = zones.to_crs(4326).geometry.iloc[-1]
    true = abs(Geod(ellps="WGS84").geometry_area_perimeter(shape)[0])
    assert zones.area_m2.tolist() == pytest.approx([true, true], rel=1e-3)


def test_a_preset_follows_the_unit_and_counts_the_background():
    usual = radmap_core.zones(made(HILL, 0.1, unit="µSv/h"), preset="japan").frame.area_m2.tolist()
    net = made(HILL - 0.08, unit="µSv/h", quantity="readings", settings={"background": 0.08})
    for source in (made(1000 * HILL, 0.1, unit="nSv/h"), replace(net, sigma=0.1 * HILL)):
        assert radmap_core.zones(source, preset="japan").frame.area_m2.tolist() == pytest.approx(usual)


@pytest.mark.parametrize(
    "source, options, message",
    [
        (made(HILL, 0.1, unit="cps"), {"preset": "japan"}, "is in cps.*dose-rate"),
        (made(HILL, 0.1), {"preset": "japan"}, "states no unit"),
        (made(HILL, 0.1, unit="µSv/h", reference_height=50), {"preset": "japan"}, "rate at 50 m"),
        (made(HILL, 0.1, unit="cps"), {}, "give --thresholds"),
        (made(HILL, 0.1, unit="µSv/h", quantity="difference"), {"preset": "japan"}, "holds a difference"),
        (made(np.nan), {"thresholds": [1]}, "no cell with a value"),
        (made(HILL), {"thresholds": [1], "probability": "chance.tif"}, "no sigma band"),
    ],
)
def test_zones_that_would_mislead_are_refused(source, options, message):
    with pytest.raises(radmap_core.RadMapError, match=message):
        radmap_core.zones(source, **options)


def test_the_plan_follows_the_uncertain_boundary_within_its_budget(tmp_path):
    source = made(1 + 8 * bell(500, 400, 150), 0.1, reference_height=30)
    ring = shapely.Point(WEST + 500, SOUTH + 400).buffer(150 * np.sqrt(2 * np.log(2))).exterior
    for budget, least_share in ((500, 0.4), (1300, 0.95)):
        plan = radmap_core.plan(source, thresholds=[5], budget=budget, output=tmp_path / "plan.gpx")
        route = shapely.LineString(plan.frame.get_coordinates())
        assert 0.85 * budget < route.length <= budget
        assert plan.frame.distance_m.iloc[-1] == pytest.approx(route.length, abs=0.1)
        assert ring.intersection(route.buffer(25)).length > least_share * ring.length
    saved = geopandas.read_file(tmp_path / "plan.gpx", layer="waypoints")
    assert saved["name"].tolist() == plan.frame["name"].tolist()


def test_the_plan_returns_to_its_start_given_in_metres_or_degrees():
    source = made(1 + 8 * bell(500, 400, 150), 0.1, reference_height=30)
    plan = radmap_core.plan(source, thresholds=[5], budget=1500, start=[WEST + 50, SOUTH + 50]).frame
    assert plan.get_coordinates().iloc[[0, -1]].to_numpy().tolist() == [[WEST + 50, SOUTH + 50]] * 2
    assert 1300 < plan.distance_m.iloc[-1] <= 1500
    degrees = plan[["longitude", "latitude"]].iloc[0].tolist()
    again = radmap_core.plan(source, thresholds=[5], budget=1500, start=degrees).frame
    assert again.geometry.iloc[0].distance(plan.geometry.iloc[0]) < 0.05
    with pytest.raises(radmap_core.RadMapError, match="too far"):
        radmap_core.plan(source, thresholds=[5], budget=1500, start=degrees[::-1])


def test_a_settled_map_needs_no_flight(tmp_path):
    paths = {"output": tmp_path / "plan.gpkg", "route": tmp_path / "route.kml"}
    plan = radmap_core.plan(made(1, 0.1), thresholds=[LATTICE.cell], budget=1000, **paths)
    assert plan.figures["waypoints"] == len(geopandas.read_file(paths["output"])) == 0


def test_a_route_repeats_no_waypoint():
    plan = radmap_core.plan(made(HILL, 0.1), thresholds=[3], budget=1)
    assert plan.figures["waypoints"] == 1


def test_knowing_less_never_clears_a_cell():
    shares = np.geomspace(0.01, 1e4, GRID.shape[1]) + np.zeros(GRID.shape)
    below = radmap_core.zones(made(1, shares), thresholds=[2]).frame.set_index("kind").geometry["below"]
    assert shares[geometry_mask([below], GRID.shape, GRID.transform, invert=True)].max() < 1


@pytest.mark.parametrize("fill, nodata, hectares", [(-9999, None, 10), (0, None, 10), (0, -1, 0)])
def test_a_fill_value_that_a_raster_does_not_declare_is_not_clean_ground(tmp_path, fill, nodata, hectares):
    values, path = HILL.copy(), tmp_path / "other.tif"
    values[:10], values[30, 5] = fill, 0
    profile = {"crs": GRID.crs, "transform": GRID.transform, "dtype": "float32", "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", *GRID.shape[::-1], 1, **profile) as raster:
        raster.write(values, 1)
    assert radmap_core.zones(path, thresholds=[1]).figures["not surveyed (ha)"] == hectares


def test_names_stay_text_in_every_format(tmp_path):
    unit = '=1+1<b>&"]]>'
    source = made(HILL, 0.05, unit=unit)
    radmap_core.zones(source, thresholds=[3], output=tmp_path / "zones.kml")
    for ending in ("kml", "gpx", "csv"):
        radmap_core.hotspots(source, output=tmp_path / f"spots.{ending}")
    for name in ("zones.kml", "spots.kml", "spots.gpx"):
        assert any(unit in text for text in ElementTree.parse(tmp_path / name).getroot().itertext())
    assert pd.read_csv(tmp_path / "spots.csv").unit[0] == f"'{unit}"
    assert "<name>below 3 " in (tmp_path / "zones.kml").read_text("utf-8")
