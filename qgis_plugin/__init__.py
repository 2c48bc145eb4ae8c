"""RadMap for QGIS. It imports only the standard library and QGIS, and runs the core in a worker process."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import RadMapPlugin

    return RadMapPlugin(iface)
