import numpy as np
import pytest
from scipy.spatial import cKDTree
from tiny_surveys import lawn, readings_at

from radmap_core.mapping.coverage import covered, reach
from radmap_core.methods.geometry import line_spacing
from radmap_core.physics.lattice import Lattice

RNG = np.random.default_rng(0)
BLOCK = lawn(10, 50, 5, 500)[0]
TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])


def road(count, bend, seed):
    heading = np.cumsum(np.random.default_rng(seed).normal(0, bend, count))
    return np.cumsum(15 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)


@pytest.mark.parametrize(
    "xy",
    [
        pytest.param(BLOCK, id="block"),
        pytest.param(BLOCK @ TURN + 4e6, id="turned"),
        pytest.param(lawn(10, 50, 5, 500, 0)[0], id="exact"),
        pytest.param(lawn(10, 50, 50, 500, 0)[0], id="square grid"),
        pytest.param(lawn(3, 50, 1, 500)[0], id="three lines"),
        pytest.param(lawn(6, 50, 0.2, 300, 2)[0], id="dense and noisy"),
        pytest.param(np.concatenate([BLOCK, BLOCK + 9000]), id="two distant blocks"),
        pytest.param(np.concatenate([BLOCK, RNG.normal(200, 0.5, (2000, 2))]), id="long hover"),
        pytest.param(np.concatenate([BLOCK, lawn(10, 50, 5, 500, 0.2, 1)[0] + 1]), id="flown twice"),
        pytest.param(np.concatenate([BLOCK, lawn(2, 300, 5, 450)[0][:, ::-1] + [0, 90]]), id="tie lines"),
    ],
)
def test_the_spacing_of_lines_is_found(xy):
    assert line_spacing(xy) == pytest.approx(50, rel=0.12)
    assert line_spacing(RNG.permutation(xy)) == pytest.approx(line_spacing(xy))


@pytest.mark.parametrize(
    "xy",
    [
        pytest.param(lawn(1, 0, 15, 3000, 0)[0], id="straight"),
        pytest.param(lawn(2, 1000, 15, 6000)[0], id="two roads"),
        pytest.param(
            1000 * np.exp(1j * np.arange(0, 6.28, 0.015)).view(float).reshape(-1, 2), id="ring road"
        ),
        *(pytest.param(road(1000, 0.04, seed), id=f"road {seed}") for seed in range(4)),
    ],
)
def test_a_lone_track_claims_only_a_few_steps(xy):
    assert 14 < line_spacing(xy) < 90


def test_scattered_stations_leave_no_holes():
    xy = RNG.uniform(0, 1e5, (300, 2))
    readings, spacing = readings_at(xy), line_spacing(xy)
    assert spacing < 2 * 1e5 / 300**0.5
    assert (
        covered(readings, Lattice.covering(5e3, 5e3, 95e3, 95e3, 1000), reach(readings, spacing)).mean()
        > 0.995
    )


@pytest.mark.parametrize(("cell", "distance"), [(10, 3), (10, 47), (1, 30), (0.5, 70)])
def test_covered_cells_are_those_within_reach(cell, distance):
    xy = np.random.default_rng(1).uniform(-100, 700, (40, 2))
    lattice = Lattice.covering(0, 0, 600, 300, cell)
    gap = cKDTree(xy).query(np.stack(lattice.centres(), axis=2))[0]
    seen, slack = covered(readings_at(xy), lattice, distance), max(1.25 * cell, distance / 16)
    assert seen[gap < distance - slack].all()
    assert not seen[gap > distance + slack].any()
    assert seen[lattice.index(*xy[lattice.holds(*xy.T)].T)].all()
