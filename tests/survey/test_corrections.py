import numpy as np
import pandas as pd
import pytest
import shapely
from survey_files import SOUTH, START, UTM, WEST, flight, shapes

from radmap_core import RadMapError
from radmap_core.survey.load import load_survey


def load(table, **options):
    return load_survey(table, {"crs": UTM, **options})


@pytest.mark.parametrize("live", [{"live_time": 0.8}, {"live_time": 800}, {"LiveuSec": 800_000}])
def test_counts_and_live_time_give_the_rate_and_its_noise(live):
    table = flight().rename(columns={"cps": "counts"}).assign(**live, p1=40)
    loaded = load(table, background=100, windows=["p1"])
    assert (loaded.survey.unit, loaded.background) == ("cps", 100)
    np.testing.assert_allclose(loaded.readings.value, table.counts / 0.8 - 100)
    np.testing.assert_allclose(loaded.readings.variance, table.counts / 0.8**2)
    np.testing.assert_allclose(loaded.measured, table.counts / 0.8)
    np.testing.assert_allclose(loaded.windows, 50)


def test_the_variance_of_a_fast_log_matches_its_scatter():
    rate = np.random.default_rng(0).poisson(30, 4000) * 10
    readings = load(flight(40, 100).assign(cps=rate, time=np.arange(4000) / 10)).readings
    assert readings.variance.mean() == pytest.approx(rate.var(), rel=0.06)


def test_dead_time_undoes_the_loss_and_is_never_added_to_live_time():
    true = flight().cps
    table = flight().assign(cps=true / (1 + true * 120e-6))
    np.testing.assert_allclose(load(table, dead_time=120).readings.value, true)
    with pytest.raises(RadMapError, match="drop --dead-time"):
        load(table.assign(live_time=0.9), dead_time=120)


def test_flights_with_fewer_crystals_are_scaled_to_the_whole_array():
    table = flight().assign(NumDet=[3] * 75 + [6] * 75, cps=[500] * 75 + [1000] * 75)
    readings = load(table).readings
    assert (set(readings.value), set(readings.variance)) == ({1000}, {2000, 1000})


def test_net_values_below_zero_are_kept_with_no_counting_variance():
    readings = load(flight().assign(cps=lambda table: table.cps - 2050)).readings
    assert (len(readings), readings.value.min() < 0, readings.variance) == (150, True, None)


def test_background_is_measured_far_from_the_shore():
    table = flight(2, 200).assign(height=30)
    table["cps"] = np.random.default_rng(0).poisson(80 + 3000 * np.exp(-(table.y - SOUTH - 200).clip(0) / 50))
    lake = shapes(shapely.box(WEST - 3000, SOUTH + 200, WEST + 3000, SOUTH + 5000))
    assert load(table, water=lake, background="water").background == pytest.approx(80, abs=2)
    with pytest.raises(RadMapError, match="too few to measure"):
        load(table[:60], water=lake, background="water")
    with pytest.raises(RadMapError, match="above nearly every reading"):
        load(table, background=5000)


def test_windows_stand_in_for_a_missing_total_and_stay_with_their_rows():
    table = flight().assign(p1=lambda t: t.cps - 7.0, p2=7).drop(columns="cps").sample(frac=1, random_state=0)
    table.iloc[3, -2] = np.nan
    loaded = load(table, windows=["P1", "p2"])
    assert loaded.flags == {"no value": 1}
    np.testing.assert_array_equal(loaded.windows.sum(1), loaded.readings.value)


def ground(x, y):
    """A gradient across the lines, and a broad plume."""
    east, north = x - WEST, y - SOUTH
    return 3000 * np.exp(east / 900) + 4000 * np.exp(-((east - 500) ** 2 + (north - 300) ** 2) / 2 / 150**2)


def level(gains, field=ground, seed=0):
    """The error of each line's level after levelling, for lines flown with these gains."""
    table, line = flight(len(gains), 80), np.arange(len(gains) * 80) // 80
    truth = field(table.x, table.y)
    table["cps"] = np.random.default_rng(seed).poisson(truth * gains[line])
    return pd.Series(np.log(load(table, level=True).readings.value / truth)).groupby(line).mean().to_numpy()


@pytest.mark.parametrize("seed", range(3))
def test_levelling_removes_stripes(seed):
    errors = np.random.default_rng(seed).normal(0, 0.05, 30)
    left = level(np.exp(errors), seed=seed)
    assert np.diff(left).std() < 0.35 * np.diff(errors).std()
    assert left.std() < 0.7 * errors.std()


@pytest.mark.parametrize("width", [1, 40, 100])
@pytest.mark.parametrize("excess", [0.15, 0.6, 4])
def test_levelling_keeps_a_gradient_and_a_real_hot_line(width, excess):
    def field(x, y):
        return ground(x, y) * (1 + excess * np.exp(-((x - WEST - 600) ** 2) / 2 / width**2))

    assert np.abs(level(np.ones(30), field)).max() < 0.01


def test_a_hot_line_survives_among_striped_ones():
    gains = np.exp(np.random.default_rng(1).normal(0, 0.04, 30))
    gains[15] = 1
    assert abs(level(gains, lambda x, y: ground(x, y) * (1 + 0.6 * (x == WEST + 600)))[15]) < 0.03


def test_a_tie_line_levels_one_flight_to_another_and_folds_refit_it():
    table = flight(20, 80)
    table.loc[800:, "time"] += 5000
    tie = pd.DataFrame(
        {"x": WEST + 8.0 * np.arange(96), "y": SOUTH + 320, "time": START + 9000 + np.arange(96)}
    )
    table = pd.concat([table, tie], ignore_index=True)
    truth = ground(table.x, table.y).to_numpy()
    table["cps"] = np.random.default_rng(0).poisson(truth * np.where(table.index < 800, 1.3, 1))
    loaded = load(table, level=True)
    ratio = loaded.readings.value / truth
    assert ratio[:800].mean() / ratio[800:1600].mean() == pytest.approx(1, abs=0.02)
    without_tie = loaded.only(np.arange(1600)).readings.value / truth[:1600]
    assert without_tie[:700].mean() / without_tie[900:].mean() == pytest.approx(1.3, abs=0.03)
