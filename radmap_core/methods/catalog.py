"""The mapping methods by name. Importing this loads none of them."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radmap_core.methods.base import Method


@dataclass(frozen=True)
class Entry:
    module: str
    inverts: bool = False  # undoes the footprint: it needs heights, and its map is of the ground
    fills: bool = False  # maps its whole extent, not only the ground near the track

    def load(self) -> "Method":
        return import_module(f"radmap_core.methods.{self.module}").fit


METHODS = {
    "idw": Entry("idw"),
    "kriging": Entry("kriging"),
    "gp": Entry("gp", inverts=True),
    "unet": Entry("unet", inverts=True),
    "mlem": Entry("mlem", inverts=True),
    "source-gp": Entry("source_gp", fills=True),
}
