"""What every inversion with a σ must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from flown import drawn, flown, rms, surveyed
from scipy.special import exp1
from tiny_surveys import HEIGHT, SPOT, UTM, flight

import radmap_core as radmap
from radmap_core.methods import gp, kriging, unet
from radmap_core.physics.device import pick_device
from radmap_core.physics.flights import Flight
from radmap_core.physics.terrain import SiteInMemory

both = pytest.mark.parametrize("method", [gp, unet], ids=["gp", "unet"])
both_tools = pytest.mark.parametrize("tool", [radmap.gp, radmap.unet], ids=["gp", "unet"])


@both
@pytest.mark.parametrize(
    ("kind", "height", "slope", "gain"),
    [("plumes", 30, 0, 3), ("fallout", 8, 0, 1.5), ("fallout", 200, 0.2, 1.5), ("particles", 30, 0, 2)],
)
def test_the_map_is_nearer_the_ground_than_kriging_and_sigma_holds(method, kind, height, slope, gain):
    scene, readings, context = flown(kind, seed=5, flight=Flight(height, height, 0.4 * height), slope=slope)
    ours, blurred = (drawn(each.fit(readings, context), scene.lattice) for each in (method, kriging))
    assert gain * rms(ours.value - scene.truth) < rms(blurred.value - scene.truth)
    assert ours.value.min() > 0
    assert ours.value.mean() == pytest.approx(scene.truth.mean(), rel=0.04)
    assert np.mean(abs(ours.value - scene.truth) < 2 * ours.sigma) > 0.85
    assert rms((ours.value - scene.truth) / ours.sigma) > 0.3


@both
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_uniform_ground_stays_uniform(method, seed):
    scene, readings, context = flown("uniform", seed=seed, river=False)
    fit = method.fit(readings, context)
    assert drawn(fit, scene.lattice).value == pytest.approx(scene.truth, rel=0.04)
    assert fit.settings["compact_sources"] == []


@both
def test_the_errors_of_lines_do_not_become_stripes(method):
    scene, readings, context = flown("uniform", flight=Flight(level_error=0.05), river=False)
    assert rms(drawn(method.fit(readings, context), scene.lattice).value / scene.truth - 1) < 0.025


@both
@pytest.mark.parametrize("shape", ["ridge", "step"])
def test_contamination_along_the_lines_is_not_taken_for_their_errors(method, shape):
    scene, *_ = flown("uniform", river=False)
    x, _ = scene.site.lattice.centres()
    rise = np.exp(-(((x - 250) / 40) ** 2) / 2) if shape == "ridge" else x > 250
    scene = replace(scene, ground=1000 + 4000.0 * rise)
    estimate = drawn(method.fit(*surveyed(scene)), scene.lattice)
    assert estimate.value[:, 24:30].max(1).mean() > 0.75 * scene.truth.max()
    assert np.mean(abs(estimate.value - scene.truth) < 2 * estimate.sigma) > 0.75


@pytest.mark.parametrize("fault", [{"cps": 0}, {"height": 300}], ids=["dropout", "altimeter"])
def test_a_brief_fault_is_left_out_and_does_not_lower_the_map(fault):
    table = flight().assign(time=range(210), cps=np.random.default_rng(0).poisson(3000, 210))
    table.loc[100:104, list(fault)] = list(fault.values())
    result = radmap.gp(table, crs=UTM)
    assert result.figures["readings"] == 205
    assert np.nanmin(result.estimate) > 2850


@pytest.mark.parametrize("cell", [40, 400, 5000])
def test_large_cells_hold_the_mean_of_the_ground_that_was_seen(cell):
    table = flight().assign(cps=np.random.default_rng(0).poisson(3000, 210))
    result = radmap.gp(table, crs=UTM, cell_size=cell)
    under = result.grid.lattice.index(table.x.to_numpy(), table.y.to_numpy())
    assert result.estimate[under] == pytest.approx(3000, rel=0.02)
    assert (result.sigma[under].min() > 1000) == (cell == 5000)


@both
def test_scaling_the_ground_scales_the_map(method):
    scene, readings, context = flown("fallout", 32)
    scaled = replace(readings, value=1e-4 * readings.value, variance=1e-8 * readings.variance)
    first, second = (drawn(method.fit(each, context), scene.lattice) for each in (readings, scaled))
    assert rms(1e4 * second.value / first.value - 1) < 0.01
    assert rms(1e4 * second.sigma / first.sigma - 1) < 0.03


@both
def test_held_out_readings_are_predicted_to_near_their_counting_noise(method):
    _, readings, context = flown("plumes", 64, seed=1)
    out = np.random.default_rng(0).random(len(readings)) < 0.5
    predicted = method.fit(readings[~out], context).predict(replace(readings[out], variance=None))
    error = predicted.value - readings.value[out]
    assert rms(error) < 1.4 * np.sqrt(readings.value[out].mean())
    assert 0.8 < rms(error / predicted.sigma) < 1.2


@both
def test_a_point_far_from_the_survey_gets_a_wide_sigma(method):
    _, readings, context = flown("fallout", 24)
    far = method.fit(readings, context).predict(replace(readings[:1], x=np.array([5e4])))
    assert 0 < far.value[0] <= far.sigma[0]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_count_every_few_seconds_invents_no_source(seed):
    site = radmap.simulate(kind="plumes", level=0.3, size=500, seed=seed)
    result = radmap.gp(site.survey, **site.site, like=site.truth)
    assert result.settings["compact_sources"] == []
    assert np.mean(abs(result.estimate - site.truth.estimate) < 2 * result.sigma) > 0.85


def test_a_forest_reads_what_lies_under_it():
    site = radmap.simulate(size=500, height=50, level=8000, forest=True, seed=11)
    result = radmap.gp(site.survey, **site.site, like=site.truth, reference_height=50)
    wooded = site.dsm.on(result.grid).estimate - site.dem.on(result.grid).estimate > 4
    assert result.estimate[wooded].mean() == pytest.approx(site.truth.estimate[wooded].mean(), rel=0.15)


def with_lake(shielding=0.97):
    scene, *_ = flown("fallout", 56, seed=2, river=False)
    x, y = scene.site.lattice.centres()
    water = ((x < 260) & (y < 400)).astype(float)
    site = SiteInMemory(scene.site.lattice, replace(scene.site.whole, water=water))
    return replace(scene, site=site, ground=scene.ground * (1 - shielding * water))


@both
@pytest.mark.parametrize("background", [0, 900])
def test_a_background_that_a_lake_shows_stays_in_the_map_and_widens_sigma(method, background):
    scene = with_lake()
    fit = method.fit(*surveyed(scene, background=background))
    estimate = drawn(fit, scene.lattice)
    assert fit.settings["possible_background"] == pytest.approx(background, abs=120)
    assert estimate.value.mean() == pytest.approx(scene.truth.mean() + background, rel=0.03)
    assert np.mean(abs(estimate.value - scene.truth) < 2 * estimate.sigma) > 0.85


def test_a_lake_that_has_dried_up_is_not_taken_for_background():
    scene = with_lake(shielding=0)
    fit = gp.fit(*surveyed(scene))
    estimate, bed = drawn(fit, scene.lattice), scene.on_cells(scene.site.whole.water) == 1
    assert fit.settings["possible_background"] == 0
    assert estimate.value[bed].mean() == pytest.approx(scene.truth[bed].mean(), rel=0.05)
    assert np.mean(abs(estimate.value - scene.truth) < 2 * estimate.sigma) > 0.85


@both_tools
def test_a_point_source_lands_on_its_own_cell_with_its_strength(tool):
    result = tool(flight(), crs=UTM, cell_size=10)
    row, column = np.unravel_index(np.nanargmax(result.estimate), result.estimate.shape)
    assert result.grid.xy(row + 0.5, column + 0.5) == pytest.approx(SPOT)
    (source,) = result.settings["compact_sources"]
    strength = 4000 * HEIGHT**2 * np.exp(0.007 * HEIGHT) * 2 * np.pi * exp1(0.007 * HEIGHT)
    assert source["strength"] == pytest.approx(strength, rel=0.06)


@both_tools
@pytest.mark.parametrize("case", ["hover", "constant", "one line", "net of background", "zeros"])
def test_odd_surveys_give_their_level(tool, case):
    table, rng = flight().assign(cps=1000.0), np.random.default_rng(0)
    tables = {
        "hover": pd.concat([table[:1]] * 30).assign(cps=rng.poisson(1000, 30)),
        "constant": table,
        "one line": table[:21].assign(cps=rng.poisson(1000, 21)),
        "net of background": table.assign(cps=rng.normal(8, 10, len(table))),
        "zeros": table.assign(cps=0.0),
    }
    result = tool(tables[case], crs=UTM)
    assert 0 <= np.nanmin(result.estimate) <= np.nanmax(result.estimate) < 1.5 * tables[case].cps.mean() + 0.5
    assert np.nanmedian(result.estimate) == pytest.approx(tables[case].cps.mean(), rel=0.2, abs=0.5)
    assert np.isfinite(result.sigma[np.isfinite(result.estimate)]).all()


@both
@pytest.mark.skipif(pick_device().type == "cpu", reason="no GPU on this machine")
def test_a_gpu_gives_the_cpus_map(method):
    scene, readings, context = flown("fallout")
    cpu, gpu = (drawn(method.fit(readings, replace(context, device=d)), scene.lattice) for d in ("cpu", None))
    assert rms((gpu.value - cpu.value) / cpu.sigma) < 0.2
