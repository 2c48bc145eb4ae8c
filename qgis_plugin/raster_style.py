"""Colours for one band of a map."""

from __future__ import annotations

from typing import Any

from qgis import core
from qgis.PyQt.QtGui import QColor

from .scales import Scale, scale_for


def colours(palette: tuple[str, ...], count: int) -> list[QColor]:
    last = len(palette) - 1
    stops = [core.QgsGradientStop(n / last, QColor(palette[n])) for n in range(1, last)]
    ramp = core.QgsGradientColorRamp(QColor(palette[0]), QColor(palette[-1]), False, stops)
    return [ramp.color(n / max(count - 1, 1)) for n in range(count)]


def _shader(scale: Scale) -> core.QgsRasterShader:
    kinds = core.QgsColorRampShader.Type
    ramp = core.QgsColorRampShader(scale.values[0], scale.values[-2 if scale.classed else -1])
    ramp.setColorRampType(kinds.Discrete if scale.classed else kinds.Interpolated)
    items = zip(scale.values, colours(scale.palette, len(scale.values)), scale.labels)
    ramp.setColorRampItemList([core.QgsColorRampShader.ColorRampItem(*item) for item in items])
    legend = core.QgsColorRampLegendNodeSettings()
    legend.setUseContinuousLegend(False)  # a bar shows only its two ends, with no unit
    ramp.setLegendSettings(legend)
    shader = core.QgsRasterShader()
    shader.setRasterShaderFunction(ramp)
    return shader


def style_band(layer: core.QgsRasterLayer, number: int, band: dict[str, Any]) -> None:
    scale = scale_for(band["name"], band["unit"], band["low"], band["high"])
    renderer = core.QgsSingleBandPseudoColorRenderer(layer.dataProvider(), number)
    renderer.setClassificationMin(scale.values[0])
    renderer.setClassificationMax(scale.values[-2 if scale.classed else -1])
    renderer.setShader(_shader(scale))
    layer.setRenderer(renderer)
