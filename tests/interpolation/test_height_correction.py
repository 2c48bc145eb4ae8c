from dataclasses import replace

import numpy as np
import pytest
from scipy.special import exp1
from tiny_surveys import context_of, lawn, mapped, readings_at

from radmap_core.methods import idw, kriging
from radmap_core.methods.height_correction import HeightCorrection

XY, LINE = lawn(20, 50, 10, 800)
HEIGHT = 60 + 20 * np.sin(XY[:, 1] / 70 + LINE**2)


def gain(height, reference):
    return exp1(0.007 * height) / exp1(0.007 * reference)


@pytest.mark.parametrize("method", [idw.fit, kriging.fit])
@pytest.mark.parametrize("fading", [1, 0.3])
def test_even_ground_maps_evenly_however_much_of_the_rate_fades(method, fading):
    rate = 1000 * (fading * gain(HEIGHT, np.median(HEIGHT)) + 1 - fading)
    estimate = mapped(method, readings_at(XY, rate, height=HEIGHT), 25)[0]
    np.testing.assert_allclose(estimate.value, 1000, rtol=1e-4 if fading == 1 else 0.015)


def test_patchy_ground_does_not_refute_the_kernel():
    ground = 1000 * np.exp(np.sin(XY[:, 0] / 60) * np.cos(XY[:, 1] / 45))
    readings = readings_at(XY, ground * gain(HEIGHT, 60), height=HEIGHT)
    assert HeightCorrection.of(readings, context_of(readings)).exponent == 1


def test_a_noisy_altimeter_does_not_undo_the_correction_between_blocks():
    rng = np.random.default_rng(0)
    far = np.concatenate([XY, XY + 5000])
    true = np.repeat([30.0, 120.0], len(XY))
    readings = readings_at(far, 1000 * gain(true, 60), height=true * rng.normal(1, 0.02, len(far)))
    correction = HeightCorrection.of(readings, replace(context_of(readings), reference_height=60))
    levels = (readings.value / correction.gain(readings)).reshape(2, -1).mean(1)
    np.testing.assert_allclose(levels, 1000, rtol=0.01)
