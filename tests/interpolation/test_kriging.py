from dataclasses import replace

import numpy as np
import pytest
from pykrige.ok import OrdinaryKriging as PyKrige
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from tiny_surveys import context_of, lawn, mapped, readings_at

from radmap_core.methods import kriging
from radmap_core.methods.kriging.fitting import fit_variogram
from radmap_core.methods.kriging.patches import Patches
from radmap_core.methods.kriging.variogram import Variogram
from radmap_core.physics.fields import matern, random_fields
from radmap_core.physics.lattice import Lattice


def smooth(x, y):
    return 1000 + 300 * np.sin(x / 130) * np.cos(y / 170)


def gaussian_field(xy, length, seed):
    factor = np.linalg.cholesky(np.exp(-3 * cdist(xy, xy) / length) + 1e-9 * np.eye(len(xy)))
    return factor @ np.random.default_rng(seed).standard_normal(len(xy))


def predicted(readings, xy, **settings):
    return kriging.fit(readings, context_of(readings), **settings).predict(readings_at(xy))


@pytest.mark.parametrize("model", ["exponential", "spherical", "gaussian"])
def test_equals_pykrige_with_a_given_variogram_and_all_points(model):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 500, (300, 2))
    readings = readings_at(xy, smooth(*xy.T) + rng.normal(0, 20, 300))
    variogram = Variogram(model, range=220, sill=30_000, nugget=400)
    ours, x, y = mapped(kriging.fit, readings, 25, variogram=variogram, neighbours=300)
    theirs = PyKrige(*xy.T, readings.value, model, {"psill": 30_000, "range": 220, "nugget": 400})
    value, variance = theirs.execute("grid", x[0], y[:, 0])
    np.testing.assert_allclose(ours.value, value, rtol=1e-6)
    np.testing.assert_allclose(ours.sigma**2, variance, rtol=1e-5)


def test_local_neighbourhoods_on_dense_lines_match_all_points_without_seams():
    xy, _ = lawn(8, 80, 3, 500)
    readings = readings_at(xy, smooth(*xy.T) + np.random.default_rng(0).normal(0, 5, len(xy)))
    variogram = Variogram("exponential", 1500, 50_000, 25)
    local, whole = (
        mapped(kriging.fit, readings, 5, variogram=variogram, neighbours=n)[0] for n in (64, 2000)
    )
    difference = (local.value - whole.value) / whole.sigma
    assert np.abs(difference).max() < 0.15
    assert np.abs(np.diff(difference, axis=0)).max() < 0.08
    np.testing.assert_allclose(local.sigma, whole.sigma, rtol=0.04)


def test_neighbourhoods_stay_small_and_reach_every_target():
    rng = np.random.default_rng(0)
    xy = np.concatenate([lawn(20, 100, 2, 1000)[0], rng.normal(500, 0.5, (3000, 2))])
    targets = np.concatenate([rng.uniform(-3000, 5000, (500, 2)), xy[::50]])
    patches = Patches(xy, 64)
    found = list(patches.holding(targets))
    assert max(map(len, patches.neighbourhoods(found))) < 120
    assert len(np.unique(np.concatenate([patch.targets for patch in found]))) == len(targets)


def test_the_fit_recovers_a_known_variogram():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 1000, (1200, 2))
    values = 2 * gaussian_field(xy, 200, 1) + rng.normal(0, 0.7, len(xy))
    found = fit_variogram(cKDTree(xy), values, np.ones(len(xy)), 40, "exponential")
    assert found.nugget == pytest.approx(0.49, rel=0.4)
    assert found.sill / found.range == pytest.approx(4 / 200, rel=0.3)


@pytest.mark.parametrize("skewed", [False, True])
def test_sigma_covers_unseen_readings(skewed):
    rng = np.random.default_rng(2)
    xy = rng.uniform(0, 1000, (1200, 2))
    field = gaussian_field(xy, 400, 3) + rng.normal(0, 0.2, len(xy))
    values = np.exp(1.8 * field) if skewed else 100 + 10 * field
    readings = readings_at(xy[:800], values[:800])
    fit = kriging.fit(readings, context_of(readings))
    guess = fit.predict(readings_at(xy[800:]))
    assert fit.settings["scale"] == ("log" if skewed else "linear")
    assert 0.91 < np.mean(np.abs(guess.value - values[800:]) < 2 * guess.sigma) < 0.99
    assert np.mean(values[800:] / guess.value) == pytest.approx(1, rel=0.1)


def test_the_error_spectrum_gives_the_scatter_of_block_means():
    lattice, rng = Lattice(0, 2000, 10, 200, 200), np.random.default_rng(0)
    truth = 1000 + 100 * next(random_fields(matern(300, 0.5), lattice.shape, 10, rng)).astype(float)
    xy = lawn(40, 50, 20, 1980)[0] + [25, 10]
    readings = readings_at(
        xy, lattice.sample(truth, *xy.T) + rng.normal(0, 60, len(xy)), variance=np.full(len(xy), 3600.0)
    )
    estimate = kriging.fit(readings, context_of(readings)).map(lattice, np.ones(lattice.shape, bool))
    drawn = estimate.sigma * next(random_fields(estimate.errors, lattice.shape, 10, rng))
    real, told = (
        error.reshape(10, 20, 10, 20).mean((1, 3)).std() for error in (estimate.value - truth, drawn)
    )
    assert 0.8 < told / real < 2


def test_a_lone_hot_spot_keeps_its_peak_and_digs_no_moat():
    xy, _ = lawn(40, 10, 2, 300)
    rate = 0.1 + 100 / (1 + ((xy[:, 0] - 200) ** 2 + (xy[:, 1] - 150) ** 2) / 4) ** 2
    readings = readings_at(xy, rate * np.random.default_rng(0).normal(1, 0.1, len(xy)))
    estimate, x, y = mapped(kriging.fit, readings, 2)
    far = np.hypot(x - 200, y - 150) > 60
    assert predicted(readings, xy[[rate.argmax()]]).value > 70
    assert estimate.value.min() > 0.05
    assert estimate.value[far].max() < 0.2
    assert np.median(estimate.sigma[far]) < 0.05
    assert estimate.sigma[np.hypot(x - 200, y - 150) < 6].min() > 1


def test_level_errors_of_lines_leave_no_stripes():
    xy, line = lawn(16, 50, 10, 800)
    rng = np.random.default_rng(0)
    readings = readings_at(
        xy, smooth(*xy.T) + rng.normal(0, 60, 16)[line] + rng.normal(0, 5, len(xy)), line=line
    )

    def stripes(given):
        estimate, x, y = mapped(kriging.fit, given)
        return np.diff((estimate.value - smooth(x, y)).mean(0)).std()

    assert stripes(readings) < stripes(replace(readings, line=None)) / 2


def test_sigma_holds_on_unseen_lines_whose_errors_drift():
    xy, line = lawn(40, 100, 10, 1000)
    rng = np.random.default_rng(0)
    values = (
        smooth(*xy.T) + 150 * np.sin(xy[:, 1] / 120 + rng.uniform(0, 7, 40)[line]) + rng.normal(0, 2, len(xy))
    )
    seen = line % 5 != 2
    guess = predicted(readings_at(xy[seen], values[seen], line=line[seen]), xy[~seen])
    assert np.mean(np.abs(guess.value - values[~seen]) < 2 * guess.sigma) > 0.9


def test_a_truly_hot_line_is_not_levelled_away():
    xy, line = lawn(16, 50, 10, 800)
    values = smooth(*xy.T) * np.where(line == 7, 3, 1) + np.random.default_rng(0).normal(0, 30, len(xy))
    guess = predicted(readings_at(xy, values, line=line), xy[line == 7])
    assert np.mean(guess.value + 2 * guess.sigma > values[line == 7]) > 0.9
    assert guess.value.mean() > 0.8 * values[line == 7].mean()


def test_a_hover_gives_its_mean_and_its_scatter():
    values = np.random.default_rng(0).normal(500, 20, 30)
    guess = predicted(readings_at(np.zeros((30, 2)), values), np.array([[0.0, 0.0], [5000.0, 0.0]]))
    np.testing.assert_allclose(guess.value, values.mean())
    assert guess.sigma[0] == pytest.approx(values.std(), rel=0.1)
    assert guess.sigma[1] > 400


def test_values_around_zero_never_map_below_it():
    xy, _ = lawn(10, 20, 5, 200)
    values = np.random.default_rng(0).normal(0.002, 0.01, len(xy)) + np.exp(-((xy[:, 0] - 50) ** 2) / 900)
    estimate = mapped(kriging.fit, readings_at(xy, values), 5)[0]
    assert estimate.value.min() >= 0
    assert estimate.value[:, -8:].mean() < 0.01
    assert estimate.value[:, 10].mean() == pytest.approx(1, abs=0.15)


def test_a_negative_quantity_is_not_floored():
    xy, _ = lawn(10, 50, 20, 400)
    estimate, x, y = mapped(kriging.fit, readings_at(xy, -smooth(*xy.T)))
    np.testing.assert_allclose(estimate.value, -smooth(x, y), rtol=0.05)


@pytest.mark.parametrize("seed", range(24))
def test_any_small_survey_gives_finite_answers_near_its_values(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([1, 2, 3, 4, 5, 30, 300]))
    xy = (rng.uniform(0, 100, (count, 2)) * [1, seed % 2]).round(int(rng.integers(-1, 3)))
    values = [np.zeros(count), np.full(count, 0.1), rng.poisson(0.3, count), rng.lognormal(0, 3, count)][
        seed % 4
    ]
    readings = readings_at(xy, values * 10.0 ** rng.integers(-9, 9), line=np.arange(count) // 5)
    guess = predicted(readings, rng.uniform(-200, 300, (50, 2)))
    assert np.isfinite([guess.value, guess.sigma]).all()
    assert guess.value.min() >= 0
    assert guess.value.max() <= 3 * readings.value.max()
