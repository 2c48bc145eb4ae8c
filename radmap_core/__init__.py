"""RadMap: gamma surveys to ground-contamination maps."""

from typing import Any

from radmap_core.errors import RadMapError
from radmap_core.version import VERSION as __version__

__all__ = ["RadMapError", "__version__"]


def __getattr__(name: str) -> Any:
    from radmap_core.tools import all_tools

    try:
        return all_tools()[name.replace("_", "-")].function
    except KeyError:
        raise AttributeError(name) from None
