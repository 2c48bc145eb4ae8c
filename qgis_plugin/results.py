"""Results are saved with their style, and arrive in the project styled and named."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtXml import QDomDocument

from .catalog import Parameter, Tool, tr
from .geopackage import store_style
from .inputs import crs_text
from .raster_style import style_band
from .vector_style import style_features

_TITLES = {
    "ground": "Ground contamination",
    "readings": "Interpolated readings",
    "dose_rate": "Dose rate at 1 m",
    "sigma": "Uncertainty σ",
}
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_SIGNATURE = "<!-- Style by RadMap -->\n"  # QGIS drops it when a user saves over the file
_waiting: list[_Arrival] = []  # QGIS keeps no reference to a post-processor


def _sentence(name: str) -> str:
    return name[:1].upper() + re.sub(r"_|-(?=[a-z])", " ", name[1:])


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

    def _style_file_is_taken(self) -> bool:
        """flight.tif and flight.csv share flight.qml, which may hold the user's style for the survey."""
        qml = self.path.with_suffix(".qml")
        if not qml.exists() or qml.read_text("utf-8", "replace").endswith(_SIGNATURE):
            return False
        namesakes = (file.suffix.lower() for file in qml.parent.iterdir() if file.stem == qml.stem)
        return bool(set(namesakes) - {".qml", self.path.suffix.lower(), *_SHAPEFILE_PARTS})

    def save_style(self, feedback: core.QgsProcessingFeedback) -> None:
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
        elif self._style_file_is_taken():
            taken = tr("{} has no saved style, as {}.qml is another layer's: choose another name to get one.")
            feedback.pushWarning(taken.format(self.path.name, self.path.stem))
        else:
            self.path.with_suffix(".qml").write_text(style.toString() + _SIGNATURE, "utf-8")


@dataclass
class _Group:
    """Holds one run's results in the layer tree."""

    name: str
    node: core.QgsLayerTreeGroup | None = None

    def take(self, node: core.QgsLayerTreeLayer, root: core.QgsLayerTreeGroup) -> core.QgsLayerTreeLayer:
        """Points and shapes go on top, where no raster hides them."""
        if self.node is None:
            self.node = root.insertGroup(0, self.name)
        layer, place = node.layer(), -1
        if isinstance(layer, core.QgsVectorLayer):
            features = sum(isinstance(one.layer(), core.QgsVectorLayer) for one in self.node.findLayers())
            place = 0 if layer.geometryType() == core.QgsWkbTypes.GeometryType.PointGeometry else features
        moved = self.node.insertLayer(place, layer)
        node.parent().removeChildNode(node)
        return moved


class _Arrival(core.QgsProcessingLayerPostProcessorInterface):
    def __init__(
        self,
        file: _File,
        project: core.QgsProject,
        title: str,
        suffix: str,
        shown: bool,
        group: _Group | None,
    ) -> None:
        super().__init__()
        self.file, self.project, self.title, self.suffix = file, project, title, suffix
        self.shown, self.group = shown, group

    def postProcessLayer(self, layer: core.QgsMapLayer, context: Any, feedback: Any) -> None:
        if self.file.path.suffix.lower() == ".gpx":
            layer.setDataSource(self.file.source(), layer.name(), "ogr")
        if crs_text(layer.crs()).startswith("ENGCRS"):  # a GeoPackage's "none", which QGIS tries to transform
            layer.setCrs(core.QgsCoordinateReferenceSystem())
        layer.setName(self.title + self.suffix)
        self.file.style(layer)
        layer.triggerRepaint()
        node = self.project.layerTreeRoot().findLayer(layer)
        if node is None:
            return
        node = self.group.take(node, self.project.layerTreeRoot()) if self.group else node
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


def _is_temporary(path: Path) -> bool:
    return path.is_relative_to(core.QgsProcessingUtils.tempFolder())


def _suffix(file: _File, title: str, folder: str) -> str:
    """What tells a result from others of its kind, such as a simulation's true map from the user's own."""
    if _sentence(file.path.stem).lower() in title.lower():
        return f" – {folder}" if folder and file.bands else ""
    return "" if _is_temporary(file.path) and not folder else f" – {file.path.stem}"


def _load(parameter: Parameter, files: list[_File], group: _Group | None, context: Any) -> None:
    """Have the files of one output, which may be a folder, arrive styled and named."""
    folder = group.name if group and parameter.kind == "folder_output" else ""
    maps = [file for file in files if not folder or (file.bands and file.bands[0]["name"] in _TITLES)]
    main = min(maps, key=lambda file: file.path.stem != "ground", default=None)
    for file in files:
        path = file.path
        # These two kinds of output have no box for "Open output file after running".
        if parameter.kind in ("folder_output", "file_output") and context.project():
            details = core.QgsProcessingContext.LayerDetails(path.stem, context.project())
            context.addLayerToLoadOnCompletion(str(path), details)
        key = next((key for key in context.layersToLoadOnCompletion() if Path(key).absolute() == path), None)
        if key is None:
            continue
        own_name = _sentence(path.stem) if folder else tr(parameter.label)
        title = _title(file.bands[0]) if file.bands else own_name
        shown = not file.bands or (parameter.key == "OUTPUT" and file is main)
        details = context.layerToLoadOnCompletionDetails(key)
        _waiting.append(_Arrival(file, details.project, title, _suffix(file, title, folder), shown, group))
        details.setPostProcessor(_waiting[-1])


def present(
    tool: Tool,
    outputs: dict[str, Path],
    layers: dict[str, list[dict[str, Any]]],
    context: core.QgsProcessingContext,
    feedback: core.QgsProcessingFeedback,
) -> None:
    """`layers` is the worker's description of each output's files. Several arrive as a group."""
    main = outputs["output"]
    name = main.name if main.is_dir() and not _is_temporary(main) else tool.name
    group = _Group(name) if main.is_dir() or len(outputs) > 1 else None
    for parameter in (parameter for parameter in tool.parameters if parameter.name in outputs):
        files = [_File(Path(one["path"]), one.get("bands", [])) for one in layers[parameter.name]]
        if main.is_dir():  # there, a GPX file repeats a layer for a handheld GPS
            files = [file for file in files if file.path.suffix != ".gpx"]
        for file in files:
            if file.path.suffix.lower() != ".csv":
                file.save_style(feedback)
        _load(parameter, files, group, context)
