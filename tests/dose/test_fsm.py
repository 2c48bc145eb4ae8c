import numpy as np
import pandas as pd
import pytest

import radmap_core
from radmap_core import RadMapError

CD, AF, BACKGROUND = 3e-4, 0.008, 200
X, Y = (axis.ravel() for axis in np.meshgrid(np.arange(5.0, 400, 10), np.arange(5.0, 400, 40)))
HEIGHTS = 60 + 30 * np.sin(X / 23 + Y)
OPTIONS = {"crs": "local", "background": BACKGROUND, "reference_height": 50, "extent": "0,0,400,370"}


def dose(x):
    return 1 + x / 200


def flown(x=X, y=Y, height=HEIGHTS):
    rate = dose(x) / CD * np.exp(-AF * (height - 50)) + BACKGROUND
    return pd.DataFrame({"x": x, "y": y, "height": height, "cps": rate})


WALK = pd.DataFrame({"x": X, "y": Y, "dose_rate": dose(X)})
HOVER = flown(np.full(60, 200.0), np.full(60, 200.0), np.repeat([20.0, 40, 80, 120], 15))


@pytest.mark.parametrize(
    "calibration",
    [
        {"cd": CD, "af": AF},
        {"ground": WALK},
        {"ground": WALK, "af": AF},
        {"ground": WALK, "cd": CD},
        {"ground": WALK, "hover": HOVER},
        {"hover": HOVER, "cd": CD},
        {"hover": HOVER, "hover_dose": 2.0},
    ],
)
def test_every_calibration_recovers_the_equation(calibration):
    made = radmap_core.fsm(flown(), **OPTIONS, **calibration)
    assert (made.figures["cd"], made.figures["af"]) == pytest.approx((CD, AF), rel=1e-3)
    assert (made.quantity, made.unit, made.reference_height) == ("dose_rate", "µSv/h", 1)
    assert made.estimate == pytest.approx(dose(made.grid.lattice.centres()[0]), rel=0.03)
    assert np.isfinite(made.sigma).all()


def test_cd_is_for_cps_whatever_the_log_is_in():
    minutes = flown().assign(cpm=lambda log: 60 * (log["cps"] - BACKGROUND)).drop(columns="cps")
    made = radmap_core.fsm(minutes, **(OPTIONS | {"background": None}), cd=CD, af=AF)
    assert made.estimate.mean() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("survey", "options", "cause"),
    [
        (flown(), {}, "--cd and --af"),
        (flown(), {"cd": CD}, "give --af"),
        (flown(), {"hover": HOVER}, "give --cd"),
        (flown(), {"cd": CD, "hover": HOVER[:15]}, "several heights"),
        (flown(), {"cd": CD, "hover": flown()}, "one spot"),
        (flown(), {"cd": CD, "af": AF, "reduced": True}, "already reduced"),
        (flown(), {"ground": WALK[HEIGHTS < 32]}, "too narrow"),
    ],
)
def test_refusals(survey, options, cause):
    with pytest.raises(RadMapError, match=cause):
        radmap_core.fsm(survey, **OPTIONS, **options)
