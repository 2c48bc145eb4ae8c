import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import radmap_core
from radmap_core import RadMapError
from radmap_core.dose.ann.model import read_model
from radmap_core.dose.ground import GroundReadings
from radmap_core.geo.map import read_map

WINDOWS = ["p1", "p2", "p3", "p4"]


def trained(site, **options):
    return radmap_core.train_ann(
        site.survey, **({"ground": site.ground, "windows": WINDOWS} | site.site | options)
    )


def applied(site, model, survey=None, **options):
    options = site.site | {"like": site.truth} | options
    return radmap_core.ann(site.survey if survey is None else survey, model=model, **options)


def error(site, made):
    return np.sqrt(np.mean((made.estimate - site.dose.estimate) ** 2))


@pytest.fixture(scope="module")
def models(woods):
    return {features: trained(woods, features=features) for features in ("terrain", "paper")}


@pytest.fixture(scope="module")
def maps(models, other_woods):
    return {features: applied(other_woods, model) for features, model in models.items()}


def test_terrain_features_beat_the_papers_on_an_unseen_site(maps, other_woods):
    made = maps["terrain"]
    assert error(other_woods, made) < error(other_woods, maps["paper"]) / 1.7
    assert 0.85 < np.mean(abs(made.estimate - other_woods.dose.estimate) < 2 * made.sigma) < 0.995


@pytest.mark.parametrize("features", ["terrain", "paper"])
def test_a_hotter_site_is_not_capped_and_is_marked_as_unlike_training(models, maps, other_woods, features):
    hot = other_woods.survey.copy()
    hot[[*WINDOWS, "cps"]] *= 100
    made = applied(other_woods, models[features], hot)
    assert made.estimate.mean() == pytest.approx(100 * maps[features].estimate.mean(), rel=0.1)
    assert made.extra["similar_cases"].values.max() == 0 < maps[features].extra["similar_cases"].values.max()


@pytest.mark.parametrize("options", [{"windows": None}, {"features": "paper"}])
def test_the_detectors_background_on_a_cool_site_does_not_under_report_a_hot_one(options):
    cool, hot = (
        radmap_core.simulate(size=560, level=level, background=2000, windows=True, walk=True, seed=seed)
        for level, seed in ((2500, 2), (100_000, 1))
    )
    made = applied(hot, trained(cool, **options))
    assert made.estimate.mean() == pytest.approx(hot.dose.estimate.mean(), rel=0.25)


def test_totals_alone_without_a_dsm(field):
    model = trained(field, windows=None)
    assert error(field, applied(field, model)) < 0.15 * field.dose.estimate.mean()
    with pytest.raises(RadMapError, match="without --dsm"):
        applied(field, model, dsm=field.dem)


def test_the_file_holds_all_that_the_model_needs(models, maps, other_woods, tmp_path):
    models["terrain"].save(tmp_path / "model.safetensors")
    applied(other_woods, tmp_path / "model.safetensors", output=tmp_path / "dose.tif")
    made = read_map(tmp_path / "dose.tif")
    assert [(name, band.unit) for name, band in made.bands.items()] == [
        ("dose_rate", "µSv/h"),
        ("sigma", "µSv/h"),
        ("similar_cases", ""),
    ]
    assert made.estimate == pytest.approx(maps["terrain"].estimate, rel=1e-4)
    assert radmap_core.deposition(made).figures["date"] == "2024-05-01"


def with_spectra(survey):
    """Each window spread over its channels, of 50 keV each, and noise in the one below the lowest edge."""
    widths = np.array([8, 9, 10, 28])
    counts = np.repeat(survey[WINDOWS].to_numpy() / widths, widths, axis=1)
    channels = pd.DataFrame(np.pad(counts, ((0, 0), (1, 0)), constant_values=999)).add_prefix("ch")
    return survey.drop(columns=WINDOWS).join(channels)


def test_windows_cut_from_spectra_give_the_map_of_window_columns(maps, woods, other_woods, tmp_path):
    cut = {"windows": "50,450,900,1400,2800", "kev_per_channel": 50}
    path = tmp_path / "model.safetensors"
    radmap_core.train_ann(
        with_spectra(woods.survey), ground=woods.ground, features="paper", output=path, **woods.site | cut
    )
    spectra = with_spectra(other_woods.survey)
    for survey, options in [
        (spectra, {}),
        (radmap_core.prepare(spectra, **other_woods.site | cut), {}),
        (other_woods.survey, {"windows": WINDOWS}),
    ]:
        made = applied(other_woods, path, survey, **options)
        assert made.estimate == pytest.approx(maps["paper"].estimate, rel=0.01)
    with pytest.raises(RadMapError, match="differs from the model's"):
        applied(other_woods, path, spectra, windows="50,400,900,1400,2800")


def test_a_survey_is_corrected_once_and_as_in_training(models, woods):
    model = trained(woods, features="paper", dead_time=20, background=500)
    told = applied(woods, model, dead_time=20, background=300).estimate
    prepared = radmap_core.prepare(woods.survey, **woods.site, dead_time=20, background=300)
    assert applied(woods, model, background=300).estimate == pytest.approx(told)
    assert applied(woods, model, prepared).estimate == pytest.approx(told, rel=1e-3)
    assert applied(woods, model).estimate == pytest.approx(applied(woods, model, background=500).estimate)
    with pytest.raises(RadMapError, match="background left in"):
        applied(woods, models["paper"], prepared)


def test_the_maps_cells_do_not_change_the_dose(models, maps, other_woods):
    fine = applied(other_woods, models["terrain"], like=None, cell_size=4)
    assert fine.on(other_woods.truth.grid).estimate.mean() == pytest.approx(
        maps["terrain"].estimate.mean(), rel=0.02
    )


def test_similar_cases_share_a_bin_of_height_count_and_dose(models):
    model = models["paper"]
    grid = np.meshgrid(np.arange(5, 100, 10), np.arange(2500, 1e5, 5000), np.arange(0.5, 40))
    assert model.similar_cases(*(axis.ravel() for axis in grid)).sum() == model.figures["training_cases"]


def test_folds_are_blocks_of_equal_size():
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(20.0), np.arange(20.0)))
    fold = GroundReadings(x, y, x, "", "").folds().reshape(5, 4, 5, 4)
    assert np.all(fold == fold[:, :1, :, :1])
    assert np.bincount(fold.ravel()).tolist() == [80] * 5


def test_inputs_that_do_not_match_the_model(models, woods):
    for survey, options, cause in [
        (woods.survey.drop(columns="p3"), {}, "p3"),
        (woods.survey.rename(columns={"cps": "cpm"}), {}, "the model is for cps"),
        (woods.survey, {"dsm": None}, "with --dsm"),
        (woods.survey, {"windows": "p1,p2"}, "does not match"),
        (woods.survey, {"windows": "p2,p1,p3,p4"}, "another order"),
        (woods.survey, {"kernel": "air-soil"}, "--kernel plain"),
    ]:
        with pytest.raises(RadMapError, match=cause):
            applied(woods, models["terrain"], survey, **options)


def test_training_refuses_what_it_cannot_learn_from(woods):
    shuffled = woods.ground.assign(dose_rate=np.random.default_rng(0).permutation(woods.ground["dose_rate"]))
    for options, cause in [
        ({"ground": woods.ground[:20]}, "at least 30"),
        ({"ground": shuffled, "features": "paper"}, "does not follow"),
        ({"features": "paper", "windows": None}, "needs spectral windows"),
    ]:
        with pytest.raises(RadMapError, match=cause):
            trained(woods, **options)


def test_foreign_broken_and_newer_files_are_refused(tmp_path):
    path, weights = tmp_path / "model.safetensors", {"w": np.zeros(2)}
    newer = {"radmap_ann": json.dumps({"format": 99, "version": "9.0"})}
    for content, cause in [
        (b"not a model", "no dose-rate model"),
        (safetensors.numpy.save(weights), "no dose-rate model"),
        (safetensors.numpy.save(weights, newer), "upgrade"),
    ]:
        path.write_bytes(content)
        with pytest.raises(RadMapError, match=cause):
            read_model(path)
