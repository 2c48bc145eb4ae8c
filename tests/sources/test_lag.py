from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tiny_surveys import UTM
from walks import context_of, walked

import radmap_core
from radmap_core.errors import OptionError
from radmap_core.mapping.job import open_job
from radmap_core.methods.base import Readings
from radmap_core.methods.lag import SHARES, Response, estimate_lag
from radmap_core.methods.track import Hold, Track
from radmap_core.physics.rooms import Detector, Room, make_room

SPEED = 20


def flown(lag, seed=0, one_way=False, ground=None):
    """Sixteen lines 50 m apart, with a pause for each turn."""
    line, step = np.divmod(np.arange(16 * 60), 60)
    way = np.where((line % 2 == 0) | one_way, 1, -1)
    x, y = 50.0 * line, 600 + way * SPEED * (step - 29.5)
    ground = ground or Room(1500, 1500, background=2000, patchiness=0.5, seed=seed).rate
    value = np.random.default_rng(seed).poisson(ground(x, y - way * SPEED * lag)).astype(float)
    return Readings(x, y, value, time=80.0 * line + step)


def found(readings):
    return estimate_lag(readings, context_of(readings))


def test_the_response_has_the_moments_of_a_window_and_of_an_exponential():
    for response, variance in ((Response(2, window=3), 9 / 12), (Response(2, time_constant=3), 9)):
        assert SHARES @ response.delays == pytest.approx(2)
        assert SHARES @ (response.delays - 2) ** 2 == pytest.approx(variance, rel=0.06)


@pytest.mark.parametrize("lag", [-1.5, 0.7, 2.0, 5.0])
def test_opposite_lines_give_the_lag(lag):
    assert found(flown(lag)).clear == pytest.approx(lag, abs=0.15)


def test_no_lag_is_invented():
    assert [found(flown(0, seed)).clear for seed in range(30)] == [0] * 30
    assert [found(flown(3, seed, ground=lambda x, y: 500 + 0 * x)).clear for seed in range(30)] == [0] * 30


def test_stripes_across_the_lines_are_no_lag():
    assert found(flown(0, ground=lambda x, y: 2000 + 1500 * np.sin((y + 0.8 * x) / 60))).clear == 0


def test_lines_flown_one_way_tell_nothing():
    assert [found(flown(3, seed, one_way=True)).clear for seed in range(10)] == [0] * 10


def test_points_move_back_along_the_track_but_not_across_a_pause():
    readings = replace(flown(0), height=np.tile(np.arange(60.0) + 30, 16))
    moved = Track.of(readings).moved(readings, 2.5)
    assert moved.y[10] == pytest.approx(readings.y[10] - 2.5 * SPEED)
    assert moved.height[10] == pytest.approx(37.5)
    assert moved.y[70] == pytest.approx(readings.y[70] + 2.5 * SPEED)
    assert (moved.x[61], moved.y[61]) == (readings.x[60], readings.y[60])


def test_points_with_no_time_or_off_the_track_stay():
    points = Readings(np.array([0.0, 400]), np.array([200.0, 200]), np.ones(2), time=np.array([np.nan, 10]))
    assert np.array_equal(Track.of(flown(0)).moved(points, 3).xy, points.xy)


def test_two_interleaved_detectors_trace_no_track():
    readings = flown(0)
    assert Track.of(replace(readings, x=readings.x + 500 * (np.arange(len(readings)) % 2))) is None


def test_a_held_display_is_told_from_low_counts():
    held = walked(make_room("beam"), Detector(hold=3))
    hold = Hold.of(held[held.x < 5])
    assert hold.period == 3
    assert hold.age(held.time) == pytest.approx(held.time % 3, abs=1e-9)
    assert Hold.of(walked(make_room("empty"), Detector(sensitivity=2))) is None


def table_of(readings):
    columns = {"time": readings.time, "x": readings.x + 5e5, "y": readings.y + 4e6, "cps": readings.value}
    return pd.DataFrame(columns).assign(height=30)


def test_a_stated_lag_serves_any_method_in_fit_and_in_predict():
    table = table_of(flown(3))
    out = table.index // 60 % 4 == 1
    errors = [
        radmap_core.predict(table[~out], at=table[out].drop(columns="cps"), crs=UTM, method="idw", lag=lag)
        .frame["predicted"]
        .sub(table["cps"][out].to_numpy())
        .std()
        for lag in (0, 3)
    ]
    assert errors[1] < 0.5 * errors[0]


def test_the_lag_is_fitted_only_when_asked_and_only_to_the_readings_given():
    job = open_job(table_of(flown(3)), {"crs": UTM})
    assert "lag" not in job.fit("idw").settings
    assert job.fit("idw", fit_lag=True).settings["lag"] == pytest.approx(3, abs=0.15)
    prompt = replace(job.readings, value=flown(0).value)
    assert job.method("idw", fit_lag=True)(prompt, job.context).settings["lag"] == 0


def test_a_stated_lag_needs_times():
    with pytest.raises(OptionError, match="--lag needs times"):
        radmap_core.idw(table_of(flown(0)).drop(columns="time"), crs=UTM, lag=2)
