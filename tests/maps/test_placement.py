"""Every method's map lies where its survey does, however the survey and the grid are given."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Transformer
from rasterio.transform import from_bounds
from tiny_surveys import SOUTH, SPOT, UTM, WEST, flight, in_crs

import radmap_core as radmap

DEGREES, MERCATOR, FEET = "EPSG:4326", "EPSG:3857", "EPSG:2263"
every_method = pytest.mark.parametrize("method", ["idw", "kriging", "gp"])


def run(method, survey, **options):
    return getattr(radmap, method)(survey, **options)


@cache
def usual(method):
    return run(method, flight(), crs=UTM, cell_size=10)


def peak(path):
    """The centre of a file's highest cell, in UTM, found without RadMap."""
    with rasterio.open(path) as tif:
        x, y = tif.xy(*np.unravel_index(np.nanargmax(tif.read(1)), tif.shape))
        return Transformer.from_crs(tif.crs, UTM, always_xy=True).transform(x, y)


def assert_same_map(found, expected):
    assert found.grid == expected.grid
    # An inversion is iterative and in single precision.
    np.testing.assert_allclose(found.estimate, expected.estimate, rtol=0.02 if found.tool == "gp" else 1e-4)


@every_method
def test_a_hot_spot_in_the_north_east_lands_on_its_own_cell(method, tmp_path):
    usual(method).save(tmp_path / "map.tif")
    assert peak(tmp_path / "map.tif") == pytest.approx(SPOT, abs=0.01)


@every_method
@pytest.mark.parametrize("crs", [DEGREES, MERCATOR, FEET])
def test_any_crs_gives_the_same_map(method, crs):
    given = {} if crs == DEGREES else {"crs": crs}
    assert_same_map(run(method, in_crs(flight(), crs), cell_size=10, **given), usual(method))


@every_method
def test_shuffled_rows_give_the_same_map(method):
    assert_same_map(
        run(method, flight().sample(frac=1, random_state=0), crs=UTM, cell_size=10), usual(method)
    )


@pytest.mark.parametrize(
    ("method", "crs"),
    [
        ("gp", DEGREES),
        *((m, crs) for m in ("idw", "kriging") for crs in (UTM, "EPSG:32617", DEGREES, MERCATOR, FEET)),
    ],
)
def test_like_takes_a_grid_in_any_crs(method, crs, tmp_path):
    box = Transformer.from_crs(UTM, crs, always_xy=True).transform_bounds(
        WEST, SOUTH, WEST + 300, SOUTH + 210
    )
    grid = {
        "crs": rasterio.CRS.from_string(crs),
        "transform": from_bounds(*box, 37, 29),
        "width": 37,
        "height": 29,
    }
    with rasterio.open(tmp_path / "like.tif", "w", count=1, dtype="uint8", **grid):
        pass
    run(method, flight(), crs=UTM, like=tmp_path / "like.tif", output=tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as tif:
        assert {key: tif.profile[key] for key in grid} == grid
        assert np.isfinite(tif.read()[:, 3:-3, 3:-3]).all()
        assert np.nanmedian(tif.read(1)) == pytest.approx(1050, rel=0.1)
    assert peak(tmp_path / "map.tif") == pytest.approx(SPOT, abs=8)


def test_an_extent_keeps_its_corner_or_is_projected():
    box = (WEST + 3, SOUTH + 4, WEST + 203, SOUTH + 104)
    assert run("idw", flight(), crs=UTM, cell_size=10, extent=box).grid.lattice.bounds == box
    degrees = ",".join(map(str, Transformer.from_crs(UTM, DEGREES, always_xy=True).transform_bounds(*box)))
    projected = run("idw", flight(), crs=UTM, cell_size=10, extent=f"{degrees} [{DEGREES}]")
    assert projected.grid.lattice.bounds == (WEST, SOUTH, WEST + 210, SOUTH + 110)


@every_method
def test_ground_beyond_reach_is_nodata_and_none_between_lines_is(method):
    both = pd.concat([flight(), flight().assign(x=lambda table: table.x + 700)])
    result = run(method, both, crs=UTM, cell_size=20)
    x, y = result.grid.lattice.centres()
    flown = (np.abs(np.abs(x - WEST - 500) - 350) < 140) & (np.abs(y - SOUTH - 105) < 100)
    for band in result.bands.values():
        assert np.isfinite(band.values[flown]).all()
        assert np.isnan(band.values[np.abs(x - WEST - 500) < 140]).all()


@every_method
@pytest.mark.parametrize("kind", ["hover", "constant", "single line"])
def test_degenerate_surveys_map_to_their_level(method, kind):
    survey = flight()
    survey = {
        "hover": survey[:30].assign(x=WEST, y=SOUTH),
        "constant": survey.assign(cps=1000),
        "single line": survey[:21].assign(x=WEST),
    }[kind]
    result = run(method, survey, crs=UTM)
    assert np.nanmedian(result.estimate) == pytest.approx(
        survey.cps.mean(), rel=0.15 if method == "gp" else 0.02
    )
    assert result.sigma is None or np.array_equal(result.sigma >= 0, result.estimate > 0)


@pytest.mark.parametrize("method", ["idw", "kriging"])
def test_empty_values_are_never_read_as_zero(method):
    holed = flight().assign(cps=lambda table: table.cps.mask(table.index % 3 == 1))
    result = run(method, holed, crs=UTM)
    assert np.nanmin(result.estimate) > 850
    assert result.figures["readings"] == holed.cps.count()


@every_method
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_size": 0}, "--cell-size is 0"),
        ({"cell_size": -10}, "--cell-size is -10"),
        ({"cell_size": 0.002}, "raise --cell-size"),
        ({"extent": "1,2,3"}, "not four numbers"),
        ({"extent": (WEST + 9, SOUTH, WEST, SOUTH + 9)}, "no box"),
        ({"extent": (0, 0, 100, 100)}, "no reading on or near the grid"),
        ({"like": "absent.tif"}, "absent.tif does not exist"),
        ({"like": "absent.tif", "cell_size": 5}, "--like already sets"),
    ],
)
def test_a_bad_grid_is_refused_with_nothing_written(method, options, message, tmp_path):
    with pytest.raises(radmap.RadMapError, match=message):
        run(method, flight(), crs=UTM, output=tmp_path / "map.tif", **options)
    assert not list(tmp_path.iterdir())
