"""What every tool returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from radmap_core.files import FilePath


@dataclass(kw_only=True)
class Result(ABC):
    tool: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # given and fitted, as JSON values
    figures: dict[str, Any] = field(default_factory=dict)  # the key figures, as JSON values
    companions: dict[str, "Result"] = field(default_factory=dict)  # further outputs, by their option's name

    @abstractmethod
    def save(self, path: FilePath) -> None:
        """Write the main output, whole or not at all."""

    @abstractmethod
    def plot(self, axes: Any = None, **style: Any) -> Any:
        """Draw with Matplotlib, and return the axes."""
