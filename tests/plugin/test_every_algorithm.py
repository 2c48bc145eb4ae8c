"""Each tool gives the same files through qgis_process, in each QGIS, as in Python."""

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
from safetensors.numpy import load_file

from radmap_core.tools import all_tools
from scripts.catalog import algorithm_name, keys
from scripts.tool_cases import CASES, arguments

TIMES = ["seconds"]  # the only figures that may differ


def assert_same(expected, found):
    if expected.suffix == ".tif":
        with rasterio.open(expected) as a, rasterio.open(found) as b:
            assert (a.crs, a.transform, a.descriptions, a.units) == (
                b.crs,
                b.transform,
                b.descriptions,
                b.units,
            )
            np.testing.assert_allclose(b.read(), a.read(), rtol=1e-4, atol=1e-7)
        assert "singlebandpseudocolor" in found.with_suffix(".qml").read_text()
    elif expected.suffix in (".gpkg", ".shp", ".csv"):
        a, b = (pd.DataFrame(geopandas.read_file(path, layer=0)) for path in (expected, found))
        pd.testing.assert_frame_equal(*(table.drop(columns=TIMES, errors="ignore") for table in (b, a)))
        if expected.suffix == ".gpkg":
            assert "layer_styles" in pyogrio.list_layers(found)
            assert found.read_bytes()[18] == 1, "It is left in WAL mode, and so needs a writable folder."
    elif expected.suffix == ".safetensors":
        a, b = load_file(expected), load_file(found)
        for name in a.keys() | b.keys():
            np.testing.assert_allclose(b[name], a[name], rtol=1e-4, atol=1e-7)
    else:
        assert found.stat().st_size == pytest.approx(expected.stat().st_size, rel=0.05)


@pytest.mark.parametrize("name", all_tools())
def test_qgis_process_equals_python(name, profiles, site, tmp_path):
    assert name in CASES, f"Add a case for {name} to scripts/tool_cases.py."
    tool = all_tools()[name]
    figures = tool.function(**arguments(name, site, tmp_path / "python")).figures
    files = [path for path in (tmp_path / "python").rglob("*") if path.is_file()]
    assert files
    for installation, profile in profiles.items():
        folder = tmp_path / installation
        values = {keys(tool)[key]: value for key, value in arguments(name, site, folder).items()}
        results = profile.run(f"radmap:{algorithm_name(tool)}", values)
        assert results["OUTPUT"] == str(values["OUTPUT"])
        assert figures.keys() <= results.keys()
        numbers = {
            key: value
            for key, value in figures.items()
            if isinstance(value, int | float) and key not in TIMES
        }
        assert {key: results[key] for key in numbers} == pytest.approx(numbers, rel=1e-4, abs=1e-7)
        for path in files:
            assert_same(path, folder / path.relative_to(tmp_path / "python"))
