import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgis_plugin.scales import scale_for

VALUES = st.floats(-1e9, 1e9, width=32, allow_subnormal=False)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES, st.sampled_from(["ground", "sigma", "difference"]))
def test_a_ramp_rises_reaches_the_maximum_and_stays_readable(a, b, quantity):
    scale = scale_for(quantity, "cps", min(a, b), max(a, b))
    assert scale.values == sorted(set(scale.values))
    assert scale.values[-1] >= max(a, b) - 1e-9 * abs(max(a, b))
    assert 2 <= len(set(scale.labels)) == len(scale.values) <= 12
    assert all(label.endswith(" cps") for label in scale.labels)


@pytest.mark.parametrize(
    ("quantity", "unit", "ends"),
    [
        ("dose_rate", "µSv/h", [0.1, 0.2, 0.5, 1, 1.9, 3.8, 9.5, 19]),
        ("deposition", "kBq/m²", [10, 37, 185, 555, 1480]),
    ],
)
def test_dose_rate_and_deposition_keep_their_classes_whatever_the_range(quantity, unit, ends):
    assert scale_for(quantity, unit, 0.01, 0.02).values == [*ends, math.inf]
    assert not scale_for("sigma", unit, 0.1, 10).classed


def test_a_difference_is_centred_on_zero():
    assert scale_for("difference", "", -3, 19).values == [-20, -10, 0, 10, 20]
