"""Checks that run inside the QGIS desktop, in order. test_desktop.py starts them."""

import os
import re
import sys
from pathlib import Path

from qgis.core import QgsProject

from . import dialogs, layers


def main():
    flight = Path(os.environ["RADMAP_FLIGHT"])
    chosen = os.environ.get("RADMAP_CHECKS", "")  # a pattern, to run only some
    for module in (dialogs, layers):
        for name, check in list(vars(module).items()):
            if name.startswith("check_") and re.search(chosen, name):
                folder = flight.parent / name
                folder.mkdir()
                try:
                    check(flight, folder)
                except Exception:
                    sys.excepthook(*sys.exc_info())
                QgsProject.instance().removeAllMapLayers()
    (flight.parent / "every check ran").touch()
