import geopandas
import numpy as np
import pandas as pd
import pytest
from scipy.special import exp1
from tiny_surveys import HEIGHT, SOUTH, SPOT, UTM, WEST, flight, in_crs

import radmap_core as radmap

POINTS = pd.DataFrame(
    {
        "name": ["spot", "far", "plain"],
        "x": [SPOT[0], WEST + 2e4, WEST + 45],
        "y": [SPOT[1], SOUTH, SOUTH + 40],
    }
)


@pytest.mark.parametrize("method", ["idw", "kriging", "auto"])
def test_rows_come_back_in_order_and_far_ones_with_a_wide_sigma(method, tmp_path):
    in_crs(POINTS, "EPSG:4326").to_csv(tmp_path / "at.csv", index=False)
    radmap.predict(
        in_crs(flight(), "EPSG:4326"), at=tmp_path / "at.csv", method=method, output=tmp_path / "out.csv"
    )
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["name", "longitude", "latitude", "predicted", "sigma"]
    assert list(table.name) == list(POINTS.name)
    np.testing.assert_allclose(table.predicted[[0, 2]], [5000, 1010], rtol=0.08)
    assert np.isfinite(table.predicted[1])
    assert table.sigma[1] > 2 * table.sigma[2] > 50


def test_heights_are_used_and_the_background_is_added_back():
    survey = flight().assign(cps=1300)
    points = POINTS.iloc[[2, 2, 2]].assign(height=[HEIGHT, 80, np.nan])
    result = radmap.predict(survey, at=points, method="kriging", crs=UTM, background=300)
    high = 300 + 1000 * exp1(0.007 * 80) / exp1(0.007 * HEIGHT)
    np.testing.assert_allclose(result.frame.predicted, [1300, high, 1300], rtol=1e-4)


def test_a_row_without_a_position_keeps_its_place():
    result = radmap.predict(flight(), at=POINTS.assign(x=[SPOT[0], np.nan, WEST]), method="idw", crs=UTM)
    assert list(result.frame.predicted.isna()) == [False, True, False]


def test_predictions_agree_with_the_map():
    ground = radmap.kriging(flight(), crs=UTM, cell_size=10)
    x, y = (each[3:-3, 3:-3].ravel() for each in ground.grid.lattice.centres())
    result = radmap.predict(flight(), at=pd.DataFrame({"x": x, "y": y}), method="kriging", crs=UTM)
    np.testing.assert_allclose(result.frame.predicted, ground.estimate[3:-3, 3:-3].ravel(), rtol=1e-5)


def test_a_table_of_points_is_saved_as_a_layer_in_its_place(tmp_path):
    radmap.predict(flight(), at=POINTS, method="idw", crs=UTM, output=tmp_path / "out.gpkg")
    layer = geopandas.read_file(tmp_path / "out.gpkg").to_crs(UTM)
    np.testing.assert_allclose(layer.get_coordinates(), POINTS[["x", "y"]], atol=0.01)
    assert layer.predicted[0] > 4000


def test_half_a_variogram_is_refused():
    with pytest.raises(radmap.RadMapError, match="--range and --partial-sill"):
        radmap.kriging(flight(), crs=UTM, nugget=5)


def test_a_whole_variogram_is_used_as_given():
    result = radmap.kriging(flight(), crs=UTM, variogram="spherical", range=90, partial_sill=4e5, nugget=900)
    assert result.settings["variogram"] == {
        "model": "spherical",
        "range": 90,
        "sill": 4e5,
        "nugget": 900,
        "line_sill": 0,
    }
