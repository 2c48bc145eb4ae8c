"""Results are saved with their style, and arrive in the project styled and named."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtXml import QDomDocument

from .catalog import Parameter, tr
from .geopackage import store_style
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
        style = QDomDocument()
        layer.exportNamedStyle(style)
        del layer  # closes the file; a raster then leaves statistics that nothing needs
        Path(f"{self.path}.aux.xml").unlink(missing_ok=True)
        if self.path.suffix.lower() == ".gpkg":
            store_style(self.path, style.toString())
        else:
            self.path.with_suffix(".qml").write_text(style.toString(), "utf-8")


class _Arrival(core.QgsProcessingLayerPostProcessorInterface):
    def __init__(
        self, file: _File, project: core.QgsProject, title: str, suffix: str, shown: bool, group: str
    ) -> None:
        super().__init__()
        self.file, self.project, self.title, self.suffix = file, project, title, suffix
        self.shown, self.group = shown, group

    def _into_group(self, node: core.QgsLayerTreeLayer) -> core.QgsLayerTreeLayer:
        """Points and shapes go on top, where no raster hides them."""
        root, layer = self.project.layerTreeRoot(), node.layer()
        group = root.findGroup(self.group) or root.insertGroup(0, self.group)
        points = not self.file.bands and layer.geometryType() == core.QgsWkbTypes.GeometryType.PointGeometry
        features = sum(isinstance(other.layer(), core.QgsVectorLayer) for other in group.findLayers())
        moved = group.insertLayer(0 if points else -1 if self.file.bands else features, layer)
        node.parent().removeChildNode(node)
        return moved

    def postProcessLayer(self, layer: core.QgsMapLayer, context: Any, feedback: Any) -> None:
        if self.file.path.suffix.lower() == ".gpx":
            layer.setDataSource(self.file.source(), layer.name(), "ogr")
        layer.setName(self.title + self.suffix)
        self.file.style(layer)
        layer.triggerRepaint()
        node = self.project.layerTreeRoot().findLayer(layer)
        if node is None:
            return
        node = self._into_group(node) if self.group else node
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
    files = [_File(Path(one["path"]), one.get("bands", [])) for one in written]
    if in_folder:  # there, a GPX file repeats a layer for a handheld GPS
        files = [file for file in files if file.path.suffix != ".gpx"]
    maps = [file for file in files if file.bands and file.bands[0]["name"] in _TITLES] if in_folder else files
    main = min(maps, key=lambda file: file.path.stem != "ground", default=None)
    for file in files:
        path = file.path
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
        temporary = path.is_relative_to(core.QgsProcessingUtils.tempFolder())
        repeats = _sentence(path.stem).lower() in title.lower()
        suffix = "" if (temporary and not in_folder) or repeats else f" – {path.stem}"  # tells results apart
        shown = not file.bands or (parameter.key == "OUTPUT" and file is main)
        group = "" if not in_folder else "RadMap" if temporary else path.parent.name
        details = context.layerToLoadOnCompletionDetails(key)
        _waiting.append(_Arrival(file, details.project, title, suffix, shown, group))
        details.setPostProcessor(_waiting[-1])
