import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import kl_div

import radmap_core
from radmap_core.mapping.job import open_job
from radmap_core.methods import mlem
from radmap_core.physics.footprint import Footprint
from radmap_core.physics.lattice import Lattice


def mapped(site, tool=radmap_core.mlem, survey=None, **options):
    options = site.site | {"like": site.truth, "reference_height": 40} | options
    return tool(site.survey if survey is None else survey, **options)


def error(site, made):
    return np.sqrt(np.mean((made.estimate - site.truth.estimate) ** 2))


def test_it_climbs_to_the_same_likelihood_as_the_plain_update():
    rng, lattice = np.random.default_rng(0), Lattice(0, 60, 10, 6, 6)
    footprint = Footprint(lattice, *rng.uniform(0, 60, (2, 200)), 8.0, 8.0)
    matrix = footprint.forward(torch.eye(36).reshape(36, 6, 6)).numpy().T.astype(float)
    counts, plain = rng.poisson(matrix @ rng.uniform(500, 3000, 36)), np.ones(36)
    for _ in range(3000):
        plain *= matrix.T @ (counts / (matrix @ plain)) / matrix.sum(0)
    ground = mlem.iterate(
        footprint, counts, np.ones((6, 6)), mlem.Folds(np.zeros((0, 200), bool)), steps=150
    )[0]
    fast, slow = (kl_div(counts, matrix @ each).sum() for each in (ground.ravel(), plain))
    assert fast == pytest.approx(slow, rel=0.02)


def test_it_beats_kriging_and_stops_near_the_best_step(field):
    made = mapped(field)
    assert (made.quantity, made.unit, made.sigma) == ("ground", "cps", None)
    assert error(field, made) < error(field, mapped(field, radmap_core.kriging)) / 2
    assert error(field, made) < 1.1 * min(error(field, mapped(field, steps=n)) for n in (5, 15, 30, 60))
    assert error(field, made) < error(field, mapped(field, water=None))


def test_errors_along_lines_are_not_mapped_as_stripes():
    site = radmap_core.simulate(kind="uniform", size=500, hills=0, river=False, line_error=0.08)
    assert error(site, mapped(site)) < 0.1 * 3000 < error(site, mapped(site, steps=40))


def test_the_map_scales_with_the_counts(field):
    tenfold = mapped(field, survey=field.survey.assign(cps=10 * field.survey["cps"]))
    assert tenfold.estimate == pytest.approx(10 * mapped(field).estimate, rel=0.01)


def test_unseen_lines_are_predicted_within_sigma_and_far_ground_is_unsure(field):
    job = open_job(field.survey, field.site)
    unseen = job.readings.line % 4 == 2
    fit, points = mlem.fit(job.readings[~unseen], job.context), job.readings[unseen]
    guess = fit.predict(points)
    assert np.mean(abs(guess.value - points.value) < 2 * guess.sigma) > 0.85
    assert np.median(guess.sigma / guess.value) < 0.1
    points.x[:] += 5000
    far = fit.predict(points)
    assert np.all(far.sigma > 0.5 * far.value)


@pytest.mark.parametrize("length", [0, 300])
@pytest.mark.parametrize(("rate", "background"), [(500, None), (0, None), ([400, 600] * 15, 500)])
def test_a_hover_or_a_line_of_constant_values(length, rate, background):
    survey = pd.DataFrame({"x": np.linspace(0, length, 30), "y": 0.0, "cps": rate})
    made = radmap_core.mlem(survey, crs="local", height=30, background=background)
    known = made.estimate[np.isfinite(made.estimate)]
    assert known == pytest.approx(0 if background else rate, abs=20)


def test_a_forest_that_scattered_counts_pass_is_not_read_too_high(woods):
    wooded = open_job(woods.survey, woods.site).context.site.terrain(woods.truth.grid.lattice).canopy > 5

    def in_forest(**options):
        return mapped(woods, **options).estimate[wooded].mean() / woods.truth.estimate[wooded].mean()

    assert 0.8 < in_forest() < 1.2 < in_forest(canopy_share=1)
