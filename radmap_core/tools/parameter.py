"""What the three interfaces need to know about one parameter."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "survey",  # a log file, a point layer, or several of them
    "raster",
    "layer",  # a map or a survey
    "vector",
    "file",
    "number",
    "numbers",  # a list, or text with commas
    "integer",
    "flag",
    "text",
    "texts",  # a list, or text with commas
    "choice",
    "column",  # of the main input
    "crs",
    "extent",
    "raster_output",
    "vector_output",
    "file_output",
    "folder_output",
]
INPUT_KINDS = ("survey", "raster", "layer", "vector", "file")


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    label: str
    help: str
    unit: str = ""
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    suffixes: tuple[str, ...] = ()  # that an output may have; the first is the usual one
    advanced: bool = False
    # These come from the function's signature.
    name: str = ""
    default: Any = None
    required: bool = False
    positional: bool = False

    @property
    def is_output(self) -> bool:
        return self.kind.endswith("_output")

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")
