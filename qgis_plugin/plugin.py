"""What QGIS loads: the provider, and in the desktop also a menu and the provider's setting."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm

from .catalog import FOLDER, icon, tr
from .client import SETTING
from .provider import RadMapProvider

_MENU = "&RadMap"
_IN_MENU = ("radmap:setup", "radmap:demo", "radmap:reconstruct", "radmap:report", "radmap:checksetup")


def _open(algorithm: str) -> None:
    from qgis import processing

    processing.execAlgorithmDialog(algorithm)


def _open_example_model() -> None:
    from processing.modeler.ModelerDialog import ModelerDialog

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(FOLDER / "examples" / "log_to_zones.model3"))
    # QGIS 3.22 crashes on running a model that has no provider.
    model.setProvider(QgsApplication.processingRegistry().providerById("model"))
    ModelerDialog.create(model).show()


class RadMapPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: RadMapProvider | None = None
        self.actions: list[Any] = []

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = RadMapProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        from processing.core.ProcessingConfig import ProcessingConfig, Setting

        self.initProcessing()
        ProcessingConfig.settingIcons["RadMap"] = icon()
        description = tr("Python interpreter (empty: the plugin's own)")
        setting = Setting("RadMap", SETTING, description, "", valuetype=Setting.FILE)
        setting.read()
        ProcessingConfig.addSetting(setting)
        for algorithm in filter(None, map(QgsApplication.processingRegistry().algorithmById, _IN_MENU)):
            self._add_to_menu(algorithm.icon(), algorithm.displayName(), partial(_open, algorithm.id()))
        self._add_to_menu(icon(), tr("Open the example model"), _open_example_model)

    def _add_to_menu(self, picture: Any, text: str, respond: Callable[[], None]) -> None:
        from qgis.PyQt.QtWidgets import QAction

        action = QAction(picture, text + "…", self.iface.mainWindow())
        action.triggered.connect(lambda: respond())
        self.iface.addPluginToMenu(_MENU, action)
        self.actions.append(action)

    def unload(self) -> None:
        if self.actions:
            from processing.core.ProcessingConfig import ProcessingConfig

            ProcessingConfig.removeSetting(SETTING)
        while self.actions:
            action = self.actions.pop()
            self.iface.removePluginMenu(_MENU, action)
            action.deleteLater()
        QgsApplication.processingRegistry().removeProvider("radmap")
        self.provider = None
