import json
from dataclasses import fields, replace

import matplotlib
import numpy as np
import pytest
import rasterio
from pyproj import CRS
from tiny_surveys import SPOT, UTM, flight

import radmap_core as radmap
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Band, Map, read_map
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Lattice


@pytest.fixture
def ground():
    values = np.random.default_rng(0).lognormal(size=(300, 520)).astype(np.float32)
    values[:270, :300] = np.nan
    return Map(
        Grid.of(Lattice(5e5, 4e6, 2.5, *values.shape), CRS(UTM)),
        values,
        values / 7,
        quantity="dose_rate",
        unit="µSv/h",
        reference_height=30,
        errors=ErrorSpectrum.smooth(20),
        scale_error=0.1,
        extra={"count": Band(values.round(), "readings")},
        tool="gp",
        settings={"survey": "měření <1>.csv", "prior": {"length": 1.5}},
    )


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.filterwarnings("error")
def test_a_map_comes_back_whole(ground, local, tmp_path):
    if local:
        ground.grid = Grid.of(Lattice(0, 0, 1, *ground.grid.shape), None)
    ground.save(tmp_path / "map.tif")
    back = read_map(tmp_path / "map.tif")
    for name in {field.name for field in fields(Map)} - {"estimate", "sigma", "extra"}:
        assert getattr(back, name) == getattr(ground, name), name
    for name, band in ground.bands.items():
        np.testing.assert_array_equal(back.bands[name].values, band.values)
        assert back.bands[name].unit == band.unit


def test_other_programs_see_names_units_nodata_and_settings(tmp_path):
    flight().to_csv(tmp_path / "flight.csv", index=False)
    radmap.kriging(tmp_path / "flight.csv", crs=UTM, output=tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as tif:
        assert (tif.descriptions, tif.units) == (("readings", "sigma"), ("cps", "cps"))
        assert (tif.dtypes[0], tif.compression.name, tif.crs.to_string()) == ("float32", "deflate", UTM)
        assert np.isnan(tif.nodata)
        tags = tif.tags()
    settings = json.loads(tags["RADMAP_SETTINGS"])
    assert (tags["RADMAP_TOOL"], tags["RADMAP_VERSION"]) == ("kriging", radmap.__version__)
    assert settings["survey"] == "flight.csv"
    assert settings["variogram"]["range"] > 0


def test_a_newer_format_is_refused(ground, tmp_path):
    ground.save(tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif", "r+") as tif:
        tif.update_tags(RADMAP_FORMAT="99", RADMAP_VERSION="7.0")
    with pytest.raises(radmap.RadMapError, match=r"RadMap 7\.0: upgrade"):
        read_map(tmp_path / "map.tif")


def test_a_foreign_raster_keeps_its_nodata_and_scale(ground, tmp_path):
    profile = {"crs": UTM, "transform": ground.transform, "nodata": -9999, "dtype": "int16"}
    with rasterio.open(tmp_path / "other.tif", "w", "GTiff", 2, 1, 1, **profile) as tif:
        tif.write(np.array([[[-9999, 30]]], np.int16))
        tif.scales, tif.offsets = (0.5,), (1,)
    np.testing.assert_array_equal(read_map(tmp_path / "other.tif").estimate, [[np.nan, 16]])


def test_saving_drops_what_a_gis_cached_for_the_old_map(ground, tmp_path):
    for name in ("map.tif.aux.xml", "map.tif.ovr"):
        (tmp_path / name).write_text("old")
    ground.save(tmp_path / "map.tif")
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]


def test_an_empty_map_is_still_a_valid_file(ground, tmp_path):
    replace(ground, estimate=ground.estimate * np.nan, sigma=None, extra={}).save(tmp_path / "map.tif")
    assert np.isnan(read_map(tmp_path / "map.tif").estimate).all()


def test_a_plot_is_north_up_and_names_its_unit():
    matplotlib.use("agg")
    result = radmap.idw(flight(), crs=UTM, cell_size=10)
    image = result.plot().images[0]
    west, _, _, north = image.get_extent()
    row, column = np.unravel_index(image.get_array().argmax(), image.get_array().shape)
    assert (image.origin, west + 10 * column + 5, north - 10 * row - 5) == ("upper", *SPOT)
    assert image.colorbar.ax.get_ylabel() == "readings (cps)"
