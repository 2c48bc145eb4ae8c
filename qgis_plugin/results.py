"""Results are saved with their style, and arrive in the project styled and named."""

from __future__ import annotations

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


def _sentence(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _title(band: dict[str, Any]) -> str:
    title = tr(_TITLES.get(band["name"], _sentence(band["name"])))
    return f"{title} ({band['unit']})" if band["unit"] else title


@dataclass
class _File:
    path: Path
    bands: list[dict[str, Any]]  # none for features

    def source(self) -> str:
        """A GPX file has a layer for each kind of feature, and its first may be empty."""
        if self.path.suffix.lower() != ".gpx":
            return str(self.path)
        ogr = core.QgsProviderRegistry.instance().providerMetadata("ogr")
        parts = ogr.querySublayers(str(self.path), core.Qgis.SublayerQueryFlag.CountFeatures)
        return next((part.uri() for part in parts if part.featureCount() > 0), str(self.path))

    def style(self, layer: core.QgsMapLayer) -> None:
        if self.bands:
            style_band(layer, 1, self.bands[0])
        elif layer.isSpatial():
            style_features(layer)

    def save_style(self) -> None:
        """Where QGIS looks when it opens the file: inside a GeoPackage, and beside any other."""
        kind, provider = (core.QgsRasterLayer, "gdal") if self.bands else (core.QgsVectorLayer, "ogr")
        options = kind.LayerOptions(False)
        options.skipCrsValidation = True
        layer = kind(self.source(), self.path.stem, provider, options)
        if not layer.isSpatial():
            return
        self.style(layer)
        if self.path.suffix.lower() == ".gpkg":
            layer.saveStyleToDatabase(self.path.stem, "RadMap", True, "")
        else:
            layer.saveNamedStyle(str(self.path.with_suffix(".qml")))
        del layer  # on closing, a raster leaves statistics that nothing needs
        Path(f"{self.path}.aux.xml").unlink(missing_ok=True)


class _Arrival(core.QgsProcessingLayerPostProcessorInterface):
    def __init__(self, file: _File, project: core.QgsProject, title: str, suffix: str, shown: bool) -> None:
        super().__init__()
        self.file, self.project, self.title, self.suffix, self.shown = file, project, title, suffix, shown

    def postProcessLayer(self, layer: core.QgsMapLayer, context: Any, feedback: Any) -> None:
        if self.file.path.suffix.lower() == ".gpx":
            layer.setDataSource(self.file.source(), layer.name(), "ogr")
        layer.setName(self.title + self.suffix)
        self.file.style(layer)
        layer.triggerRepaint()
        node = self.project.layerTreeRoot().findLayer(layer)
        if node is None:
            return
        node.setItemVisibilityChecked(self.shown)
        node.setExpanded(self.shown)
        for number, band in enumerate(self.file.bands[1:], 2):
            other = layer.clone()
            other.setName(_title(band) + self.suffix)
            style_band(other, number, band)
            self.project.addMapLayer(other, False)
            added = node.parent().insertLayer(node.parent().children().index(node) + number - 1, other)
            added.setItemVisibilityChecked(False)
            added.setExpanded(False)


def present(parameter: Parameter, written: list[dict[str, Any]], context: core.QgsProcessingContext) -> None:
    """Style the layers of one output, which may be a folder of them."""
    in_folder = parameter.kind == "folder_output"
    for description in written:
        path = Path(description["path"])
        file = _File(path, description.get("bands", []))
        if path.suffix.lower() != ".csv":
            file.save_style()
        # These two kinds of output have no box for "Open output file after running".
        if parameter.kind in ("folder_output", "file_output") and context.project():
            details = core.QgsProcessingContext.LayerDetails(path.stem, context.project())
            context.addLayerToLoadOnCompletion(str(path), details)
        key = next((key for key in context.layersToLoadOnCompletion() if Path(key).absolute() == path), None)
        if key is None:
            continue
        own_name = _sentence(path.stem) if in_folder else tr(parameter.label)
        title = _title(file.bands[0]) if file.bands else own_name
        temporary = not in_folder and path.is_relative_to(core.QgsProcessingUtils.tempFolder())
        repeats = _sentence(path.stem).lower() in title.lower()
        suffix = "" if temporary or repeats else f" – {path.stem}"  # tells several runs apart
        shown = parameter.key == "OUTPUT" or not file.bands
        details = context.layerToLoadOnCompletionDetails(key)
        _waiting.append(_Arrival(file, details.project, title, suffix, shown))
        details.setPostProcessor(_waiting[-1])
