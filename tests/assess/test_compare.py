from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from affine import Affine
from made_maps import GRID, LATTICE, SOUTH, UTM, WEST, bell, flight, made, measured
from pyproj import CRS
from scipy.ndimage import gaussian_filter

import radmap_core
from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.grid import Grid
from radmap_core.physics.footprint import Footprint

GROUND = 1000 + 5000 * bell(300, 300, 60) + 3000 * bell(700, 550, 120) + 4000 * bell(800, 150, 25)
PARCEL = (slice(20, 32), slice(60, 72))


def change(result, band="change"):
    return np.nan_to_num(result.extra[band].values)


@pytest.mark.parametrize("share", [0.1, None])
def test_errors_alone_are_no_change_and_a_cleaned_parcel_is(share):
    def survey(ground, seed):
        source = measured(ground, 0.1, seed, unit="cps")
        return source if share else replace(source, sigma=None)

    cleaned = GROUND.copy()
    cleaned[PARCEL] /= 5
    for seed in (0, 10, 20):
        same = radmap_core.compare(survey(GROUND, seed), survey(GROUND, seed + 1))
        assert same.figures["verdict"].startswith("unchanged")
    marks = change(radmap_core.compare(survey(GROUND, 0), survey(cleaned, 1)))
    assert np.mean(marks[PARCEL] == -1) > 0.95
    assert np.abs(marks).sum() < 2 * marks[PARCEL].size


def test_a_gain_is_a_change_but_no_local_one():
    result = radmap_core.compare(measured(GROUND, 0.03, 0), measured(2 * GROUND + 300, 0.03, 1))
    assert result.figures["gain"] == pytest.approx(2, rel=0.03)
    assert result.figures["offset"] == pytest.approx(300, abs=80)
    assert result.figures["ccc"] < 0.7 < 0.99 < result.figures["ccc_after_gain"]
    assert change(result).min() == 1
    assert not change(result, "local_change").any()
    assert "same pattern" in result.figures["verdict"]


def test_a_blurred_raster_in_degrees_from_other_software_matches():
    x, y = project(*GRID.outline(), GRID.crs, WGS84)
    degrees = Grid(Affine(2e-4, 0, x.min(), 0, -1.5e-4, y.max()), (48, 70), CRS(4326))
    other = made(gaussian_filter(GROUND, 4, mode="nearest") / 1000, unit="µSv/h").on(degrees)
    result = radmap_core.compare(made(GROUND, 0.03, unit="cps"), other)
    assert result.figures["gain"] == pytest.approx(1e-3, rel=0.03)
    assert result.figures["hot_spot_overlap"] > 0.95
    assert result.figures["resolution_m"] == pytest.approx(2.355 * 40, rel=0.25)
    assert not change(result).any()


def test_readings_from_two_heights_match_each_other_and_their_ground():
    def seen(height):
        x, y = (axis.ravel() for axis in LATTICE.centres())
        rate = Footprint(LATTICE, x, y, np.full(len(x), height), 30.0).forward(torch.tensor(GROUND).float())
        return made(rate.reshape(GRID.shape), 0.01, quantity="readings", reference_height=height)

    high = seen(80.0)
    for low in (seen(30.0), made(GROUND, 0.01, quantity="ground", reference_height=30)):
        for pair in ((low, high), (high, low)):
            result = radmap_core.compare(*pair)
            assert result.figures["gain"] == pytest.approx(1, abs=0.03)
            assert result.figures["ccc"] > 0.998
            assert not change(result).any()


def test_a_map_against_ground_readings(tmp_path):
    rng = np.random.default_rng(0)
    x, y = WEST + rng.uniform(0, 1000, 400), SOUTH + rng.uniform(0, 800, 400)
    dose = LATTICE.sample(GROUND, x, y) * 1.25 * rng.lognormal(0, 0.05, 400)
    dose[0] *= 4
    longitude, latitude = project(x, y, GRID.crs, WGS84)
    walk = pd.DataFrame({"longitude": longitude, "latitude": latitude, "dose_rate (nSv/h)": dose})
    walk.to_csv(tmp_path / "walk.csv", index=False)
    source = made(GROUND / 1000, 0.02, unit="µSv/h", quantity="dose_rate", reference_height=1)
    result = radmap_core.compare(source, tmp_path / "walk.csv", output=tmp_path / "difference.tif")
    assert result.figures["gain"] == pytest.approx(1.25, rel=0.03)
    assert change(result, "local_change")[LATTICE.index(x[0], y[0])] == 1
    assert np.abs(change(result, "local_change")).sum() <= 3


def test_maps_of_different_places_are_refused():
    away = Grid.of(replace(LATTICE, west=WEST + 5000), GRID.crs)
    with pytest.raises(radmap_core.RadMapError, match="share no surveyed ground"):
        radmap_core.compare(made(GROUND), made(GROUND, grid=away))


def test_between_quantities_the_gain_is_the_calibration_factor_whatever_the_heights():
    aerial = made(GROUND, 0.03, unit="cps", quantity="ground", reference_height=50)
    dose = made(GROUND / 5000, 0.03, unit="µSv/h", quantity="dose_rate", reference_height=1)
    x, y = (axis[::4, ::4].ravel() for axis in LATTICE.centres())
    walk = pd.DataFrame({"x": x, "y": y, "dose_rate (uSv/h)": GROUND[::4, ::4].ravel() / 5000})
    for result in (radmap_core.compare(aerial, dose), radmap_core.compare(aerial, walk, crs=UTM)):
        assert result.figures["gain"] == pytest.approx(1 / 5000, rel=0.01)


def test_unchanged_has_a_limit():
    first = made(1000, 0.05)
    limit = radmap_core.compare(first, first).figures["least_change_marked"]
    for times, marked in ((0.7, False), (1.4, True)):
        second = replace(first, estimate=first.estimate - times * limit * bell(500, 400, 60))
        assert change(radmap_core.compare(first, second)).any() == marked


def test_a_flight_is_not_taken_for_ground_readings():
    with pytest.raises(radmap_core.RadMapError, match="measured from about 30 m"):
        radmap_core.compare(made(GROUND, unit="cps"), flight(), crs=UTM)
