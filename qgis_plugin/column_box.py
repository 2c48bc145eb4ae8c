"""A field picker that can also be typed in, for the logs whose columns QGIS cannot list."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from processing.gui.wrappers import WidgetWrapper
from qgis.core import QgsProcessingFeatureSourceDefinition, QgsProject, QgsVectorLayer
from qgis.PyQt.QtWidgets import QComboBox

_QUICK_TO_OPEN = (".csv", ".gpkg", ".shp")


def _columns(source: Any) -> list[str]:
    if isinstance(source, QgsProcessingFeatureSourceDefinition):
        source = source.source.staticValue()
    if isinstance(source, str):
        quick = Path(source).suffix.lower() in _QUICK_TO_OPEN
        source = QgsVectorLayer(source) if quick else QgsProject.instance().mapLayer(source)
    return source.fields().names() if isinstance(source, QgsVectorLayer) else []


class ColumnBox(WidgetWrapper):
    def createWidget(self) -> QComboBox:
        box = QComboBox()
        box.setEditable(True)
        box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        return box

    def postInitialize(self, wrappers: list[Any]) -> None:
        for wrapper in wrappers:
            if wrapper.parameterDefinition().name() == "INPUT":
                wrapper.widgetValueHasChanged.connect(self._list_columns)
                self._list_columns(wrapper)

    def _list_columns(self, wrapper: Any) -> None:
        typed = self.value()
        self.widget.clear()
        self.widget.addItems(["", *_columns(wrapper.parameterValue())])
        self.setValue(typed)

    def setValue(self, value: Any) -> None:
        self.widget.setEditText(str(value or ""))

    def value(self) -> str | None:
        return self.widget.currentText().strip() or None
