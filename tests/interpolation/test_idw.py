import numpy as np
import pytest
from scipy.spatial.distance import cdist
from tiny_surveys import context_of, lawn, mapped, readings_at

from radmap_core.methods import idw


@pytest.mark.parametrize(
    ("cell", "power", "neighbours"), [(3, 2, 12), (4, 1, 32), (40, 3.5, 5), (5, 2, 1), (9, 0, 900)]
)
def test_equals_the_definition(cell, power, neighbours):
    rng = np.random.default_rng(0)
    xy = np.concatenate([lawn(5, 60, 4, 200, 0.3)[0], rng.normal(100, 4, (80, 2)), [[420, -50]]])
    xy = xy + np.array([500_000, 4_000_000])
    values = rng.lognormal(5, 1, len(xy))
    estimate, x, y = mapped(idw.fit, readings_at(xy, values), cell, power=power, neighbours=neighbours)
    distance = cdist(np.column_stack([x.ravel(), y.ravel()]), xy)
    weight = distance**-power * (distance <= np.sort(distance)[:, :neighbours][:, -1:])
    # In single precision, two readings can tie for the last place.
    assert np.isclose(estimate.value.ravel(), weight @ values / weight.sum(1), rtol=1e-4).mean() > 0.999


def test_a_cell_on_a_reading_takes_its_value_and_repeats_count_once():
    xy = np.array([[5.0, 5.0]] * 30 + [[25.0, 5.0]])
    estimate = mapped(idw.fit, readings_at(xy, [*range(30), 100]))[0]
    np.testing.assert_allclose(estimate.value, [[14.5, 57.25, 100]], rtol=1e-6)


def test_sigma_covers_unseen_readings():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 1000, (900, 2))
    values = 500 + 100 * np.sin(xy[:, 0] / 90) + rng.normal(0, 15, len(xy))
    readings = readings_at(xy[:500], values[:500])
    guess = idw.fit(readings, context_of(readings)).predict(readings_at(xy[500:]))
    assert 0.92 < np.mean(np.abs(guess.value - values[500:]) < 2 * guess.sigma) < 0.995
