import tracemalloc

import numpy as np
import pandas as pd
import pytest
from tiny_surveys import SOUTH, UTM, WEST, flight

import radmap_core as radmap
from radmap_core.geo.map import read_map
from radmap_core.mapping import coverage


def test_a_diagonal_corridor_never_holds_its_box(tmp_path):
    along = np.arange(0, 60_000, 50.0)
    table = pd.DataFrame({"x": WEST + along, "y": SOUTH + along, "height": 30, "cps": 1000 + along / 100})
    radmap.idw(flight(), crs=UTM, output=tmp_path / "imports.tif")
    tracemalloc.start()
    result = radmap.idw(table, crs=UTM, cell_size=10, output=tmp_path / "map.tif")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 4 * np.prod(result.grid.shape)
    np.testing.assert_array_equal(read_map(tmp_path / "map.tif").estimate, result.estimate)
    assert result.estimate[::-1].diagonal()[10:-10] == pytest.approx(
        np.linspace(1000, 1600, len(result.estimate))[10:-10], rel=0.01
    )


@pytest.mark.parametrize("tool", [radmap.idw, radmap.kriging, radmap.gp])
def test_windows_leave_no_trace(tool, monkeypatch):
    whole = tool(flight(), crs=UTM, cell_size=0.8)
    monkeypatch.setattr(coverage, "WINDOW", 256)
    assert min(whole.grid.shape) > 256
    np.testing.assert_allclose(tool(flight(), crs=UTM, cell_size=0.8).estimate, whole.estimate, rtol=1e-4)
