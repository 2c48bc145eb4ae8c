import numpy as np
import pandas as pd
import pytest
from pyproj import Geod
from survey_files import SOUTH, START, UTM, WEST, flight, in_degrees, messages, written

import radmap_core
from radmap_core.survey.load import load_points, load_survey


def load(table, **options):
    return load_survey(table, {"crs": UTM, **options})


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("row", [0, 70, 149])
def test_one_stray_fix_does_not_widen_the_map(timed, row):
    table = in_degrees(flight() if timed else flight().drop(columns="time"))
    stray = table.copy()
    stray.loc[row, "longitude"] += 5.7
    assert load_survey(stray, {}).flags == {"position jump": 1}
    maps = [radmap_core.rasterize(t, cell_size=10) for t in (stray, table.drop(row))]
    assert maps[0].grid == maps[1].grid


def test_a_short_leap_and_back_is_a_jump_and_lines_that_start_anew_are_not():
    table = flight()
    table.loc[60:62, "x"] += 900
    assert load(table).flags == {"position jump": 3}
    same_way = flight(12, 40).assign(y=SOUTH + 8.0 * (np.arange(480) % 40))
    loaded = load(same_way)
    assert loaded.flags == {}
    np.testing.assert_array_equal(loaded.readings.line, np.arange(480) // 40)


def test_no_fix_zero_position_and_duplicates_make_one_message():
    table = in_degrees(flight()).assign(gps_fix=1)
    table.loc[3, "gps_fix"] = 0
    table.loc[5, ["longitude", "latitude"]] = 0
    with messages() as heard:
        load_survey(pd.concat([table, table[10:12]]), {})
    assert heard == ["the table: 148 readings in cps; 4 left out (1 no fix, 1 zero position, 2 duplicate)."]


def test_a_high_reading_is_kept_and_a_ceiling_is_flagged_but_kept():
    table = flight()
    table.loc[80, "cps"] = 10**8
    assert (load(table).flags, load(table).readings.value.max()) == ({}, 10**8)
    table.loc[70:85, "cps"] = 65535
    assert (load(table).flags, len(load(table).readings)) == ({"saturated": 16}, 150)


@pytest.mark.parametrize("time", [START + np.arange(30), START, None])
def test_a_hover_with_constant_values_keeps_every_reading(time):
    table = pd.DataFrame({"x": [WEST] * 30, "y": SOUTH, "cps": 500, "time": time})
    loaded = load(table)
    assert (len(loaded.readings), loaded.survey.on_ground) == (30, False)


@pytest.mark.parametrize(
    ("step", "options", "on_ground"),
    [
        (8, {}, False),
        (1.2, {}, True),
        (1.2, {"height": 20}, False),
        (8, {"height": "1"}, True),
        (8, {"crs": "local"}, True),
        (8, {"crs": "local", "height": 30}, False),
    ],
)
def test_what_makes_a_ground_survey(step, options, on_ground):
    assert load(flight(spacing=step, step=step), **options).survey.on_ground == on_ground


def test_lines_are_found_from_the_turns_and_a_tie_line_stands_alone():
    table = flight(8, 40)
    tie = pd.DataFrame({"x": WEST + 280 - 8.0 * np.arange(1, 36), "y": SOUTH - 10, "cps": 2000})
    table = pd.concat([table, tie]).assign(time=START + np.arange(355))
    turned = (table.x - WEST + 1j * (table.y - SOUTH)).to_numpy() * np.exp(0.6j)
    noise = np.random.default_rng(0).normal(0, 0.7, (2, 355))
    line = load(table.assign(x=WEST + turned.real + noise[0], y=SOUTH + turned.imag + noise[1])).readings.line
    assert line.max() == 8
    assert np.mean(line == np.arange(355) // 40) > 0.95


@pytest.mark.parametrize("middle", [180, 144, 0])
def test_distances_hold_across_the_date_line_and_zone_boundaries(middle):
    longitude = (middle + np.linspace(-0.01, 0.01, 40) + 180) % 360 - 180
    readings = load_survey(pd.DataFrame({"lon": longitude, "lat": -17.0, "cps": np.arange(40)}), {}).readings
    true = Geod(ellps="WGS84").line_length(longitude, [-17] * 40)
    assert len(readings) == 40
    assert np.hypot(
        *(readings.xy[readings.value == 39] - readings.xy[readings.value == 0])[0]
    ) == pytest.approx(true, rel=2e-3)
    assert readings.value[readings.x.argmax()] == 39


def test_a_survey_wider_than_a_zone_is_still_in_true_metres():
    longitude = np.linspace(130, 148, 19)
    readings = load_survey(pd.DataFrame({"lon": longitude, "lat": 35.0, "cps": 1}), {}).readings
    true = Geod(ellps="WGS84").line_lengths(longitude, [35] * 19)
    np.testing.assert_allclose(np.hypot(*np.diff(readings.xy, axis=0).T), true, rtol=2e-3)


def test_points_from_a_file_keep_their_spelling(tmp_path):
    text = "id,time,x,y\n007,2024-05-01T06:00:03Z,500000,4150000\n"
    rows, points = load_points(written(tmp_path, "at.csv", text), {"crs": UTM}, load(flight()))
    assert (rows.to_csv(index=False, lineterminator="\n"), points.time[0]) == (text, START + 3)


def test_points_keep_every_row_and_share_the_survey_lines_and_clock():
    table = flight().assign(line=[f"L{n}" for n in np.arange(150) // 25], height=30.0)
    loaded = load(table[table.line != "L2"])
    at = table.drop(columns="cps").iloc[[140, 60, 5, 6, 7]].assign(height=[50, np.nan, 20, -4, 20])
    at.iloc[4, 1] = np.nan
    rows, points = load_points(at, {"crs": UTM}, loaded)
    pd.testing.assert_frame_equal(rows, at.reset_index(drop=True))
    np.testing.assert_array_equal(points.x, [WEST + 200, WEST + 80, WEST, np.nan, np.nan])
    np.testing.assert_array_equal(points.height[:3], [50, 30, 20])
    np.testing.assert_array_equal(points.time, at.time)
    assert (points.line[0], points.line[2]) == (loaded.readings.line[-1], loaded.readings.line[0])
    assert points.line[1] not in loaded.readings.line
