import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import CRS
from survey_files import SOUTH, START, UTM, WEST, flight, in_degrees, shapes, slope, to_degrees, write_raster

import radmap_core
from radmap_core import RadMapError
from radmap_core.geo.map import read_map
from radmap_core.geo.site import SurveySite
from radmap_core.physics.lattice import Lattice
from radmap_core.survey.load import load_points, load_survey

LATTICE = Lattice(WEST, SOUTH + 200, 10, 20, 20)
RIVER = shapely.box(WEST + 50, SOUTH - 500, WEST + 75, SOUTH + 500)
RIVER_ROW = [0] * 5 + [1, 1, 0.5] + [0] * 12


@pytest.fixture
def dem(tmp_path):
    return write_raster(tmp_path / "dem.tif")


def load(table, **options):
    return load_survey(table, {"crs": UTM, **options})


def from_the_pad(error, start=START):
    """A flight that waits on the ground and climbs first, with `error` added to its altitudes."""
    height = np.r_[np.zeros(10), np.arange(2, 30, 2)]
    pad = pd.DataFrame({"x": WEST, "y": SOUTH - 8, "altitude": slope(WEST, SOUTH - 8) + height, "cps": 900})
    table = pd.concat([pad, flight()], ignore_index=True)
    return table.assign(time=start + table.index, altitude=table.altitude + error)


@pytest.mark.parametrize(
    ("crs", "pixel", "size"), [(UTM, 1, 500), ("EPSG:4326", 2e-4, 80), ("EPSG:3857", 30, 60)]
)
def test_a_dem_in_any_crs_gives_heights_and_terrain(tmp_path, crs, pixel, size):
    loaded = load(flight(), dem=write_raster(tmp_path / "dem.tif", crs=crs, pixel=pixel, size=size))
    np.testing.assert_allclose(loaded.readings.height, 30, atol=0.01)
    np.testing.assert_allclose(loaded.site.terrain(LATTICE).elevation, slope(*LATTICE.centres()), atol=0.01)


def test_terrain_has_no_holes_in_voids_or_beyond_the_dem(tmp_path):
    path = write_raster(
        tmp_path / "dem.tif", lambda x, y: np.where(abs(x - WEST - 100) < 20, -32768, slope(x, y))
    )
    site = SurveySite(CRS(UTM), read_map(path))
    assert np.isnan(site.elevation_at(np.array([WEST + 100, WEST + 5000]), np.full(2, SOUTH))).all()
    elevation = site.terrain(LATTICE.padded(200)).elevation
    assert 150 < elevation.min() < elevation.max() < 270


def test_a_dem_unit_is_honoured_or_given(tmp_path):
    def feet(x, y):
        return slope(x, y) / 0.3048

    stated, silent = (
        write_raster(tmp_path / "a.tif", feet, unit="foot"),
        write_raster(tmp_path / "b.tif", feet),
    )
    for options in ({"dem": stated}, {"dem": stated, "dem_unit": "m"}, {"dem": silent, "dem_unit": "ft"}):
        np.testing.assert_allclose(load(flight(), **options).readings.height, 30, atol=0.01)
    with pytest.raises(RadMapError, match="below ground: give --dem-unit ft"):
        load(flight(), dem=silent)


def test_the_canopy_is_the_dsm_less_the_dem(tmp_path, dem):
    dsm = write_raster(tmp_path / "dsm.tif", lambda x, y: slope(x, y) + 15 * (x > WEST + 100))
    canopy = load(flight(), dem=dem, dsm=dsm).site.terrain(LATTICE).canopy
    np.testing.assert_allclose(canopy, np.tile([0] * 10 + [15] * 10, (20, 1)), atol=0.01)
    with pytest.raises(RadMapError, match="which no canopy does"):
        load(flight(), dem=dem, dsm=write_raster(tmp_path / "trees.tif", lambda x, y: 0 * x + 15))


def test_a_few_impossible_rows_are_left_out_and_many_are_refused(dem):
    table = flight()
    table.loc[40:44, "altitude"] -= 50
    assert load(table, dem=dem).flags == {"impossible height": 5}
    table.loc[50:70, "altitude"] -= 50
    with pytest.raises(RadMapError, match=r"17% .* 20 m below ground"):
        load(table, dem=dem)
    assert load(flight(24), dem=dem).flags == {"off the DEM": 25}
    with pytest.raises(RadMapError, match="off the DEM"):
        load(flight(30), dem=dem)


def test_swapped_axes_are_named_when_the_dem_shows_them(dem):
    with pytest.raises(RadMapError, match="look swapped"):
        load(flight().rename(columns={"x": "y", "y": "x"}), dem=dem)


def test_an_offset_or_a_take_off_point_sets_the_datum(dem):
    table = in_degrees(flight().assign(altitude=lambda table: table.altitude - 200))
    with pytest.raises(RadMapError, match=r"below ground.*--takeoff"):
        load_survey(table, {"dem": dem})
    for options in ({"altitude_offset": 200}, {"takeoff": "{},{}".format(*to_degrees(WEST, SOUTH))}):
        loaded = load_survey(table, {"dem": dem, **options})
        np.testing.assert_allclose(loaded.readings.height, 30, atol=0.01)
        np.testing.assert_allclose(load_points(table, options, loaded)[1].height, 30, atol=0.01)


def test_altitudes_named_ellipsoidal_are_asked_about(dem):
    with pytest.raises(RadMapError, match="count from the ellipsoid"):
        load(flight().rename(columns={"altitude": "ALT_HAE"}), dem=dem)


def test_each_flight_that_starts_on_the_ground_finds_its_own_offset(dem):
    table = pd.concat([from_the_pad(41.0), from_the_pad(-199.84, START + 3600)])
    loaded = load(table, dem=dem)
    assert loaded.flags == {"take-off or landing": 2 * 17}
    np.testing.assert_allclose(loaded.readings.height[loaded.readings.value > 900], 30, atol=0.01)


def test_a_hover_is_not_taken_for_the_ground(dem):
    table = from_the_pad(0)
    table.loc[:23, "altitude"] = table.altitude[24]
    steps = table.assign(x=WEST, y=SOUTH, altitude=210 + table.index // 30 * 20)
    np.testing.assert_allclose(load(table, dem=dem).readings.height, 30, atol=0.2)
    np.testing.assert_allclose(load(steps, dem=dem).readings.height, steps.altitude - 200, atol=0.01)


def test_altitude_adds_heights_to_every_row_in_order(dem):
    table = flight().drop(columns="cps").sample(frac=1, random_state=0).assign(note="=1+1")
    frame = radmap_core.altitude(table, dem=dem, crs=UTM).frame
    assert list(frame.time) == list(table.time)
    np.testing.assert_allclose(
        frame[["height", "ground_elevation"]], np.c_[[30] * 150, table.altitude - 30], atol=0.01
    )


def test_water_from_polygons_lines_or_a_mask(tmp_path):
    line = shapely.LineString([(WEST + 62.5, SOUTH - 500), (WEST + 62.5, SOUTH + 500)])
    shapes(shapely.force_3d(RIVER)).to_crs("EPSG:4326").to_file(polygons := tmp_path / "river.shp")
    mask = radmap_core.water_mask(shapes(line), water_width=25, cell_size=5, output=tmp_path / "mask.tif")
    assert mask.figures["water_area_m2"] == pytest.approx(25 * 1000 + np.pi * 12.5**2, rel=2e-3)
    for options in (
        {"water": polygons},
        {"water": shapes(line, width=[25])},
        {"water": shapes(line, wide_ft=[82]), "water_width": "wide_ft"},
        {"water": tmp_path / "mask.tif"},
    ):
        water = load(flight(), **options).site.terrain(LATTICE).water
        np.testing.assert_allclose(water, np.tile(RIVER_ROW, (20, 1)), atol=0.01)
    with pytest.raises(RadMapError, match="no water mask"):
        load(flight(), water=write_raster(tmp_path / "dem.tif"))
    with pytest.raises(RadMapError, match="--water-width"):
        load(flight(), water=shapes(line))


def test_water_with_no_prj_or_in_another_place_is_named(tmp_path, dem):
    shapes(RIVER).to_file(path := tmp_path / "river.shp")
    path.with_suffix(".prj").unlink()
    for run in (lambda: load(flight(), water=path), lambda: radmap_core.water_mask(path)):
        with pytest.raises(RadMapError, match=r"river\.shp has no coordinate system.*\.prj"):
            run()
    shapes(RIVER, crs="EPSG:32653").to_file(path)
    for run in (lambda: load(flight(), water=path), lambda: radmap_core.water_mask(path, like=dem)):
        with pytest.raises(RadMapError, match=r"river\.shp misses the"):
            run()


def test_rasterize_gives_the_mean_and_count_of_each_cell():
    table = pd.DataFrame({"x": [1, 2, 15, 25], "y": [1, 2, 15, 5], "cps": [10, 20, 70, np.nan]})
    cells = radmap_core.rasterize(table, crs="local", cell_size=10, extent="0,0,30,20")
    np.testing.assert_array_equal(cells.estimate, [[np.nan, 70, np.nan], [15, np.nan, np.nan]])
    np.testing.assert_array_equal(cells.extra["count"].values, [[0, 1, 0], [2, 0, 0]])


def test_an_altitude_named_height_is_not_taken_as_above_the_ground(dem):
    table = flight().rename(columns={"altitude": "Height"})
    with pytest.raises(RadMapError, match="rises and falls with the DEM"):
        load(table, dem=dem)
    with pytest.raises(RadMapError, match=r"puts a walk 2\d\d m up"):
        load(table.assign(time=START + 6 * table.index))
    assert load(table, dem=dem, height="Height").readings.height.min() > 200
    told = load(table.rename(columns={"Height": "Height (GPS)"}), dem=dem)
    np.testing.assert_allclose(told.readings.height, 30, atol=0.01)
    level = 300 - slope(table.x, table.y)
    np.testing.assert_allclose(load(table.assign(Height=level), dem=dem).readings.height, level)


def test_a_height_above_take_off_yields_to_the_altitude(dem):
    table = flight().assign(height=lambda table: table.altitude - slope(WEST, SOUTH))
    np.testing.assert_allclose(load(table, dem=dem).readings.height, 30, atol=0.01)
    assert np.all(load(table.assign(height=25), dem=dem).readings.height == 25)
