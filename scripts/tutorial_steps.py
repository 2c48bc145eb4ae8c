"""Follows docs/tutorial.md in the desktop, and takes its pictures. Runs in QGIS's Python."""

import os
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgsProcessingToolboxTreeView
from qgis.PyQt.QtCore import QModelIndex, Qt
from qgis.PyQt.QtWidgets import QDockWidget, QToolBar
from qgis.utils import iface

from scripts import desktop

FOLDER = Path(os.environ["RADMAP_PICTURES"])


def _picture(widget: Any, name: str) -> None:
    iface.messageBar().clearWidgets()
    desktop.pause(1)
    desktop.wait_until(lambda: not iface.mapCanvas().isDrawing())
    widget.grab().save(str(FOLDER / f"{name}.png"))


def _run(algorithm: str, values: dict[str, Any], picture: str = "") -> list[QgsMapLayer]:
    iface.layerTreeView().setCurrentIndex(QModelIndex())  # so that new layers arrive on top
    dialog = desktop.open_dialog(algorithm, values)
    if picture:
        dialog.resize(880, 640)
        _picture(dialog, picture)
    layers = desktop.run_dialog(dialog)
    if not layers:
        raise RuntimeError(desktop.log_of(dialog))
    dialog.close()
    return layers


def _layers() -> dict[str, QgsMapLayer]:
    return {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}


def _show_only(shown: list[QgsMapLayer], extent_of: QgsMapLayer) -> None:
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() in shown)
        node.setExpanded(node.layer() in shown)
    iface.setActiveLayer(shown[0])
    desktop.pause(0.3)
    iface.mapCanvas().setExtent(extent_of.extent().buffered(10))
    iface.mapCanvas().refresh()


def _arrange_window() -> None:
    window = iface.mainWindow()
    window.resize(1280, 720)
    for bar in window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        bar.setVisible(bar.objectName() in ("mFileToolBar", "mMapNavToolBar"))
    docks = {dock.objectName(): dock for dock in window.findChildren(QDockWidget)}
    docks["Browser"].hide()
    docks["ProcessingToolbox"].show()
    window.resizeDocks([docks["Layers"], docks["ProcessingToolbox"]], [330, 270], Qt.Orientation.Horizontal)
    tree = docks["ProcessingToolbox"].findChild(QgsProcessingToolboxTreeView)
    tree.setFilterString("radmap")
    tree.expandAll()


def main() -> None:
    desktop.install_zip(os.environ["RADMAP_ZIP"])
    _arrange_window()
    set_up = desktop.open_dialog("radmap:setup")
    set_up.resize(760, 400)
    _picture(set_up, "qgis-set-up")
    set_up.close()

    _run("radmap:simulate", {"WALK": True})
    names = {"INPUT": "Survey", "DEM": "Elevation (m) – dem", "WATER": "River"}
    inputs = {key: _layers()[name].id() for key, name in names.items()}
    ground = _run("radmap:reconstruct", inputs, "qgis-reconstruct")[0]
    _show_only([ground], ground)
    _picture(iface.mainWindow(), "qgis-ground")

    dose = _run("radmap:doserate", {"INPUT": ground.id(), "GROUND": _layers()["Ground"].id()})[0]
    _show_only([dose], ground)
    _picture(iface.mainWindow(), "qgis-dose-rate")

    zones = _run("radmap:zones", {"INPUT": dose.id(), "THRESHOLDS": "1,2"})
    spots = _run("radmap:hotspots", {"INPUT": dose.id()})
    _show_only([layer for layer in zones + spots if layer.providerType() == "ogr"], ground)
    _picture(iface.mainWindow(), "qgis-zones")
