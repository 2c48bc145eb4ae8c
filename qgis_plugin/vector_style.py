"""Symbols and labels for a result, chosen by its fields."""

from __future__ import annotations

import math

from qgis import core
from qgis.PyQt.QtGui import QColor

from .catalog import tr
from .raster_style import colours
from .scales import scale_for

_ZONE_COLOURS = ("#f6c833", "#ec6a22", "#b8141d", "#5e0b55")
_FLAGGED = """(coalesce("flag", '') <> '')"""
_SAMPLE = 2000  # features read to choose a scale


def _marker(shape: str, colour: str, size: float, outline: str = "white") -> core.QgsMarkerSymbol:
    style = {"name": shape, "color": colour, "size": str(size), "outline_color": outline}
    return core.QgsMarkerSymbol.createSimple(style | {"outline_width": "0.3"})


def _dot(colour: str) -> core.QgsMarkerSymbol:
    return core.QgsMarkerSymbol.createSimple({"color": colour, "size": "1.4", "outline_style": "no"})


def _fill(colour: QColor, opacity: float, pattern: str = "solid", edge: str = "solid") -> core.QgsFillSymbol:
    inside = f"{colour.red()},{colour.green()},{colour.blue()},{round(255 * opacity)}"
    outline = {"outline_color": colour.darker(130).name(), "outline_style": edge, "outline_width": "0.4"}
    return core.QgsFillSymbol.createSimple({"color": inside, "style": pattern, **outline})


def _paler(colour: QColor) -> QColor:
    return QColor(*((part + 255) // 2 for part in colour.getRgb()[:3]), colour.alpha())


def _label(layer: core.QgsVectorLayer, expression: str) -> None:
    halo, text, settings = core.QgsTextBufferSettings(), core.QgsTextFormat(), core.QgsPalLayerSettings()
    halo.setEnabled(True)
    halo.setSize(0.8)
    text.setBuffer(halo)
    text.setSize(9)
    settings.setFormat(text)
    if layer.geometryType() == core.QgsWkbTypes.GeometryType.PolygonGeometry:
        settings.placement = core.QgsPalLayerSettings.Placement.Horizontal  # a centroid can lie outside
        settings.fitInPolygonOnly = settings.labelPerPart = True
    settings.fieldName, settings.isExpression, settings.dist = expression, True, 2
    layer.setLabeling(core.QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)


def _attributes(layer: core.QgsVectorLayer, limit: int = -1) -> core.QgsFeatureIterator:
    request = core.QgsFeatureRequest().setFlags(core.QgsFeatureRequest.Flag.NoGeometry)
    return layer.getFeatures(request.setLimit(limit))


def _zones(layer: core.QgsVectorLayer) -> None:
    # KML and CSV give every field as text.
    zones = {zone["zone"]: (zone["kind"], int(zone["level"] or 0)) for zone in _attributes(layer)}
    levels = colours(_ZONE_COLOURS, max([3, *(level for _, level in zones.values())]))
    categories = []
    for name, (kind, level) in zones.items():
        if kind == "unsurveyed":
            symbol = _fill(QColor("#707070"), 1, "b_diagonal", "no")
        elif kind == "below":
            symbol = _fill(QColor("#a9cbe3"), 0.4, edge="no")
        elif kind == "best":
            symbol = _fill(levels[level - 1], 0.8)
        else:  # pale, but not faint: over a blue map, a faint yellow would read as a safe green
            symbol = _fill(levels[level - 1], 0.8, edge="dash")
            symbol.setColor(_paler(symbol.color()))
        categories.append(core.QgsRendererCategory(name, symbol, name))
    layer.setRenderer(core.QgsCategorizedSymbolRenderer("zone", categories))
    _label(layer, """if("kind" = 'best', '≥ ' || "threshold" || ' ' || coalesce("unit", ''), NULL)""")


def _with_flags(graduated: core.QgsGraduatedSymbolRenderer) -> core.QgsRuleBasedRenderer:
    renderer = core.QgsRuleBasedRenderer.convertFromRenderer(graduated)
    for rule in renderer.rootRule().children():
        rule.setFilterExpression(f"NOT {_FLAGGED} AND {rule.filterExpression()}")
    cross = _marker("cross2", "#707070", 1.6, "#707070")
    renderer.rootRule().appendChild(
        core.QgsRuleBasedRenderer.Rule(cross, 0, 0, "ELSE", tr("Left out"), "", True)
    )
    return renderer


def _by_value(layer: core.QgsVectorLayer, field: str, quantity: str) -> None:
    sample = list(_attributes(layer, _SAMPLE))
    values = sorted(point[field] for point in sample if isinstance(point[field], (int, float)))
    if not values:
        return
    names, index = layer.fields().names(), layer.fields().indexOf(field)
    unit = (sample[0]["unit"] or "") if "unit" in names else ""
    high = layer.maximumValue(index)
    scale = scale_for(quantity, unit, values[len(values) // 50], high)
    if scale.classed:
        ends, labels = [*scale.values[:-1], max(math.ceil(high), scale.values[-2])], scale.labels
    else:
        ends, labels = scale.values[1:], [f"≤ {label}" for label in scale.labels[1:]]
    starts = [math.floor(min(layer.minimumValue(index), ends[0])), *ends]
    ranges = [
        core.QgsRendererRange(start, end, _dot(colour.name()), label)
        for start, end, colour, label in zip(starts, ends, colours(scale.palette, len(ends)), labels)
    ]
    renderer = core.QgsGraduatedSymbolRenderer(field, ranges)
    if "flag" in names:
        renderer = _with_flags(renderer)
    # The highest readings are drawn last, so that none is hidden.
    renderer.setOrderBy(core.QgsFeatureRequest.OrderBy([core.QgsFeatureRequest.OrderByClause(f'"{field}"')]))
    renderer.setOrderByEnabled(True)
    layer.setRenderer(renderer)


def _single(layer: core.QgsVectorLayer, symbol: core.QgsSymbol, label: str = "") -> None:
    layer.setRenderer(core.QgsSingleSymbolRenderer(symbol))
    if label:
        _label(layer, label)


def style_features(layer: core.QgsVectorLayer) -> None:
    fields, shape = set(layer.fields().names()), layer.geometryType()
    if {"zone", "kind", "level"} <= fields:
        _zones(layer)
    elif shape == core.QgsWkbTypes.GeometryType.LineGeometry:
        _single(layer, core.QgsLineSymbol.createSimple({"color": "#0b5cad", "width": "0.6"}))
    elif shape == core.QgsWkbTypes.GeometryType.PolygonGeometry:
        beam = "half_angle" in fields  # left unfilled, since the map under it is the point
        _single(layer, _fill(QColor("#ff7a45"), 0) if beam else _fill(QColor("#4a9fd8"), 0.3))
    elif {"rank", "peak"} <= fields:
        peak = 'format_number("peak", if("peak" >= 100, 0, 2))'
        _single(
            layer, _marker("triangle", "#1a1a1a", 4.5), f"""concat('#', "rank", '  ', {peak}, ' ', "unit")"""
        )
    elif {"order", "leg_m"} <= fields:
        _single(layer, _marker("circle", "#0b5cad", 2.6), '"order"')
    elif "half_angle" in fields:
        _single(layer, _marker("star", "#ffd400", 6, "black"), f"""concat('{tr("Source")} ', "source")""")
    elif field := next((name for name in ("residual", "predicted", "value") if name in fields), None):
        _by_value(layer, field, "readings" if field != "residual" else field)
    elif {"name", "Name"} & fields:  # GPX and KML keep little else
        _single(layer, _marker("circle", "#d7191c", 2.6), '"name"')
