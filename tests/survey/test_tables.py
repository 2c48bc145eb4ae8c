import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from survey_files import START, UTM, flight, in_degrees, iso, messages, written

from radmap_core import RadMapError, units
from radmap_core.survey import log
from radmap_core.survey.formats import delimited
from radmap_core.survey.load import load_survey
from radmap_core.survey.read import read_survey

TABLE = in_degrees(flight()).assign(time=lambda table: iso(table.time))
CLEAN = TABLE.to_csv(index=False)
HEAD, _, BODY = CLEAN.partition("\n")
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")

AS_SAVED = {
    "title and decimal commas": "Messflug, 1. Mai\n\n" + EUROPEAN,
    "thousands points": TABLE.assign(cps=TABLE.cps.map("{:,}".format).str.replace(",", ".")).to_csv(
        index=False, sep=";", decimal=","
    ),
    "thousands commas": TABLE.assign(cps=TABLE.cps.map("{:,}".format)).to_csv(index=False),
    "tabs and upper case": HEAD.upper().replace(",", "\t") + "\n" + BODY.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",", "  "),
    "mark and Windows line ends": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "notes with numbers": "Gain,1.02,0.98\nDate,2024-05-01\n" + CLEAN,
    "units row, blank rows and totals": f"{HEAD}\n,deg,deg,m,cps\n\n{BODY},,,,\nTotal,1,2,3,4\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units in cells": TABLE.assign(cps=TABLE.cps.astype(str) + " cps")
    .rename(columns={"cps": "value"})
    .to_csv(index=False),
    "hemispheres": TABLE.assign(latitude=TABLE.latitude.astype(str) + "°N").to_csv(index=False),
    "date and time apart": TABLE.assign(time=TABLE.time.str[11:19], date="01.05.2024").to_csv(index=False),
    "another zone": CLEAN.replace("T06:", "T15:").replace("Z,", "+09:00,"),
    "milliseconds": TABLE.assign(time=flight().time * 1000).to_csv(index=False),
    "serial dates": TABLE.assign(time=flight().time / 86400 + 25569).to_csv(index=False),
    "padding after a power loss": CLEAN + "\0" * 500,
    "Unicode text": TABLE.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Unicode text, high byte first": ("\ufeff" + EUROPEAN).encode("utf-16-be"),
}


def assert_clean(readings):
    clean = load_survey(TABLE, {}).readings
    for name in ("x", "y", "value", "time", "line", "variance"):
        np.testing.assert_allclose(getattr(readings, name), getattr(clean, name), rtol=0, atol=1e-6)


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_file_as_saved_reads_as_the_clean_one(tmp_path, way):
    (folder := tmp_path / "測定 åäö").mkdir()
    loaded = load_survey(written(folder, "LOG.CSV", AS_SAVED[way]), {})
    assert_clean(loaded.readings)
    assert (loaded.survey.unit, loaded.flags, loaded.readings.time[0]) == ("cps", {}, START)


def test_a_workbook_is_found_behind_a_notes_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        pd.DataFrame({"Read me": ["flown in May"]}).to_excel(book, sheet_name="Notes")
        dated = TABLE.assign(time=pd.to_datetime(flight().time, unit="s"))
        dated.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Survey"
    assert_clean(load_survey(path, {}).readings)


def test_two_sheets_of_readings_are_asked_about(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "log.xlsx") as book:
        TABLE.to_excel(book, sheet_name="One")
        TABLE[:30].to_excel(book, sheet_name="Two")
    with pytest.raises(RadMapError, match=r"several sheets \(One, Two\)"):
        load_survey(path, {})
    assert len(load_survey(f"{path}|layername=Two", {}).readings) == 30


@pytest.mark.parametrize("lost", [2, 3, 6, 20, 45])
def test_a_last_line_cut_off_is_counted(tmp_path, lost):
    loaded = load_survey(written(tmp_path, "log.csv", CLEAN[:-lost]), {})
    assert loaded.flags == {"cut off": 1}
    np.testing.assert_array_equal(loaded.readings.value, TABLE.cps[:-1])


def test_two_lines_run_together_are_counted(tmp_path):
    lines = CLEAN.splitlines(keepends=True)
    lines[40] = lines[40][:-12]
    loaded = load_survey(written(tmp_path, "log.csv", "".join(lines)), {})
    assert loaded.flags == {"damaged line": 1}
    np.testing.assert_array_equal(loaded.readings.value, TABLE.cps.drop([39, 40]))


def test_empty_values_are_counted_and_a_zero_is_kept(tmp_path):
    table = TABLE.astype({"cps": object})
    table.loc[:4, "cps"] = ["", "n/a", "#DIV/0!", -9999, 0]
    with messages() as heard:
        loaded = load_survey(written(tmp_path, "log.csv", table.to_csv(index=False)), {})
    np.testing.assert_array_equal(loaded.readings.value, [0, *TABLE.cps[5:]])
    assert "4 left out (4 no value)" in heard[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lat,lon,cps,dose_rate\n37.4,141.0,5,0.1\n", r"several value columns \(cps, dose_rate\)"),
        ("lat,lon,gravity\n37.4,141.0,5\n", "no radiation channel"),
        ("x,y,cps\n500000,4150000,5\n", "no coordinate system: give --crs"),
        ("lat,lon,cps\n141.0,37.4,5\n", "look swapped"),
        ("lat,lon,cps\n3725.2,14101.8,5\n", "give decimal degrees"),
        ("lat,lon,cps\n0,0,5\n,,6\n", "no valid fix"),
        ("lat,lon,cps\n37,42,141,03,2300\n37,43,141,03,2300\n", "commas mark both"),
        ("lat,lon,cps\n37.4,141.0,high\n", "'high' in data row 1"),
        ("time,cps\n1,5\n2,6\n", "--track"),
        ("37.4,141.0,5\n37.5,141.0,6\n", "no row of column names"),
        ("lat,lon,cps\n", "no data rows"),
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0 and so on", "old Excel workbook"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(RadMapError, match=cause):
        load_survey(written(tmp_path, "log.csv", text), {})


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Dose rate (uSv/h)", "µSv/h"),
        ("doserate [μSv/hr]", "µSv/h"),
        ("dose_rate_nsv_h", "nSv/h"),
        ("DosL_NAI2_uGy/h", "µGy/h"),
        ("exposure (µR/h)", "µR/h"),
        ("mSv/h", "mSv/h"),
        ("CPM", "cpm"),
        ("Count rate (1/s)", "cps"),
        ("total_counts", "counts"),
        ("dose_rate", ""),
    ],
)
def test_the_unit_comes_from_the_header(name, unit):
    others = {"p1": 1, "K_cps": 2, "dose_rate_error": 3, "satellite_count": 9}
    survey = read_survey(TABLE.rename(columns={"cps": name}).assign(**others), {})
    assert (survey.value_column, survey.unit) == (name, unit)


def test_a_micro_sign_from_a_windows_code_page_is_understood(tmp_path):
    path = written(tmp_path, "log.csv", CLEAN.replace("cps", "Dosis (µSv/h)").encode("cp1252"))
    assert read_survey(path, {}).unit == "µSv/h"


def test_units_convert_within_a_quantity_only():
    assert units.factor("nSv/h", "µSv/h") == pytest.approx(1e-3)
    assert units.factor("cpm", "cps") == pytest.approx(1 / 60)
    assert units.factor("µGy/h", "µSv/h") is None
    with pytest.raises(RadMapError, match="states that its values are in cps"):
        read_survey(TABLE, {"unit": "uSv/h"})


def test_heights_in_feet_become_metres():
    table = TABLE.assign(**{"Altitude (ft AGL)": 100}).drop(columns="altitude")
    assert load_survey(table, {}).readings.height == pytest.approx(30.48)
    assert load_survey(TABLE, {"height": "100 ft"}).readings.height == pytest.approx(30.48)


@pytest.mark.parametrize(
    ("times", "first"),
    [
        (["5/1/2024 6:00:00 AM", "5/13/2024 6:00:00 PM"], START),
        (["1/5/2024 06:00:00", "2/5/2024 06:00:00"], START),
        (["01.05.2024 06:00", "01.06.2024 06:00"], START),
        (["1 May 2024 06:00:00", "no date"], START),
        (["23:59:59", "00:00:01"], 86399),
    ],
)
def test_times_as_people_write_them(times, first):
    survey = read_survey(TABLE[:2].assign(time=times), {})
    time = survey.table["time"]
    assert (time[0], survey.usable.all(), survey.doubt) == (first, True, "")
    assert not time[1] <= first


def test_shuffled_rows_give_the_same_readings():
    for table in (flight(), flight().drop(columns="time"), flight().assign(time=START)):
        one, other = (
            load_survey(t, {"crs": UTM}).readings for t in (table, table.sample(frac=1, random_state=1))
        )
        for name in ("x", "y", "value", "line"):
            np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


def test_too_many_rows_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 100)
    monkeypatch.setattr(pd, "read_csv", None)
    with pytest.raises(RadMapError, match="limit of 100 rows"):
        load_survey(written(tmp_path, "log.csv", CLEAN), {})
    assert log.MAX_ROWS > 10_000_000


def test_a_plain_csv_loads_no_heavy_package(tmp_path):
    program = (
        "import sys; from radmap_core.survey.load import load_survey; load_survey(sys.argv[1], {});"
        "print({'geopandas', 'shapely', 'pyogrio', 'scipy', 'torch', 'openpyxl'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, written(tmp_path, "a.csv", CLEAN)], capture_output=True
    )
    assert done.stdout.strip() == b"set()"


@pytest.mark.parametrize(
    "text",
    [
        "LATITUDE,N/S,LONGITUDE,E/W,cps\n33.5,S,70.25,W,5\n",
        "lat,lat_dir,lon,lon_dir,cps\n-33.5,South,70.25,west,5\n",
        "Latitude (S),Longitude (°W),cps\n33.5,70.25,5\n",
        "lat,N,lon,E/W,cps\n-33.5,7,-70.25,,5\n",
    ],
)
def test_a_hemisphere_apart_from_its_angle(tmp_path, text):
    table = read_survey(written(tmp_path, "log.csv", text), {}).table
    assert (table.x[0], table.y[0]) == (-70.25, -33.5)


@pytest.mark.parametrize(
    ("name", "usual", "size"),
    [
        ("kcps", "cps", 1000),
        ("dose nano Sv/h", "µSv/h", 1e-3),
        ("Dose rate (milli Sv/h)", "µSv/h", 1e3),
        ("dose rate (mSv/a)", "µSv/h", 1000 / (24 * 365.25)),
        ("Dose (microsieverts per hour)", "µSv/h", 1),
        ("doseRate_uSvph", "µSv/h", 1),
        ("dose rate (?Sv/h)", "µSv/h", 1),
        ("МЭД, мкЗв/ч", "µSv/h", 1),
        ("Cs-137 (Bq/cm2)", "kBq/m²", 10),
    ],
)
def test_a_prefix_is_never_lost(name, usual, size):
    unit = read_survey(TABLE.rename(columns={"cps": name}), {}).unit
    assert units.factor(unit, usual) == pytest.approx(size)
