import json
import subprocess
import sys

import numpy as np
import pytest
from tiny_surveys import SOUTH, UTM, WEST, flight, in_crs

import radmap_core as radmap
from radmap_core.cli import main
from radmap_core.geo.map import read_map
from radmap_core.tools import all_tools


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_crs(flight(), "EPSG:4326").to_csv("flight.csv", index=False)


def imported_by(*words):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import radmap_core.__main__"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=True)
    return set(done.stdout.decode(errors="replace").splitlines()[-1].split())


def test_help_loads_no_heavy_package():
    assert not imported_by("--help") & {"numpy", "pandas", "rasterio", "torch"}


@pytest.mark.parametrize("tool", ["idw", "kriging"])
def test_interpolation_loads_only_what_it_needs(tool):
    heavy = {"torch", "matplotlib", "sklearn", "geopandas", "scipy.stats", "scipy.optimize"}
    assert not imported_by(tool, "flight.csv", "-o", "map.tif") & heavy


@pytest.mark.parametrize("name", all_tools())
def test_every_tool_is_listed_and_shows_every_option(name, capsys):
    for words in (["--help"], [name, "--help"]):
        with pytest.raises(SystemExit) as stop:
            main(words)
        assert stop.value.code == 0
    text = capsys.readouterr().out
    assert f"\n  {name} " in text
    assert all(p.flag in text for p in all_tools()[name].parameters if not p.positional)


def test_the_command_and_the_function_make_the_same_map(capsys):
    assert (
        main(["idw", "flight.csv", "--power", "3", "--cell-size", "20", "-o", "out/map.tif", "--json"]) == 0
    )
    expected = radmap.idw("flight.csv", power=3, cell_size=20)
    assert json.loads(capsys.readouterr().out) == expected.figures | {"output": "out/map.tif"}
    np.testing.assert_array_equal(read_map("out/map.tif").estimate, expected.estimate)


def test_an_extent_may_start_with_a_minus():
    flight().assign(x=lambda t: t.x - WEST - 100, y=lambda t: t.y - SOUTH - 100).to_csv(
        "room.csv", index=False
    )
    words = [
        "idw",
        "room.csv",
        "--crs",
        "local",
        "--extent",
        "-50,-50,50,50",
        "--cell-size",
        "10",
        "-o",
        "map.tif",
    ]
    assert main(words) == 0
    assert read_map("map.tif").grid.lattice.bounds == (-50, -50, 50, 50)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nonsense", "invalid choice"),
        ("idw flight.csv", "--output"),
        ("idw absent.csv -o map.tif", "absent.csv"),
        ("idw flight.csv --colour red -o map.tif", "--colour"),
        ("idw flight.csv --power much -o map.tif", "--power is 'much'"),
        ("idw flight.csv --neighbours 2.5 -o map.tif", "whole number"),
        ("idw flight.csv --cell-size nan -o map.tif", "--cell-size"),
        ("idw flight.csv --like flight.csv -o map.tif", "no readable raster"),
        ("idw flight.csv -o map.png", "wrong ending"),
        ("idw flight.csv -o flight.csv/map.tif", "cannot be written"),
        ("kriging flight.csv --variogram cubic -o map.tif", "give one of exponential"),
        ("predict flight.csv --at flight.csv -o ./flight.csv", "also an input"),
    ],
)
def test_bad_input_gives_one_line_status_2_and_no_file(line, message, capsys, tmp_path):
    before = (tmp_path / "flight.csv").read_bytes()
    assert main(line.split()) == 2
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("radmap: ")
    assert message in last
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_failed_run_keeps_the_earlier_output(tmp_path):
    (tmp_path / "map.tif").write_text("earlier")
    assert main(["idw", "flight.csv", "--extent", f"0,0,9,9 [{UTM}]", "-o", "map.tif"]) == 2
    assert (tmp_path / "map.tif").read_text() == "earlier"
