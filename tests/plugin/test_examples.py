"""The examples run, and the reference is current. The desktop's test runs qgis_console.py."""

import json
import runpy
import shutil
import subprocess
import sys

import geopandas

from scripts.catalog import ROOT
from scripts.tool_reference import PAGE, reference


def test_the_tool_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "Run 'make docs'."


def test_the_python_script(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "survey_to_zones.py"))
    assert {0.5, 1.5} <= set(geopandas.read_file(tmp_path / "zones.gpkg")["threshold"])


def test_the_batch_script(profiles, flight):
    profile = next(iter(profiles.values()))
    logs = [flight, shutil.copy(flight, flight.with_name("second flight.csv"))]
    environment = profile.environment(QGIS_PROCESS=profile.qgis.process)
    subprocess.run(["sh", ROOT / "examples" / "qgis_batch.sh", *logs], env=environment, check=True)
    for log in logs:
        assert json.loads(log.with_suffix(".json").read_text())["results"]["readings"] == 120
        assert log.with_suffix(".tif").exists()


def test_the_model_in_the_zip(profile, flight):
    zones = flight.with_name("zones.gpkg")
    values = {"LOG": flight, "THRESHOLDS": "2000", "zones:Zones": zones}
    values["reconstruct:Map"] = flight.with_suffix(".tif")
    profile.run(str(profile.plugin / "examples" / "log_to_zones.model3"), values)
    best = geopandas.read_file(zones, layer=0).query("kind == 'best'").to_crs(4326)
    hill = geopandas.points_from_xy([141 + 150 / 88_500], [37.4 + 120 / 111_000])[0]
    assert best.contains(hill).all() and len(best) == 1
