"""The command line's own ways: failures, names, frames and extents."""

import pandas as pd
import pytest
import rasterio


def test_a_raw_log_in_a_local_frame_with_an_extent(profile, tmp_path):
    rows = [(x, y, 1 + x * y) for x in range(8) for y in range(6)]
    pd.DataFrame(rows, columns=["x", "y", "dose_rate"]).to_csv(tmp_path / "測定 1.log", index=False)
    values = {
        "INPUT": "測定 1.log",
        "CRS": "local",
        "EXTENT": "-1,9,0,5",
        "CELL_SIZE": 0.5,
        "OUTPUT": "a b.tif",
    }
    results = profile.run("radmap:idw", values, cwd=tmp_path)
    assert results["readings"] == 48
    with rasterio.open(results["OUTPUT"]) as raster:
        assert (raster.crs, tuple(raster.bounds)) == (None, (-1, 0, 9, 5))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a b.qml", "a b.tif", "測定 1.log"]


@pytest.mark.parametrize(
    ("installation", "values", "message"),
    [
        ("system", {"POWER": "two"}, "“Power” (POWER) is 'two': give a number."),
        ("conda", {"HEIGTH": 100}, "has no parameter HEIGTH: did you mean HEIGHT?"),
        ("conda", {"DEM": "absent.tif"}, "absent.tif is neither a file nor a layer"),
    ],
)
def test_bad_input_fails_with_its_cause_and_writes_nothing(profile, flight, values, message):
    given = {"INPUT": flight, "OUTPUT": flight.with_suffix(".tif")} | values
    assert message in profile.failure("radmap:idw", given)
    assert list(flight.parent.iterdir()) == [flight]


@pytest.mark.parametrize("installation", ["system"])
def test_a_worker_that_dies_is_a_failure(profile, flight):
    python = flight.with_name("python")
    python.write_text("""#!/bin/sh\necho '{"radmap": "started", "pid": 0}'\nkill -9 $$\n""")
    python.chmod(0o755)
    given = {"INPUT": flight, "OUTPUT": flight.with_suffix(".tif")}
    assert "ended with status -9" in profile.failure("radmap:idw", given, profile.environment(python))
