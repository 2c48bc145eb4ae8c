"""Any QGIS layer becomes a file that the worker can read."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtCore import Qt

from .catalog import tr
from .process import Cancelled, Failure


def file_of(layer: core.QgsMapLayer) -> Path | None:
    path = core.QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path")
    return Path(path) if path and Path(path).exists() else None


def _wkt(crs: core.QgsCoordinateReferenceSystem) -> str:
    return crs.toWkt(core.QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)


def crs_text(crs: core.QgsCoordinateReferenceSystem) -> str:
    return crs.authid() if crs.authid().startswith("EPSG:") else _wkt(crs)


def _is_whole_file(layer: core.QgsVectorLayer) -> bool:
    """Whether the layer shows just what its file holds."""
    provider = layer.dataProvider()
    if layer.providerType() != "ogr" or layer.subsetString() or layer.isModified() or not file_of(layer):
        return False
    if layer.crs() != provider.crs() or layer.fields().count() != provider.fields().count():
        return False
    if "|" not in layer.source():
        return True
    parts = core.QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(file_of(layer)))
    named = re.fullmatch(r"[^|]*\|layer(name|id)=[^|]*", layer.source())
    return bool(named) and sum(part.name() != "layer_styles" for part in parts) == 1


def _draft(folder: Path, name: str, suffix: str) -> Path:
    """Named after the layer, since the core's messages and tags give the file's name."""
    folder.mkdir()
    return (folder / (re.sub(r"[^\w -]", "_", name)[:80] or "layer")).with_suffix(suffix)


@dataclass
class Features:
    """Features to be copied, safe to use from the algorithm's thread."""

    name: str
    source: core.QgsProcessingFeatureSource

    def write(self, folder: Path, feedback: core.QgsProcessingFeedback) -> Path:
        source = self.source
        options = core.QgsVectorFileWriter.SaveVectorOptions()
        options.fileEncoding = "UTF-8"
        if source.wkbType() == core.QgsWkbTypes.Type.NoGeometry:
            path, options.driverName = _draft(folder, self.name, ".csv"), "CSV"
        else:
            path, options.driverName = _draft(folder, self.name, ".gpkg"), "GPKG"
            options.layerOptions = ["FID=qgis_row", "SPATIAL_INDEX=NO"]  # a merged layer repeats its fids
        transforms = core.QgsCoordinateTransformContext()
        writer = core.QgsVectorFileWriter.create(
            str(path), source.fields(), source.wkbType(), source.sourceCrs(), transforms, options
        )
        unchecked = core.QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
        empty = True  # a filtered layer's own count can be out of date
        try:
            for feature in source.getFeatures(core.QgsFeatureRequest(), unchecked):
                empty = False
                if feedback.isCanceled():
                    raise Cancelled
                if not writer.addFeature(feature):
                    raise Failure(tr("{} cannot be copied ({}).").format(self.name, writer.errorMessage()))
        finally:
            del writer  # closes the file
        if empty:
            raise Failure(tr("“{}” has no features: check its selection and its filter.").format(self.name))
        return path


@dataclass
class Cells:
    """A raster that is no file, such as one in a database."""

    name: str
    provider: core.QgsRasterDataProvider
    crs: core.QgsCoordinateReferenceSystem

    def write(self, folder: Path, feedback: core.QgsProcessingFeedback) -> Path:
        path, provider, pipe = _draft(folder, self.name, ".tif"), self.provider, core.QgsRasterPipe()
        if not provider.xSize():
            raise Failure(tr("{} has no cells of its own: export it as a GeoTIFF.").format(self.name))
        pipe.set(provider)
        stop = core.QgsRasterBlockFeedback()
        feedback.canceled.connect(stop.cancel, Qt.ConnectionType.DirectConnection)
        place = (provider.xSize(), provider.ySize(), provider.extent(), self.crs)
        writer = core.QgsRasterFileWriter(str(path))
        if writer.writeRaster(pipe, *place, core.QgsCoordinateTransformContext(), stop):
            raise Failure(tr("{} cannot be copied: export it as a GeoTIFF.").format(self.name))
        return path


@dataclass
class Input:
    content: Path | Features | Cells
    origin: Path | None  # which no output may replace
    overrides: dict[str, Any] = field(default_factory=dict)  # a raster's crs and nodata, if set in QGIS


def plain_file(value: str, context: core.QgsProcessingContext) -> Path | None:
    """The file that `value` names, unless it means a layer of the project, which may differ from its file."""
    if core.QgsProcessingUtils.mapLayerFromString(value, context, False) is None and Path(value).is_file():
        return Path(value).absolute()
    return None


def _missing(value: Any) -> Failure:
    return Failure(tr("{} is neither a file nor a layer: check its name.").format(value))


def _vector_input(definition: Any, value: Any, context: core.QgsProcessingContext) -> Input:
    narrowed = False
    target = value
    if isinstance(value, core.QgsProcessingFeatureSourceDefinition):
        narrowed = value.selectedFeaturesOnly or value.featureLimit != -1
        narrowed = narrowed or bool(getattr(value, "filterExpression", ""))
        target = value.source.valueAsString(context.expressionContext())[0]
    if isinstance(target, str) and not narrowed and (path := plain_file(target, context)):
        return Input(path, path)
    layer = core.QgsProcessingParameters.parameterAsVectorLayer(definition, target, context)
    if layer is None:
        raise _missing(target)
    origin = file_of(layer)
    if origin and not narrowed and _is_whole_file(layer):
        return Input(origin.absolute(), origin)
    source = core.QgsProcessingParameters.parameterAsSource(definition, value, context)
    return Input(Features(layer.name(), source), origin)


def raster_input(definition: Any, value: Any, context: core.QgsProcessingContext) -> Input:
    if isinstance(value, str) and (path := plain_file(value, context)):
        return Input(path, path)
    layer = core.QgsProcessingParameters.parameterAsRasterLayer(definition, value, context)
    if layer is None:
        raise _missing(value)
    provider = layer.dataProvider()
    if layer.providerType() != "gdal" or not Path(layer.source()).is_file():
        return Input(Cells(layer.name(), provider.clone(), layer.crs()), file_of(layer))
    overrides: dict[str, Any] = {}
    if layer.crs().isValid() and layer.crs() != provider.crs():
        overrides["crs"] = crs_text(layer.crs())
    if (voids := provider.userNoDataValues(1)) and not provider.sourceHasNoDataValue(1):
        overrides["nodata"] = voids[0].min()
    path = Path(layer.source()).absolute()
    return Input(path, path, overrides)


def any_input(definition: Any, value: Any, context: core.QgsProcessingContext) -> Input:
    """Features, or a raster: some inputs, such as water, may be either."""
    layer = (
        core.QgsProcessingUtils.mapLayerFromString(value, context, False) if isinstance(value, str) else value
    )
    return (raster_input if isinstance(layer, core.QgsRasterLayer) else _vector_input)(
        definition, value, context
    )
