import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from made_maps import SOUTH, UTM, WEST, flight
from scipy.spatial import cKDTree

import radmap_core
from radmap_core.assess.splits import make_folds
from radmap_core.assess.validation import default_buffer, held_out
from radmap_core.mapping.job import open_job
from radmap_core.methods.baselines import BASELINES
from radmap_core.tools.validate import BASELINE_NAMES


def plume(x, y):
    return 1000 + 6000 * np.exp(-((x - 150) ** 2 + (y - 200) ** 2) / (2 * 70**2))


@pytest.fixture(scope="module")
def job():
    return open_job(flight(plume), {"crs": UTM})


@pytest.mark.parametrize("split", ["random", "lines", "bands", "blocks"])
def test_each_repeat_holds_every_reading_out_once(job, split):
    folds = make_folds(job.readings, split, 4, repeats=2)
    for repeat in (folds[:4], folds[4:]):
        assert sorted(np.concatenate([fold.test for fold in repeat])) == list(range(len(job.readings)))
    assert not any(np.intersect1d(fold.train, fold.test).size for fold in folds)
    assert {tuple(fold.test) for fold in folds[:4]} != {tuple(fold.test) for fold in folds[4:]}


def test_lines_go_whole_and_bands_keep_their_buffer(job):
    line, xy = job.readings.line, job.readings.xy
    for fold in make_folds(job.readings, "lines", 4, repeats=2):
        assert not set(line[fold.train]) & set(line[fold.test])
    assert default_buffer(job) == pytest.approx(27.7, abs=0.1)  # where exp(−µd)/d² halves, from 30 m
    for fold in make_folds(job.readings, "bands", 5, buffer=40):
        assert cKDTree(xy[fold.train]).query(xy[fold.test])[0].min() > 40


@pytest.mark.parametrize("options", [{}, {"level": True, "background": "water"}])
def test_held_out_values_never_reach_their_predictions(options):
    survey = flight(plume)
    if options:
        lake = shapely.box(499_000, 5_499_000, 502_000, 5_500_100)
        survey.loc[survey.y < 5_500_130, "y"] -= 500
        options = options | {"water": geopandas.GeoDataFrame(geometry=[lake], crs=UTM)}
        survey.loc[survey.y < 5_500_100, "cps"] //= 10

    def first_fold(table):
        result = radmap_core.validate(table, crs=UTM, methods="kriging,idw,linear", folds=3, **options)
        return result.companions["residuals"].frame.query("fold == 1")

    before = first_fold(survey)
    after = first_fold(survey.assign(cps=np.where(survey.line % 3 == 0, survey.cps * 1.3 + 50, survey.cps)))
    assert (after.observed > before.observed).all()
    assert after.predicted.tolist() == before.predicted.tolist()
    assert after.sigma.fillna(0).tolist() == before.sigma.fillna(0).tolist()


@pytest.mark.parametrize("name", ["gp", "source-gp"])
def test_nor_do_they_reach_a_fitted_prior_source_or_lag(name):
    if name == "gp":
        table, options = flight(plume, side=240), {"crs": UTM}
    else:
        table, options = (
            flight(lambda x, y: 30 + 9e5 / (400 + (x - 100) ** 2 + (y - 130) ** 2), side=240),
            {"crs": "local"},
        )
        table = table.assign(x=(table.x - WEST) / 20, y=(table.y - SOUTH) / 20, height=1)
    table["time"] = np.arange(len(table))
    before = open_job(table, options)
    fold = make_folds(before.readings, "blocks", 4)[0]
    table.loc[fold.test, "cps"] += 200
    one, other = (held_out(job, [name], [fold]) for job in (before, open_job(table, options)))
    assert (other.observed > one.observed).all()
    pd.testing.assert_frame_equal(one[["predicted", "sigma"]], other[["predicted", "sigma"]])


def test_both_frames_are_ranked_and_written(tmp_path):
    paths = {"output": tmp_path / "s.csv", "plots": tmp_path / "s.png", "residuals": tmp_path / "s.gpkg"}
    survey = flight(plume)
    result = radmap_core.validate(survey, crs=UTM, methods="idw,kriging", repeats=2, **paths)
    table = pd.read_csv(paths["output"]).set_index(["frame", "method"])
    assert result.figures["split"] == "lines"
    assert result.figures["best"] == "kriging"
    assert table.loc[("direct", "idw"), "p_against_best"] < 0.05
    # An interpolated map is blurred already, so the footprint blurs it twice.
    assert table.loc[("footprint", "kriging"), "rmse"] > 3 * table.loc[("direct", "kriging"), "rmse"]
    residuals = geopandas.read_file(paths["residuals"]).query("frame == 'direct' and method == 'idw'")
    assert len(residuals) == 2 * len(survey)
    by_repeat = np.sqrt((residuals.residual**2).groupby(residuals["repeat"]).mean())
    assert table.loc[("direct", "idw"), "rmse"] == pytest.approx(by_repeat.mean())
    assert paths["plots"].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", BASELINE_NAMES)
def test_each_baseline_learns_a_smooth_field(job, name):
    train, test = job.readings[::3], job.readings[1::3]
    fit = BASELINES[name](train, job.context)
    estimate = fit.predict(test)
    assert np.std(estimate.value - test.value) < 0.25 * test.value.std()
    if estimate.sigma is not None:
        assert np.mean(np.abs(estimate.value - test.value) < 2 * estimate.sigma) > 0.6
    assert fit.map(job.context.lattice, job.seen()).value[job.seen()].max() == pytest.approx(7000, rel=0.15)


def test_the_source_model_ranks_first_in_a_room():
    room = radmap_core.simulate(kind="beam", seed=1)
    result = radmap_core.validate(room.survey[::3], crs="local", methods="idw,source-gp,linear", folds=3)
    assert (result.figures["best"], result.figures["split"]) == ("source-gp", "blocks")


def test_what_cannot_be_validated_is_refused():
    assert set(BASELINE_NAMES) == set(BASELINES)
    with pytest.raises(radmap_core.RadMapError, match="leaves 0 of 360 readings"):
        radmap_core.validate(flight(), crs=UTM, methods="idw", split="bands", buffer=1000)
    with pytest.raises(radmap_core.RadMapError, match="plain-gp takes at most 6,000"):
        radmap_core.validate(flight(side=1600), crs=UTM, methods="plain-gp")
