import numpy as np
import pandas as pd
import pytest

import radmap_core
from radmap_core import RadMapError
from radmap_core.geo.grid import Grid
from radmap_core.geo.map import Map, read_map
from radmap_core.physics.lattice import Lattice


def dose(value, unit="µGy/h", quantity="dose_rate", **more):
    values = np.full((2, 2), value, np.float32)
    values[0, 1] = np.nan
    return Map(Grid.of(Lattice(0, 20, 10, 2, 2), None), values, 0.1 * values, quantity, unit, **more)


def deposit(source, **options):
    return radmap_core.deposition(source, **options).estimate[0, 0]


def test_a_megabecquerel_of_caesium_gives_its_coefficient(tmp_path):
    radmap_core.deposition(dose(1.73 + 0.05), background=0.05, output=tmp_path / "deposit.tif")
    made = read_map(tmp_path / "deposit.tif")
    assert (made.quantity, made.unit) == ("deposition", "kBq/m²")
    assert made.estimate[0, 0] == pytest.approx(1000, rel=1e-5)
    assert made.sigma[0, 0] == pytest.approx(np.hypot(0.178 / 1.73e-3, 300), rel=1e-5)
    assert made.scale_error == pytest.approx(0.3)
    assert np.isnan(made.estimate[0, 1])


def test_sievert_is_not_gray():
    assert deposit(dose(1.2, "µSv/h")) == pytest.approx(deposit(dose(1.0, "µGy/h")), rel=1e-5)
    assert deposit(dose(1.2, ""), unit="uSv/h") == pytest.approx(deposit(dose(1.0)), rel=1e-5)


def test_exposure_is_taken_to_air_kerma():
    assert deposit(dose(100, "µR/h"), background=0) == pytest.approx(0.876 / 1.73e-3, rel=1e-3)


def even_survey(column, value):
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(4.0), np.arange(4.0)))
    return pd.DataFrame({"x": 500_000 + 10 * x, "y": 4e6 + 10 * y, column: value})


@pytest.mark.parametrize(("background", "net"), [(None, 0.2), (0.01, 0.2), (0.04, 0.2), (0.1, 0.14)])
def test_natural_background_comes_off_once(background, net):
    options = {"crs": "EPSG:32654", "height": 1, "background": background}
    direct = radmap_core.reconstruct(even_survey("µSv/h", 0.24), **options)
    counted = radmap_core.reconstruct(even_survey("cps", 0.24), **options)
    for source in (direct, radmap_core.dose_rate(counted, factor=1)):
        assert radmap_core.deposition(source).figures["median"] == pytest.approx(net / 1.2 / 1.73e-3, 1e-3)


@pytest.mark.parametrize("tool", [radmap_core.kriging, radmap_core.rasterize])
def test_readings_from_an_unknown_height_are_no_dose_rate_at_one_metre(tool):
    with pytest.raises(RadMapError, match="at what height"):
        radmap_core.deposition(tool(even_survey("µSv/h", 0.24), crs="EPSG:32654"))


def test_ground_below_background_holds_nothing():
    assert deposit(dose(0.01)) == 0


@pytest.mark.parametrize(("day", "share"), [("2030-03-02", 0.5), ("1969/11/1", 2)])
def test_one_half_life_either_way(day, share):
    source = dose(2.0, settings={"survey_date": "2000-01-01"})
    assert deposit(source, date=day) == pytest.approx(share * deposit(source), rel=1e-4)


def test_a_mix_ages_to_the_survey_and_adds_up_to_its_dose():
    made = radmap_core.deposition(dose(5.0), mix="Fukushima", measured="2013-09-05", background=0)
    long, short = (made.extra[name].values[0, 0] for name in ("Cs-137", "Cs-134"))
    assert short / long == pytest.approx(0.917 * 0.5 / 2 ** (-2.0648 / 30.1671), rel=1e-3)
    assert long * 1.73e-3 + short * 4.44e-3 == pytest.approx(5.0, rel=1e-5)
    assert made.estimate[0, 0] == pytest.approx(long + short)


def test_nuclides_as_people_spell_them():
    assert deposit(dose(2), mix="137Cs:2, cs134=1") == pytest.approx(
        deposit(dose(2), mix="Cs-137,Cs-134=0.5")
    )
    assert deposit(dose(2), mix="co60", coefficient="0.01", background=0) == pytest.approx(200)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (dose(1, "cps", "ground"), {}, "is in cps"),
        (dose(1, "kBq/m²", "deposition"), {}, "is in kBq"),
        (dose(1, ""), {}, "states no unit"),
        (dose(1), {"unit": "uSv/h"}, "drop --unit"),
        (dose(1, "µSv/h", "ground", reference_height=50), {}, "not at 1 m"),
        (dose(1), {"date": "2020-01-01"}, "--measured"),
        (dose(1), {"measured": "01/02/2020"}, "year-month-day"),
        (dose(1), {"mix": "Sr-90"}, "no nuclide"),
        (dose(1), {"mix": "I-131"}, "--coefficient"),
        (dose(1), {"mix": "Cs-137=-1"}, "above 0"),
        (
            dose(1),
            {"mix": "I-131", "coefficient": 1e-3, "measured": "2020-01-01", "date": "2011-03-15"},
            "half-lives",
        ),
    ],
)
def test_refusals(source, options, cause):
    with pytest.raises(RadMapError, match=cause):
        radmap_core.deposition(source, **options)
