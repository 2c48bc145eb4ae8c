import numpy as np
import pytest

from radmap_core.methods import cascade


def grown(function, units=None):
    rng = np.random.default_rng(0)
    train, test = rng.uniform(-2, 2, (2, 500, 2))
    target = function(train) + 0.02 * rng.standard_normal(500)
    network = cascade.grow(
        train, target, np.ones(500), lambda net: np.corrcoef(net(test), function(test))[0, 1], rng, units
    )
    return network, np.std(network(test) - function(test)) / np.std(function(test))


def saddle(points):
    return points[:, 0] * points[:, 1] + 0.2 * points[:, 0]


def test_without_units_it_is_least_squares():
    network, _ = grown(lambda points: 1 + points @ [2, -3], units=0)
    assert network(np.array([[0.0, 0], [1, 0], [0, 1]])) == pytest.approx([1, 3, -2], abs=0.07)


def test_units_learn_what_a_plane_cannot():
    assert grown(saddle, units=0)[1] > 0.9
    network, error = grown(saddle)
    assert error < 0.2
    assert 2 <= network.units <= cascade.MAX_UNITS


def test_earlier_units_stay_frozen():
    small, large = grown(saddle, units=2)[0], grown(saddle, units=5)[0]
    assert np.array_equal(large.hidden[:2, :5], small.hidden)


def test_inputs_beyond_training_are_held_at_its_edge():
    network, _ = grown(saddle, units=3)
    assert network(np.array([[1e9, -1e9]])) == pytest.approx(network(np.array([[2.0, -2.0]])))
