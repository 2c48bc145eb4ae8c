"""The public functions. Each module here declares tools, and imports heavy packages only inside them."""

from radmap_core.tools.declaration import GROUPS, REGISTRY, Tool


def all_tools() -> dict[str, Tool]:
    """Every tool that `radmap_core` exports, by its command name, in the order of the work."""
    return dict(sorted(REGISTRY.items(), key=lambda item: (GROUPS.index(item[1].group), item[0])))
