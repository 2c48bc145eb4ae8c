"""The tools' declarations, which `make plugin` puts in the zip: listing them needs no package."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

FOLDER = Path(__file__).parent
# With the fields of their namesakes in radmap_core.tools. A parameter also has `key`, its name in QGIS.
Tool = SimpleNamespace
Parameter = SimpleNamespace


@cache
def catalog() -> SimpleNamespace:
    """Has `version`, `requirements`, `groups` and `tools`."""
    text = (FOLDER / "catalog.json").read_text("utf-8")
    return json.loads(text, object_hook=lambda fields: SimpleNamespace(**fields))


@cache
def icon(name: str = "radmap") -> QIcon:
    return QIcon(str(FOLDER / "icons" / f"{name}.svg"))


def tr(text: str) -> str:
    return QCoreApplication.translate("RadMap", text)
