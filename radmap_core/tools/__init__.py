"""The public functions. Each module here declares tools, and imports heavy packages only inside them."""

import pkgutil
from importlib import import_module

from radmap_core.tools.declaration import GROUPS, REGISTRY, Tool


def all_tools() -> dict[str, Tool]:
    """Every tool by its command name, in the order of the work."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return dict(sorted(REGISTRY.items(), key=lambda item: (GROUPS.index(item[1].group), item[0])))
