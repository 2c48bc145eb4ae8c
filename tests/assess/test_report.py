import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from made_maps import UTM, flight

import radmap_core
from radmap_core.assess.report import wording
from radmap_core.cli import main
from radmap_core.geo.map import read_map


def text_of(folder):
    page = (folder / "report.html").read_text("utf-8")
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.S).split())


def walk(rate):
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(0, 60.0, 2), np.arange(0, 40, 5.0)))
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(x))
    return pd.DataFrame({"x": x, "y": y, "dose_rate (uSv/h)": rate(x, y) * noise})


def test_the_demo_beats_kriging_and_ends_by_pointing_to_its_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1].endswith("report.html")
    figures, folder = dict(line.split(": ", 1) for line in lines if ": " in line), tmp_path / "demo"
    ground, truth = (read_map(folder / name).estimate for name in ("ground.tif", "simulated-truth.tif"))
    error = np.sqrt(np.mean((ground - truth) ** 2))
    assert float(figures["radmap rmse cps"]) == pytest.approx(error, rel=1e-3)
    assert error < float(figures["kriging rmse cps"]) / 2
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")

    hot = geopandas.read_file(folder / "zones.gpkg").query("kind == 'best' and level == 1").area.sum()
    assert hot == 100 * np.sum(read_map(folder / "dose.tif").estimate >= 0.23)
    assert f"reaches 0.23 µSv/h on about {wording.number(float(hot) / 1e4)} ha" in text_of(folder)
    assert "Simulated data" in text_of(folder)


def test_without_a_calibration_it_claims_no_dose_and_names_stay_text(tmp_path):
    survey, folder = tmp_path / "a&b 'x' {{7}}.csv", tmp_path / "out"
    table = flight(side=240).rename(columns={"cps": "<img src=x> $\\bad{$"})
    table.iloc[3, -1] = None
    table.to_csv(survey, index=False)
    folder.mkdir()
    (folder / "report.html").write_text('<tr data-file="dose.tif">')
    (folder / "dose.tif").write_text("of an earlier, calibrated report")
    (folder / "notes.txt").write_text("the user's")
    options = {"crs": UTM, "value": table.columns[-1], "unit": "cps", "title": "<script>alert(1)</script>"}
    radmap_core.report(survey, **options, output=folder)

    page, text = (folder / "report.html").read_text("utf-8"), text_of(folder)
    assert "They do not tell whether any place is safe" in text
    assert "µSv" not in text
    assert "Left out: no value 1" in text
    assert "&lt;script&gt;" in page and "&lt;img src=x&gt;" in page and "{{7}}" in page
    assert "<script" not in page and str(tmp_path) not in page
    assert all(link.startswith("data:") for link in re.findall(r'<\w+[^>]* (?:src|href)="([^"]*)', page))
    assert not (folder / "dose.tif").exists()
    assert (folder / "notes.txt").exists()


def test_a_ground_survey_is_zoned_with_its_background(tmp_path):
    result = radmap_core.report(walk(lambda x, y: 0.3 + 0 * x), crs="local", background=0.2, output=tmp_path)
    assert result.figures["finding"].startswith("The dose rate reaches 0.23 µSv/h")
    assert result.study.zone_rows[0].best == result.study.surveyed
    assert not (tmp_path / "hotspots.gpx").exists()  # a local frame has no place on a GPS


def test_reduced_values_are_not_inverted_again(tmp_path):
    table = flight(side=240)
    table["dose_rate (nSv/h)"] = table.pop("cps") / 25
    result = radmap_core.report(table, crs=UTM, reduced=True, output=tmp_path)
    assert result.figures["method"] == "kriging"
    assert result.figures["finding"].startswith("The dose rate is mapped below 230 nSv/h on all")


def test_a_report_never_replaces_its_input_or_starts_what_cannot_finish(tmp_path):
    flight().to_csv(tmp_path / "validation.csv")
    with pytest.raises(radmap_core.RadMapError, match="would replace the input"):
        radmap_core.report(tmp_path / "validation.csv", crs=UTM, output=tmp_path)
    with pytest.raises(radmap_core.RadMapError, match="give a calibration"):
        radmap_core.report(flight(), crs=UTM, preset="japan", output=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["validation.csv"]


def test_figures_read_as_people_write_them():
    assert [wording.number(v) for v in (1234567, 999.6, 0.0001234, 20, np.nan)] == [
        "1,230,000", "1,000", "0.000123", "20", "–",
    ]  # fmt: skip
    assert [wording.percent(v) for v in (0, 0.001, 0.999, 1)] == ["0%", "under 1%", "over 99%", "100%"]
    assert [wording.area(v, whole=1e7).split() for v in (1234, 1e7)] == [["0.12", "ha"], ["1,000", "ha"]]


def test_a_reading_above_a_level_is_named_even_if_the_map_averages_it_away():
    table = walk(lambda x, y: 0.1 + 0 * x)
    table.iloc[100, -1] = 0.24
    table = pd.concat([table, walk(lambda x, y: 0.1 + 0 * x).iloc[[100] * 5] * [1, 1, 1.01]])
    study = radmap_core.report(table, crs="local").study
    assert not study.zone_rows[0].best
    said = " ".join(" ".join(wording.cautions(study)).split())
    assert "The highest reading, 0.24" in said and "Measure again at x = 20.0 m, y = 15.0 m" in said


def test_a_source_model_warns_beyond_the_survey_but_clears_nothing_there(tmp_path):
    table = walk(lambda x, y: 0.05 + 40 / (1 + (x - 21) ** 2 + (y - 12) ** 2))
    result = radmap_core.report(table, crs="local", extent=[0, -40, 200, 40], cell_size=1, output=tmp_path)
    assert result.figures["method"] == "source-gp"
    assert re.search(
        r"a source at x = 2[01]\.\d m, y = 1[12]\.\d m.*about 4\d µSv/h at 1 m", text_of(tmp_path)
    )
    assert result.study.hotspots.frame.kind.tolist() == ["compact"]
    for zones in (result.study.zones.frame, radmap_core.zones(tmp_path / "ground.tif").frame):
        assert zones[zones.intersects(shapely.Point(150, 20))].kind.tolist() == ["unsurveyed"]
