from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.special import erf
from scipy.stats import spearmanr
from walks import context_of, log_error, map_and_truth, walked

from radmap_core.methods import kriging, source_gp
from radmap_core.methods.base import Readings
from radmap_core.methods.source_gp.gate import LOOSE_TOLERANCE
from radmap_core.methods.source_gp.paper import Gate
from radmap_core.methods.source_gp.template import DIRECTION
from radmap_core.physics.rooms import Detector, Emitter, Room, make_room

SLOW = Detector(5, delay=2, time_constant=1, hold=2)  # a mean lag of 3.5 s


def fitted(readings, model="full", **known):
    return source_gp.fit(readings, context_of(readings, **known), model)


@cache
def surveyed(kind, seed):
    room = make_room(kind, seed)
    readings = walked(room, SLOW, seed=seed)
    return room, readings, fitted(readings)


def nearest(sources, emitter):
    return min(sources, key=lambda source: np.hypot(source["x"] - emitter.x, source["y"] - emitter.y))


@pytest.mark.parametrize("seed", [100, 101])
@pytest.mark.parametrize("kind", ["beam", "beams", "bare", "scatter"])
def test_sources_are_counted_and_placed(kind, seed):
    room, _, fit = surveyed(kind, seed)
    assert len(fit.settings["sources"]) == len(room.emitters)
    assert fit.settings["lag"] == pytest.approx(3.5, abs=0.5)
    for emitter in room.emitters:
        source = nearest(fit.settings["sources"], emitter)
        assert abs(source["x"] - emitter.x) < 3 * source["x_sigma"] < 1
        assert abs(source["y"] - emitter.y) < 3 * source["y_sigma"] < 1
        assert source["strength"] == pytest.approx(emitter.strength, rel=0.35)
        assert source["kind"] == ("bare" if emitter.direction is None else "collimated")
        if emitter.direction is not None:
            assert abs((source["direction"] - emitter.direction + 180) % 360 - 180) < 3
            assert source["half_angle"] == pytest.approx(emitter.half_angle, abs=3)


@pytest.mark.parametrize("kind", ["beam", "beams"])
def test_the_map_halves_the_error_of_kriging_and_its_sigma_holds(kind):
    room, readings, fit = surveyed(kind, 100)
    estimate, truth = map_and_truth(fit, room)
    plain = map_and_truth(kriging.fit(readings, context_of(readings)), room)[0]
    assert log_error(estimate.value, truth).mean() < min(0.04, log_error(plain.value, truth).mean() / 2)
    assert np.mean(np.abs(estimate.value - truth) < 2 * estimate.sigma) > 0.9


def test_sigma_is_widest_at_the_edge_of_a_beam():
    room, _, fit = surveyed("beam", 100)
    beam = room.emitters[0]
    angles = np.radians(beam.direction + beam.half_angle * np.array([0, 1.1, 3]))
    estimate = fit.predict(Readings(beam.x + 2 * np.cos(angles), beam.y + 2 * np.sin(angles), angles))
    axis, edge, outside = estimate.sigma / (estimate.value + 1)
    assert edge > 1.5 * max(axis, outside)


def test_held_out_readings_are_predicted_with_their_lag():
    _, readings, _ = surveyed("beam", 101)
    out = (readings.x > 3) & (readings.x < 4.5)
    estimate = fitted(readings[~out], track=readings).predict(readings[out])
    error = log_error(estimate.value, readings.value[out])
    assert error.mean() < 0.06
    assert np.mean(np.abs(estimate.value - readings.value[out]) < 2 * estimate.sigma) > 0.88
    assert spearmanr(estimate.sigma / (estimate.value + 1), error).statistic > 0


@pytest.mark.parametrize("seed", range(100, 104))
@pytest.mark.parametrize("kind", ["empty", "patchy"])
def test_a_field_with_no_source_gets_none(kind, seed):
    assert surveyed(kind, seed)[2].settings["sources"] == []


def test_stations_far_apart_get_no_source():
    x, y = np.random.default_rng(0).uniform(0, 3e5, (2, 200))
    assert fitted(Readings(x, y, 100 + 1e12 / ((x - 1e5) ** 2 + (y - 1e5) ** 2))).settings["sources"] == []


@pytest.mark.parametrize("model", ["full", "paper"])
@pytest.mark.parametrize("rows", [slice(1), slice(5), slice(None)])
@pytest.mark.parametrize("level", [0.0, 3.0])
def test_an_even_field_stays_even(model, rows, level):
    room, readings, _ = surveyed("empty", 100)
    fit = fitted(replace(readings, value=np.full(len(readings), level))[rows], model)
    assert fit.settings["sources"] == []
    assert map_and_truth(fit, room)[0].value == pytest.approx(level, abs=1e-3)


@pytest.mark.parametrize("model", ["full", "paper"])
def test_the_unit_does_not_change_the_map(model):
    room, readings, _ = surveyed("beam", 100)
    micro = map_and_truth(fitted(readings, model, unit="µSv/h"), room)[0]
    nano = map_and_truth(fitted(replace(readings, value=1000 * readings.value), model, unit="nSv/h"), room)[0]
    assert nano.value / 1000 == pytest.approx(micro.value, rel=1e-2, abs=1e-3)


def test_an_hour_parked_changes_little():
    room, readings, fit = surveyed("beam", 100)
    last, hour = readings[[-1] * 3600], np.arange(1, 3601)
    parked = replace(last, value=1.3 * room.rate(last.x, last.y), time=last.time + hour)
    both = (np.append(getattr(readings, name), getattr(parked, name)) for name in ("x", "y", "value", "time"))
    x, y, value, time = both
    longer = map_and_truth(fitted(Readings(x, y, value, time=time)), room)[0]
    assert log_error(longer.value, map_and_truth(fit, room)[0].value).mean() < 0.025


def test_a_stated_lag_is_kept():
    assert fitted(surveyed("beam", 100)[1], lag=3.0).settings["lag"] == 3.0


def test_a_detector_beside_the_logged_position_is_found():
    room = make_room("beam", 100)
    readings = walked(room, Detector(20))
    logged = readings.x + 1j * readings.y - 0.12j * np.sign(np.gradient(readings.x + 1j * readings.y))
    fit = fitted(replace(readings, x=logged.real, y=logged.imag))
    assert fit.settings["detector_offset"] == pytest.approx(0.12, abs=0.05)


def test_one_high_reading_stays_in_the_map():
    _, readings, _ = surveyed("bare", 100)
    readings = replace(readings, value=np.where(readings.time // 2 == 20, 50.0, readings.value))
    fit = fitted(readings)
    assert len(fit.settings["sources"]) == 1
    assert fit.predict(readings[[40]]).value[0] > 25


def test_hot_spots_on_uneven_ground_are_found_in_cps():
    spots = (Emitter(60, 50, 3e4, core=1), Emitter(140, 100, 1e5, core=1))
    room = Room(200, 150, spots, background=120, patchiness=0.2)
    sources = fitted(walked(room, Detector(1, delay=1), sweeps=16, speed=1.3), unit="cps").settings["sources"]
    assert [source["kind"] for source in sources] == ["bare", "bare"]
    for spot in spots:
        source = nearest(sources, spot)
        assert np.hypot(source["x"] - spot.x, source["y"] - spot.y) < 1.5


def outdoors(rate, wander, seed):
    """Lines 3 m apart, under a GNSS fix that wanders by `wander` metres."""
    rng, (line, step) = np.random.default_rng(seed), np.divmod(np.arange(1200), 60)
    x, y = 3.0 * line, np.where(line % 2, 59.0 - step, step)
    error = gaussian_filter1d(rng.normal(size=(2, 1200)), 15, axis=1)
    logged = np.array([x, y]) + wander * error / error.std()
    return Readings(*logged, rng.poisson(100 * (0.1 + rate(x, y))) / 100, time=np.arange(1200.0))


def point(east, north, strength):
    return lambda x, y: strength / ((x - east) ** 2 + (y - north) ** 2 + 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_contaminated_patch_does_not_pass_for_sources(seed):
    def across(offset):
        return (erf((4 - offset) / 1.5) + erf((4 + offset) / 1.5)) / 2

    readings = outdoors(lambda x, y: 3 * across(x - 30) * across(y - 30), seed / 2, seed)
    assert fitted(readings).settings["gate"] != "adequate"


@pytest.mark.parametrize("seed", range(3))
def test_a_wandering_fix_adds_no_source_and_a_close_pair_stays_two(seed):
    one, other = point(25, 30, 50), point(31, 35, 20)
    assert [source["kind"] for source in fitted(outdoors(one, 2, seed)).settings["sources"]] == ["bare"]
    assert len(fitted(outdoors(lambda x, y: one(x, y) + other(x, y), 0.3, seed)).settings["sources"]) == 2


def test_the_papers_gate_passes_one_beam_and_rejects_wrong_templates():
    room, readings, full = surveyed("beam", 100)
    fit = fitted(readings, "paper", unit="µSv/h")
    assert fit.settings["gate"] == "adequate"
    errors = [
        log_error(estimate.value, truth).mean()
        for estimate, truth in map(map_and_truth, (full, fit), [room] * 2)
    ]
    assert errors[0] < errors[1] < 0.2
    turned = fit.template.vector
    turned[1 + DIRECTION] += np.pi / 2
    gate = Gate(readings, context_of(readings, unit="µSv/h"))
    assert gate.misfit(fit.template.with_vector(turned)) > 2 * LOOSE_TOLERANCE
    assert gate.misfit(fit.template.without(0)) > 2 * LOOSE_TOLERANCE


def test_the_papers_model_falls_back_to_a_plain_process():
    room = Room(8, 6, (Emitter(1, 1.5, 200, 0), Emitter(7, 4.5, 200, 180)))
    fit = fitted(walked(room), "paper", unit="µSv/h")
    assert (fit.settings["gate"], fit.settings["sources"]) == ("rejected", [])
    estimate, truth = map_and_truth(fit, room)
    assert log_error(estimate.value, truth).mean() < 0.2
