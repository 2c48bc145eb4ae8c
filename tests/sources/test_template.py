import numpy as np
import pytest
from walks import walked

from radmap_core.methods.source_gp.detector import Detector
from radmap_core.methods.source_gp.paper import fit_template
from radmap_core.methods.source_gp.sample import Scales, fresh, thinned, worth
from radmap_core.methods.source_gp.template import Template
from radmap_core.methods.track import Hold, Track
from radmap_core.physics import rooms


def published(x, y, at, strength, direction, half_angle, width, leakage, background):
    """Equations 1 and 2 of the paper, without the logarithm."""
    off = np.abs((np.arctan2(y - at[1], x - at[0]) - direction + np.pi) % (2 * np.pi) - np.pi)
    profile = leakage + (1 - leakage) / (1 + np.exp((off - half_angle) / width))
    return strength * profile / ((x - at[0]) ** 2 + (y - at[1]) ** 2 + 0.09) + background


@pytest.mark.parametrize("direction", [0.2, 1.7, 3.1, -2.0])
def test_the_papers_eight_parameters_are_recovered(direction):
    x, y = np.random.default_rng(0).uniform(-4, 4, (2, 1500))
    value = published(x, y, (0.3, -0.2), 80, direction, 0.25, 0.04, 0.01, 0.2)
    template, _ = fit_template(x + 1j * y, value, 1.0)
    assert template.rate(x + 1j * y) == pytest.approx(value, rel=1e-3)
    assert template.sources[0][:2] == pytest.approx([0.3, -0.2], abs=1e-3)


def test_every_derivative_matches_finite_differences():
    readings = walked(rooms.make_room("beam"), rooms.Detector(hold=2))
    exposure = Detector(Track.of(readings), Hold.of(readings)).exposure(readings[20:])
    beam = np.array([1.5, 3, 4, -1, 0.2, -1.3, -3, -5, -3, -0.6])
    template = Template(np.array([-1.5, 2.3, 0.6, -0.2, 0.08]), (beam, np.array([6, 2, 1, -0.5])), 0.007)
    rate, slopes = exposure.slopes(template)
    assert rate == pytest.approx(exposure.expected(template))
    for nudge, slope in zip(1e-6 * np.eye(len(slopes)), slopes, strict=True):
        up, down = (exposure.expected(template.with_vector(template.vector + by)) for by in (nudge, -nudge))
        assert np.abs((up - down) / 2e-6 - slope).sum() < 1e-4 * np.abs(slope).sum()


def test_repeats_of_a_held_display_count_once():
    readings = walked(rooms.make_room("beam"), rooms.Detector(hold=2))
    assert np.array_equal(fresh(readings, Track.of(readings), Hold.of(readings)).time, readings.time[::2])


def test_a_parked_robot_is_worth_a_few_readings():
    weight = worth(np.append(np.arange(1, 11), np.zeros(1000)).astype(complex), 0.5)
    assert weight[:10] == pytest.approx(1)
    assert 2 < weight[10:].sum() < 4


def test_the_floor_is_about_ten_counts():
    readings = walked(rooms.make_room("empty"), rooms.Detector(sensitivity=100))
    assert Scales.of(readings).floor == pytest.approx(0.1, rel=0.3)


def test_thinning_keeps_a_small_hot_spot():
    room = rooms.Room(300, 200, (rooms.Emitter(150, 100, 20, core=1),))
    readings = walked(room, rooms.Detector(sensitivity=300), sweeps=60, speed=1.0)
    sample = thinned(readings, Scales.of(readings), 500)
    assert len(sample) <= 500 < len(readings) / 20
    assert (sample.value > 1).sum() >= 0.8 * (readings.value > 1).sum() > 3
