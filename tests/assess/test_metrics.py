import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from radmap_core.assess import metrics


def test_a_case_worked_by_hand():
    observed, predicted = np.array([1.0, 2, 4, 5]), np.array([2.0, 1, 3, 8])
    # Errors 1, -1, -1, 3. Variances 2.5 and 7.25, covariance 3.5, means 3 and 3.5.
    expected = {
        "rmse": 3**0.5,
        "mae": 1.5,
        "bias": 0.5,
        "r2": 1 - 3 / 2.5,
        "r": 3.5 / (2.5 * 7.25) ** 0.5,
        "ccc": 7 / 10,
        "spearman": 0.8,
        "recovery": 1 / 2,
        "boundary_f1": 2 / 3,
        "ceiling": 8,
        "top_decile_overlap": 1,
        "deviation_q1": -0.3125,
        "deviation_median": 0.175,
        "deviation_q3": 0.7,
        "within_1_sigma": 0.5,
        "within_2_sigma": 0.75,
        "sigma_spearman": 1 / 3,
    }
    scores = metrics.scores(observed, predicted, np.array([1, 1, 0.5, 1]), threshold=4)
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize("log", [False, True])
def test_against_scikit_learn_and_scipy(log):
    rng = np.random.default_rng(1)
    observed = rng.poisson(rng.lognormal(2, 1, 500)).astype(float)
    predicted = np.round(observed * rng.lognormal(0, 0.4, 500) + 1)
    a, b = (np.log10(v + 1) if log else v for v in (observed, predicted))
    expected = {
        "rmse": reference.root_mean_squared_error(a, b),
        "mae": reference.mean_absolute_error(a, b),
        "r2": reference.r2_score(a, b),
        "r": stats.pearsonr(a, b)[0],
        "spearman": stats.spearmanr(a, b)[0],
        "recovery": reference.recall_score(observed >= 10, predicted >= 10),
        "boundary_f1": reference.f1_score(observed >= 10, predicted >= 10),
    }
    scores = metrics.scores(observed, predicted, None, 10, log)
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_the_ceiling_shows_a_method_that_saturates():
    observed = np.arange(1.0, 101)
    scores = metrics.scores(observed, np.minimum(observed, 60), None, 90)
    assert (scores["ceiling"], scores["recovery"]) == (60, 0)


def test_a_constant_earns_nothing_and_defines_little():
    assert metrics.top_overlap(np.arange(100.0), np.ones(100)) == 0.1
    scores = metrics.scores(np.full(7, 0.1), np.full(7, 0.1), None, 1)
    assert scores["rmse"] == 0
    assert np.isnan([scores[key] for key in ("r", "r2", "recovery", "boundary_f1", "within_2_sigma")]).all()


def test_the_paired_test_is_a_t_test_with_a_wider_spread():
    differences = np.array([1.0, 2, 0.5, 1.5, 3])
    t = stats.ttest_1samp(differences, 0).statistic * np.sqrt((1 / 5) / (1 / 5 + 1 / 4))
    assert metrics.paired_p(differences, 5) == pytest.approx(2 * stats.t.sf(t, 4))
    assert metrics.paired_p(np.tile([1.0, -0.6], 500), 5) > 0.5  # repeats alone prove nothing


def test_the_line_ignores_a_changed_minority():
    a = np.random.default_rng(0).lognormal(5, 1, 2000)
    b = np.where(a > np.quantile(a, 0.9), 0, 1.3 * a + 20)
    assert metrics.robust_line(a, b) == pytest.approx((1.3, 20))
