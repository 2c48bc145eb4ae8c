"""Drives the QGIS desktop from inside, for the tests and the screenshots. Runs in QGIS's Python."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from typing import Any

from qgis import processing
from qgis.core import QgsApplication, QgsMapLayer, QgsProject
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.utils import iface

_LIMIT_SECONDS = 600  # a message box would otherwise wait for ever


def start(module: str) -> None:
    """Call the module's `main` once the window is up, then leave with 0, or with 1 on any exception."""
    faulthandler.dump_traceback_later(_LIMIT_SECONDS, exit=True, file=sys.__stderr__)
    faulthandler.enable(sys.__stderr__)
    faults = []

    def record(*error: Any) -> None:
        faults.append(error)
        traceback.print_exception(*error, file=sys.__stderr__)

    def run() -> None:
        sys.excepthook = record
        try:
            iface.mainWindow().setGeometry(0, 0, 1400, 860)
            import_module(module).main()
        except BaseException:
            record(*sys.exc_info())
        sys.stdout.flush()
        os._exit(1 if faults else 0)

    QTimer.singleShot(0, run)


def pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object]) -> None:
    while not condition():
        pause(0.05)


def install_zip(path: str) -> None:
    """What Plugins > Install from ZIP does."""
    import pyplugin_installer

    pyplugin_installer.instance().installFromZipFile(path)


def open_dialog(algorithm: str, values: dict[str, Any] | None = None) -> Any:
    dialog = processing.createAlgorithmDialog(algorithm, values or {})
    dialog.show()
    pause(0.02)
    return dialog


def log_of(dialog: Any) -> str:
    return dialog.findChild(QTextEdit, "txtLog").toPlainText()


def finished(dialog: Any) -> bool:
    return dialog.runButton().isEnabled() and not QgsApplication.taskManager().countActiveTasks()


def run_dialog(dialog: Any) -> list[QgsMapLayer]:
    """Click Run, wait, and return the layers that arrived, from the top down."""
    before = set(QgsProject.instance().mapLayers())
    dialog.runButton().click()
    pause(0.1)
    wait_until(lambda: finished(dialog))
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    return [node.layer() for node in nodes if node.layerId() not in before]
