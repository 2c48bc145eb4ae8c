"""RadMap's branch of the Processing toolbox."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import ToolAlgorithm
from .catalog import FOLDER, catalog, icon
from .set_up import CheckSetUp, SetUp


class RadMapProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "radmap"

    def name(self) -> str:
        return "RadMap"

    def versionInfo(self) -> str:
        return catalog().version

    def icon(self) -> QIcon:
        return icon()

    def svgIconPath(self) -> str:
        return str(FOLDER / "icons" / "radmap.svg")

    def loadAlgorithms(self) -> None:
        for algorithm in (SetUp(), CheckSetUp(), *map(ToolAlgorithm, catalog().tools)):
            self.addAlgorithm(algorithm)

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return self._extensions("raster_output", "tif")

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return self._extensions("vector_output", "gpkg")

    def defaultRasterFileExtension(self) -> str:
        return "tif"

    def defaultVectorFileExtension(self, hasGeometry: bool = True) -> str:
        return "gpkg"

    def _extensions(self, kind: str, usual: str) -> list[str]:
        outputs = (p for tool in catalog().tools for p in tool.parameters if p.kind == kind)
        return list(dict.fromkeys([usual, *(suffix[1:] for output in outputs for suffix in output.suffixes)]))
