import os
import signal
import sys
from dataclasses import replace
from functools import partial

import cloudpickle
import numpy as np
import pytest
import torch
from distributed import LocalCluster
from flown import drawn, flown, rms
from tiny_surveys import UTM, flight

import radmap_core as radmap
from radmap_core.methods import gp, tiles, unet
from radmap_core.methods.mosaic import Mosaic


@pytest.fixture(scope="module")
def block():
    return flown("fallout", 120, seed=3)


@pytest.mark.parametrize("method", [gp, unet], ids=["gp", "unet"])
def test_tiles_give_the_untiled_map_without_seams(block, method, monkeypatch):
    scene, readings, context = block
    whole = drawn(method.fit(readings, context), scene.lattice)
    monkeypatch.setattr(tiles, "CORE", 64)
    fit = method.fit(readings, context)
    change = drawn(fit, scene.lattice).value - whole.value
    assert fit.settings["tiles"] == 4
    # Each tile finds its own prior, so fine detail differs a little, and is no worse for it.
    assert rms(change / whole.sigma) < 0.25
    assert rms(whole.value + change - scene.truth) < 1.03 * rms(whole.value - scene.truth)
    assert abs(change.mean()) < 0.002 * whole.value.mean()
    for steps in (np.diff(change, axis=0), np.diff(change, axis=1).T):
        assert rms(steps[55:65]) < 1.5 * rms(steps)


def test_a_device_out_of_memory_gets_smaller_tiles(block):
    def solve(tile):
        if tile.core.rows > 40:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return tiles.Solution(np.full(tile.lattice.shape, 7.0))

    scene, readings, context = block
    fit = Mosaic(solve, readings, context)
    assert fit.settings["tiles"] == 16
    assert drawn(fit, scene.lattice).value == pytest.approx(7)


def dying_once(mark, tile):
    """Solves a tile, but the first worker to get the last one is killed."""
    if tile.core.west > 100 and tile.core.north < 500 and not mark.exists():
        mark.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return gp.solve(tile)


def test_a_cluster_that_loses_a_worker_gives_the_local_map(tmp_path, monkeypatch):
    scene, readings, context = flown("fallout", 64)
    monkeypatch.setattr(tiles, "CORE", 32)
    local = drawn(gp.fit(readings, context), scene.lattice)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    ) as cluster:
        there = replace(context, scheduler=cluster.scheduler_address)
        remote = drawn(Mosaic(partial(dying_once, tmp_path / "killed"), readings, there), scene.lattice)
    assert int((tmp_path / "killed").read_text()) != os.getpid()
    assert remote.value == pytest.approx(local.value, rel=1e-4)
    assert remote.sigma == pytest.approx(local.sigma, rel=1e-4)


def test_a_scheduler_that_is_no_address_is_named():
    with pytest.raises(radmap.OptionError, match="--scheduler"):
        radmap.gp(flight(), crs=UTM, scheduler="nonsense://127.0.0.1")
