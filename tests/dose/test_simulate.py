import numpy as np
import pandas as pd
import pytest
from scipy.special import exp1

import radmap_core
from radmap_core import RadMapError
from radmap_core.geo.map import read_map
from radmap_core.mapping.job import open_job
from radmap_core.physics import grounds, rooms
from radmap_core.tools.simulate import GROUNDS, ROOMS


def test_every_kind_is_on_offer():
    assert set(GROUNDS) == set(grounds.KINDS)
    assert set(ROOMS) == set(rooms.KINDS)


def test_even_ground_reads_its_level_and_gives_its_dose():
    made = radmap_core.simulate(
        kind="uniform", size=300, height=50, level=5000, hills=0, river=False, walk=True
    )
    expected = 5000 * exp1(0.007 * (made.survey["altitude"] - made.dem.estimate.mean())) / exp1(0.007 * 50)
    assert made.survey["cps"].mean() == pytest.approx(expected.mean(), rel=0.01)
    assert made.dose.estimate == pytest.approx(5000 * 2.8e-4 + 0.05, rel=1e-3)
    assert made.ground["dose_rate"].mean() == pytest.approx(1.45, rel=0.01)


def test_the_folder_reads_back_as_it_was_flown(woods, tmp_path):
    woods.save(tmp_path)
    site = {"dem": tmp_path / "dem.tif", "dsm": tmp_path / "dsm.tif", "water": tmp_path / "river.shp"}
    job = open_job(tmp_path / "survey.csv", site | {"like": tmp_path / "truth.tif"})
    assert len(job.readings) == len(woods.survey)
    assert np.median(job.readings.height) == pytest.approx(40, abs=1)
    terrain, truth = job.context.site.terrain(job.grid.lattice), read_map(tmp_path / "truth.tif")
    assert (truth.unit, truth.reference_height) == ("cps", 40)
    assert truth.estimate[terrain.water > 0.99].mean() < 0.3 * truth.estimate[terrain.water == 0].mean()
    assert 8 < terrain.canopy.max() <= 20.1
    assert woods.survey[["p1", "p2", "p3", "p4"]].sum(axis=1).equals(woods.survey["cps"])


def test_the_seed_decides_everything():
    first, again, other = (radmap_core.simulate(size=200, seed=seed).survey for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert first["cps"].sum() != other["cps"].sum()


def test_a_room_has_local_metres_and_a_truth_that_its_readings_follow():
    made = radmap_core.simulate(kind="bare")
    truth = made.truth.grid.lattice.sample(made.truth.estimate, made.survey["x"], made.survey["y"])
    assert made.site == {"crs": "local"}
    assert made.survey["dose_rate"].sum() == pytest.approx(truth.sum(), rel=0.1)


def test_a_new_simulation_leaves_nothing_of_the_last(woods, tmp_path):
    woods.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    radmap_core.simulate(kind="beam", output=tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {
        "scene.json",
        "survey.csv",
        "truth.tif",
        "notes.txt",
    }


def test_a_real_survey_is_never_replaced(tmp_path):
    (tmp_path / "survey.csv").write_text("a day's flying")
    with pytest.raises(RadMapError, match="empty folder"):
        radmap_core.simulate(kind="beam", output=tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a day's flying"]


@pytest.mark.parametrize(
    "options",
    [{"size": 1e6}, {"size": 20}, {"size": "1,2,3"}, {"spacing": 900}, {"kind": "beam", "forest": True}],
)
def test_impossible_sites_are_refused(options):
    with pytest.raises(RadMapError, match="--"):
        radmap_core.simulate(**options)
