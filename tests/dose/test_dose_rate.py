from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import dblquad
from scipy.special import exp1

import radmap_core
from radmap_core import RadMapError
from radmap_core.geo.draws import draw_maps
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Band, Map, read_map
from radmap_core.physics.fields import ErrorSpectrum
from radmap_core.physics.lattice import Lattice


def ground(values, sigma=None, **more):
    grid = Grid.of(Lattice(0, 1000, 10, *values.shape), None)
    return Map(grid, values, sigma, **({"quantity": "ground", "unit": "cps", "reference_height": 50} | more))


def test_unmapped_ground_is_not_taken_for_clean():
    values = np.full((20, 30), 1000.0)
    values[:, :12] = np.nan
    made = radmap_core.dose_rate(ground(values), factor=3e-4)
    assert made.estimate[:, 12:] == pytest.approx(0.3, rel=1e-4)
    assert np.isnan(made.estimate[:, :12]).all()


def test_one_hot_cell_gives_the_integral_of_the_kernel():
    values = np.zeros((41, 61))
    values[10, 40] = 1
    made = radmap_core.dose_rate(ground(values), factor=1).estimate

    def share(east):
        def kernel(y, x):
            return np.exp(-0.007 * np.sqrt(x * x + y * y + 1)) / (x * x + y * y + 1)

        return dblquad(kernel, east - 5, east + 5, -5, 5)[0] / (2 * np.pi * exp1(0.007))

    assert made[10, [40, 41, 35]] == pytest.approx([share(0), share(10), share(50)], rel=0.02)


@pytest.mark.parametrize("length", [5, 300])
def test_sigma_is_that_of_many_plausible_maps(length):
    source = ground(np.full((24, 24), 1000.0), np.full((24, 24), 200.0), errors=ErrorSpectrum.smooth(length))
    made = radmap_core.dose_rate(source, factor=1, calibration_error=0)
    each = [radmap_core.dose_rate(ground(draw), factor=1).estimate for draw in draw_maps(source, 100, seed=5)]
    assert made.sigma.mean() == pytest.approx(np.std(each, axis=0).mean(), rel=0.15)


def test_the_calibration_error_is_shared_and_travels_in_the_file(tmp_path):
    source = ground(np.full((9, 9), 1000.0), np.zeros((9, 9)), settings={"survey_date": "2020-02-03"})
    radmap_core.dose_rate(source, factor=1e-3, calibration_error=0.2, output=tmp_path / "dose.tif")
    made = read_map(tmp_path / "dose.tif")
    assert (made.quantity, made.unit, made.scale_error) == ("dose_rate", "µSv/h", 0.2)
    assert made.sigma == pytest.approx(0.2, rel=1e-4)
    assert radmap_core.deposition(made).figures["date"] == "2020-02-03"


def test_ground_readings_find_the_factor_and_the_detectors_background(field):
    made = radmap_core.dose_rate(
        replace(field.truth, estimate=field.truth.estimate + 2000), ground=field.ground
    )
    assert made.estimate == pytest.approx(field.dose.estimate, rel=0.1, abs=0.1)
    assert made.figures["offset"] == pytest.approx(0.05 - 2000 * made.figures["factor"], abs=0.05)
    quartiles = [made.figures[f"relative_deviation_{q}"] for q in (25, 50, 75)]
    assert -0.06 < quartiles[0] < quartiles[1] < quartiles[2] < 0.06


def test_ground_readings_give_sigma_to_a_map_that_has_none(field):
    made = radmap_core.dose_rate(
        radmap_core.mlem(field.survey, **field.site, like=field.truth), ground=field.ground
    )
    error = made.estimate - field.dose.estimate
    assert 0.88 < np.mean(abs(error) < 2 * made.sigma) < 0.995
    assert made.figures["held_out_rmse"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=0.4)


def test_ground_readings_keep_their_quantity_and_lose_their_prefix(field):
    usual = radmap_core.dose_rate(field.truth, ground=field.ground)
    nano = field.ground.assign(dose_rate=1000 * field.ground["dose_rate"])
    made = radmap_core.dose_rate(field.truth, ground=nano, ground_unit="nGy/h")
    assert made.unit == "µGy/h"
    assert made.estimate == pytest.approx(usual.estimate, rel=1e-5)


def test_refusals(field):
    elsewhere = field.ground.assign(latitude=field.ground["latitude"] + 0.1)
    for source, options, cause in [
        (field.truth, {}, "--factor or --ground"),
        (field.truth, {"factor": 1, "ground": field.ground}, "--factor or --ground"),
        (field.dose, {"factor": 1}, "already a dose rate"),
        (radmap_core.deposition(field.dose), {"factor": 1}, "kBq"),
        (field.dem, {"factor": 1}, "not a detector's rate"),
        (field.truth, {"ground": elsewhere}, "in 0 mesh cells"),
        (field.truth, {"ground": field.survey}, "must be dose rates"),
    ]:
        with pytest.raises(RadMapError, match=cause):
            radmap_core.dose_rate(source, **options)


def test_ground_readings_in_roentgen_or_net_of_background(field):
    def made(ground):
        return radmap_core.dose_rate(field.truth, ground=ground)

    plain = made(field.ground).estimate
    exposure = made(field.ground.rename(columns={"dose_rate": "mR/h"}))
    assert exposure.unit == "µGy/h"
    assert exposure.estimate == pytest.approx(8.764 * plain, rel=1e-3)
    assert made(radmap_core.prepare(field.ground, background=0.2)).estimate == pytest.approx(plain, rel=1e-3)


def test_a_noisy_map_does_not_turn_its_factor_into_an_offset(field):
    noise = np.exp(np.random.default_rng(0).normal(-0.32, 0.8, field.truth.grid.shape))
    made = radmap_core.dose_rate(
        replace(field.truth, estimate=field.truth.estimate * noise), ground=field.ground
    )
    exact = radmap_core.dose_rate(field.truth, ground=field.ground)
    assert made.figures["factor"] == pytest.approx(exact.figures["factor"], rel=0.15)


def test_a_flight_is_not_taken_for_ground_readings(field):
    with pytest.raises(RadMapError, match="from about 40 m, not on the ground"):
        radmap_core.dose_rate(field.truth, ground=field.ground.assign(height=40))


def test_unseen_ground_stays_marked_through_dose_rate_and_deposition():
    seen = Band(np.tri(9, dtype=np.float32))
    dose = radmap_core.dose_rate(ground(np.full((9, 9), 1000.0), extra={"surveyed": seen}), factor=1e-3)
    np.testing.assert_array_equal(radmap_core.deposition(dose).extra["surveyed"].values, seen.values)
