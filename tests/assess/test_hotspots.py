import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
from made_maps import GRID, SOUTH, UTM, WEST, bell, flight, made, measured

import radmap_core
from radmap_core.assess.relief import summits
from radmap_core.assess.search import search_readings
from radmap_core.mapping.job import open_job


def test_summits_and_their_saddles():
    tops, saddles = summits(np.array([[1, 5, 2, 9, 4, 6, np.nan, 3, 1]]))
    np.testing.assert_equal(dict(zip(tops, saddles, strict=True)), {1: 2, 3: np.nan, 5: 4, 7: np.nan})


@pytest.mark.parametrize("seed", range(2))
def test_noise_alone_yields_none(seed):
    rng = np.random.default_rng(seed)
    maps = [measured(np.full(GRID.shape, 1000), 0.2, seed), made(7.0), made(0.0)]
    maps += [made(rng.poisson(3, GRID.shape)), made(rng.normal(size=GRID.shape))]
    maps += [tool(flight(seed=seed), crs=UTM) for tool in (radmap_core.idw, radmap_core.kriging)]
    assert [len(radmap_core.hotspots(source).frame) for source in maps] == [0] * len(maps)
    for level in (2, 2000):
        job = open_job(flight(lambda x, y, level=level: level + 0 * x, seed=seed), {"crs": UTM})
        assert search_readings(job, 5)[0] == []


def test_peaks_have_their_place_height_and_extent(tmp_path):
    truth = 1000 + 20_000 * bell(255, 255, 70) + 1500 * bell(855, 655, 15)
    spots = radmap_core.hotspots(measured(truth, 0.03, 0, unit="cps"), output=tmp_path / "spots.gpx").frame
    assert spots.get_coordinates().to_numpy() - (WEST, SOUTH) == pytest.approx(
        np.array([[255, 255], [855, 655]]), abs=15
    )
    assert spots.peak.tolist() == pytest.approx([21_000, 2500], rel=0.08)
    assert spots.radius_m.tolist() == pytest.approx([1.177 * 70, 1.177 * 15], rel=0.15)
    assert spots.strength[0] == pytest.approx(20_000 * 2 * np.pi * 70**2, rel=0.15)
    saved = geopandas.read_file(tmp_path / "spots.gpx", layer="waypoints")
    assert saved["name"].tolist() == ["HS01", "HS02"]
    assert saved.geometry.y.tolist() == pytest.approx(spots.latitude.tolist(), abs=1e-6)


def test_a_map_s_own_compact_sources_are_listed_once():
    source = {"x": WEST + 505, "y": SOUTH + 405, "strength": 3e6, "width": 5, "z": 40}
    faint = source | {"x": WEST + 105, "z": 6}
    settings = {"compact_sources": [faint, source]}
    ground = made(1000 + 9000 * bell(505, 405, 7), 0.05, reference_height=30, settings=settings)
    spots = radmap_core.hotspots(ground).frame
    assert spots.geometry.x.tolist() == [WEST + 505, WEST + 105]
    assert set(spots.kind) == {"compact"}


def plume(x, y):
    return 2000 + 20_000 * np.exp(-((x - 80) ** 2 + (y - 80) ** 2) / (2 * 70**2))


def test_a_source_at_the_limit_is_found_and_one_well_under_it_is_not():
    def search(*sources, seed):
        job = open_job(flight(plume, sources, seed), {"crs": UTM})
        return job, *search_readings(job, 5)

    job, spots, limits = search(seed=0)
    limit = limits[job.grid.lattice.index(WEST + 280, SOUTH + 270)]
    assert spots == []
    for seed in (1, 2):
        (spot,) = search((280, 270, limit), seed=seed)[1]
        assert np.hypot(spot.x - WEST - 280, spot.y - SOUTH - 270) < 15
        assert spot.strength == pytest.approx(limit, rel=0.4)
        assert search((280, 270, limit / 4), seed=seed)[1] == []


@pytest.mark.parametrize("strength", [5e7, 2e9])
def test_a_strong_source_is_listed_once_with_no_false_ring(strength):
    spots = radmap_core.hotspots(flight(sources=[(200, 190, strength)]), crs=UTM).frame
    assert spots.get_coordinates().to_numpy() - (WEST, SOUTH) == pytest.approx(np.array([[200, 190]]), abs=10)
    assert spots.strength[0] == pytest.approx(strength, rel=0.5)


def test_a_walk_finds_a_source_beside_its_path():
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(0, 40.0), np.arange(0, 40, 4.0)))
    rate = 30 + 150 / (1 + (x - 25) ** 2 + (y - 13) ** 2)
    walk = pd.DataFrame({"x": x, "y": y, "cps": np.random.default_rng(0).poisson(rate)})
    result = radmap_core.hotspots(walk, crs="local")
    assert result.frame[["x", "y"]].to_numpy() == pytest.approx(np.array([[25, 13]]), abs=1.5)
    assert result.companions["limit"].unit == "cps·m²"


def test_survey_options_are_not_silently_ignored_for_a_map():
    with pytest.raises(radmap_core.RadMapError, match="--height is for a survey"):
        radmap_core.hotspots(made(1.0), height=30)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_an_empty_list_is_still_a_layer_of_points(tmp_path, suffix):
    even = flight().assign(cps=1000)
    radmap_core.hotspots(radmap_core.kriging(even, crs=UTM), output=tmp_path / f"none{suffix}")
    info = pyogrio.read_info(tmp_path / f"none{suffix}")
    assert (info["features"], info["geometry_type"]) == (0, "Point")
