import numpy as np
import pytest
import torch
from scipy.integrate import quad
from scipy.special import exp1

from radmap_core.errors import OptionError
from radmap_core.physics.device import pick_device
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.kernels import AirSoilKernel, Kernel
from radmap_core.physics.lattice import Lattice
from radmap_core.physics.terrain import Terrain

MU = 0.007


def plane(height):
    return 2 * np.pi * exp1(MU * height)


def rolling(x, y):
    return 9 * np.sin(x / 130) + 7 * np.cos(y / 170 + 1) + 0.1 * x


def summed_by_brute_force(lattice, x, y, height, elevation):
    """K over each cell: the midpoint rule, with 100 × 100 points in the nearest cells and 5 × 5 in others."""
    z = height + lattice.sample(elevation, np.array([x]), np.array([y]))[0]

    def mean(cx, cy, parts):
        offsets = ((np.arange(parts) + 0.5) / parts - 0.5) * lattice.cell
        px, py = np.broadcast_arrays(cx[:, None, None] + offsets, cy[:, None, None] + offsets[:, None])
        d = np.sqrt((px - x) ** 2 + (py - y) ** 2 + (z - lattice.sample(elevation, px, py)) ** 2)
        return (np.exp(-MU * d) / d**2).mean((1, 2))

    cx, cy = (axis.ravel() for axis in lattice.centres())
    weights, near = mean(cx, cy, 5), np.hypot(cx - x, cy - y) < 3 * lattice.cell
    weights[near] = mean(cx[near], cy[near], 100)
    return weights.reshape(lattice.shape) * lattice.cell**2 / plane(height)


@pytest.mark.parametrize("cell", [0.5, 10, 100])
def test_endless_ground_gives_the_closed_form_at_every_height(cell):
    heights = np.array([1, 2, 5, 24, 30, 100, 300.0])
    x = np.linspace(0.1, 7.9, len(heights)) * cell
    rates = Footprint(Lattice(0, 0, cell, 7, 8), x, -0.7 * x, heights, 30).forward(torch.ones(7, 8))
    assert rates.numpy() == pytest.approx(plane(heights) / plane(30), rel=0.005)


@pytest.mark.parametrize(
    ("height", "surface"),
    [(1, None), (5, None), (30, None), (150, None), (1, lambda x, y: 0.3 * x), (30, rolling), (80, rolling)],
)
def test_each_cell_is_within_one_percent_of_the_integrated_kernel(height, surface):
    lattice = Lattice(-450, 450, 10, 90, 90)
    elevation = surface(*lattice.centres()) if surface else np.zeros(lattice.shape)
    x, y = 13.7, -26.1
    footprint = Footprint(lattice, np.array([x]), np.array([y]), height, height, Terrain(elevation))
    weights = footprint.adjoint(torch.ones(1)).numpy()
    expected = summed_by_brute_force(lattice, x, y, height, elevation)
    inner = np.s_[1:-1, 1:-1]  # the edge cells also stand for all the ground beyond them
    error, distance = np.abs(weights / expected - 1)[inner], np.hypot(*lattice.centres())[inner]
    assert error[distance < 150].max() < 0.01
    assert error[distance < 300].max() < 0.012
    assert (error * expected[inner]).sum() < 0.003 * expected.sum()


def test_the_adjoint_and_the_gradient_match_the_forward():
    rng, lattice = np.random.default_rng(0), Lattice(0, 0, 10, 31, 45)
    terrain = Terrain(3 * rolling(*lattice.centres()), canopy=rng.uniform(0, 15, lattice.shape))
    places = rng.uniform(-30, 480, 50), rng.uniform(-340, 30, 50), rng.uniform(1, 90, 50)
    footprint = Footprint(lattice, *places, 30, terrain)
    ground = torch.tensor(rng.random((3, 31, 45), dtype=np.float32), requires_grad=True)
    rates = torch.tensor(rng.random((3, 50), dtype=np.float32))
    product = (footprint(ground) * rates).sum()
    product.backward()
    assert (ground.grad * ground).sum().item() == pytest.approx(product.item(), rel=1e-5)
    assert torch.allclose(ground.grad[1], footprint.adjoint(rates[1]), atol=1e-6)


def test_an_even_canopy_gives_the_closed_form():
    terrain = Terrain(canopy=np.full((9, 9), 12.0))
    footprint = Footprint(Lattice(0, 90, 10, 9, 9), np.array([44.0]), np.array([47.0]), 50, 50, terrain)
    expected = exp1(MU * 50 + 0.061 * 12) / exp1(MU * 50)
    assert footprint.forward(torch.ones(9, 9)).item() == pytest.approx(expected, rel=0.01)


def test_a_ridge_hides_the_ground_behind_it():
    lattice = Lattice(-400, 400, 10, 80, 80)
    x, _ = lattice.centres()
    ridge = Terrain(60 * np.exp(-(((x - 100) / 50) ** 2)))
    hilly, flat = (
        Footprint(lattice, np.zeros(1), np.zeros(1), 20, 20, terrain).adjoint(torch.ones(1)).numpy()
        for terrain in (ridge, Terrain())
    )
    assert abs(hilly[x > 170].sum()) < 0.05 * flat[x > 170].sum()
    assert hilly[x < -60].sum() == pytest.approx(flat[x < -60].sum(), rel=0.02)


def test_the_air_soil_kernel_follows_the_published_terms():
    def published(d, height):
        air = d**-1.97 if d <= 200 else 200**-1.97 * np.exp(-0.01 * d) / np.exp(-2)
        angle = np.degrees(np.arcsin(height / d))
        return 2 * np.pi * d * air * (1 - 0.727 * np.exp(-(((angle + 35.2) / 34.5) ** 2)))

    high, low = (quad(published, h, 2000, args=(h,), points=[200])[0] for h in (80, 20))
    footprint = Footprint(Lattice(0, 50, 10, 5, 5), np.ones(1), np.ones(1), 80, 20, kernel=AirSoilKernel())
    assert footprint.forward(torch.ones(5, 5)).item() == pytest.approx(high / low, rel=0.01)
    assert Kernel().plane(np.array([1, 37, 300])) == pytest.approx(plane(np.array([1, 37, 300])), rel=1e-3)


def test_an_absent_device_is_named():
    with pytest.raises(OptionError, match="--device tpu is not on this machine"):
        pick_device("tpu")


@pytest.mark.skipif(pick_device().type == "cpu", reason="no GPU on this machine")
def test_a_gpu_gives_the_cpus_rates():
    lattice, x, ground = Lattice(0, 0, 10, 30, 30), np.linspace(0, 300, 40), torch.rand(30, 30)
    on_cpu, on_gpu = (Footprint(lattice, x, -x, 30, 30, device=pick_device(name)) for name in ("cpu", None))
    assert torch.allclose(on_gpu.forward(ground.to(on_gpu.device)).cpu(), on_cpu.forward(ground), rtol=1e-4)
