"""Results are saved with their style, and arrive in the project styled and named."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis import core

from .catalog import Parameter, tr
from .raster_style import style_band
from .vector_style import style_features

_TITLES = {
    "ground": "Ground contamination",
    "readings": "Interpolated readings",
    "dose_rate": "Dose rate at 1 m",
    "sigma": "Uncertainty σ",
}
_waiting: list[_Arrival] = []  # QGIS keeps no reference to a post-processor


def _title(band: dict[str, Any]) -> str:
    words = band["name"].replace("_", " ")
    title = tr(_TITLES.get(band["name"], words[:1].upper() + words[1:]))
    return f"{title} ({band['unit']})" if band["unit"] else title


def _sublayers(path: Path) -> list[tuple[str, str]]:
    """The name and source of each layer with geometry in a file."""
    parts = core.QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))
    return [(part.name(), part.uri()) for part in parts if part.wkbType() != core.QgsWkbTypes.Type.NoGeometry]


def _save_style(path: Path, bands: list[dict[str, Any]] | None) -> None:
    """Where QGIS looks when it opens the file: inside a GeoPackage, and beside any other."""
    if bands:
        options = core.QgsRasterLayer.LayerOptions(False)
        options.skipCrsValidation = True
        layer = core.QgsRasterLayer(str(path), path.stem, "gdal", options)
        style_band(layer, 1, bands[0])
        layer.saveNamedStyle(str(path.with_suffix(".qml")))
        del layer  # on closing, it leaves statistics that nothing needs
        Path(f"{path}.aux.xml").unlink(missing_ok=True)
        return
    for name, source in _sublayers(path):
        options = core.QgsVectorLayer.LayerOptions(False)
        options.skipCrsValidation = True
        layer = core.QgsVectorLayer(source, name, "ogr", options)
        style_features(layer)
        if path.suffix.lower() == ".gpkg":
            layer.saveStyleToDatabase(name, "RadMap", True, "")
        else:
            layer.saveNamedStyle(str(path.with_suffix(".qml")))


@dataclass
class _File:
    path: Path
    bands: list[dict[str, Any]] | None
    title: str
    suffix: str  # tells the results of several runs apart
    shown: bool = True

    def further_layers(self, first: core.QgsMapLayer) -> Iterator[core.QgsMapLayer]:
        for number, band in enumerate((self.bands or [])[1:], 2):
            layer = first.clone()
            layer.setName(_title(band) + self.suffix)
            style_band(layer, number, band)
            yield layer
        for name, source in [] if self.bands else _sublayers(self.path)[1:]:
            yield core.QgsVectorLayer(source, name.capitalize() + self.suffix, "ogr")


class _Arrival(core.QgsProcessingLayerPostProcessorInterface):
    def __init__(self, file: _File, project: core.QgsProject) -> None:
        super().__init__()
        self.file, self.project = file, project

    def postProcessLayer(self, layer: core.QgsMapLayer, context: Any, feedback: Any) -> None:
        file = self.file
        layer.setName(file.title + file.suffix)
        layer.loadDefaultStyle()
        layer.emitStyleChanged()
        layer.triggerRepaint()
        node = self.project.layerTreeRoot().findLayer(layer)
        if node is None:
            return
        node.setItemVisibilityChecked(file.shown)
        node.setExpanded(file.shown)
        for offset, other in enumerate(file.further_layers(layer), 1):
            self.project.addMapLayer(other, False)
            added = node.parent().insertLayer(node.parent().children().index(node) + offset, other)
            added.setItemVisibilityChecked(file.shown and not file.bands)
            added.setExpanded(False)


def present(parameter: Parameter, written: list[dict[str, Any]], context: core.QgsProcessingContext) -> None:
    """Style the layers of one output, which may be a folder of them."""
    in_folder = parameter.kind == "folder_output"
    for description in written:
        path, bands = Path(description["path"]), description.get("bands")
        _save_style(path, bands)
        if in_folder and context.project():
            context.addLayerToLoadOnCompletion(
                str(path), core.QgsProcessingContext.LayerDetails(path.stem, context.project())
            )
        key = next((key for key in context.layersToLoadOnCompletion() if Path(key).absolute() == path), None)
        if key is None:
            continue
        details = context.layerToLoadOnCompletionDetails(key)
        own_name = path.stem.replace("_", " ").capitalize() if in_folder else tr(parameter.label)
        title = _title(bands[0]) if bands else own_name
        temporary = not in_folder and path.is_relative_to(core.QgsProcessingUtils.tempFolder())
        repeats = path.stem.replace("_", " ").lower() in title.lower()
        file = _File(path, bands, title, "" if temporary or repeats else f" – {path.stem}")
        file.shown = parameter.key == "OUTPUT" or not bands
        _waiting.append(_Arrival(file, details.project))
        details.setPostProcessor(_waiting[-1])
