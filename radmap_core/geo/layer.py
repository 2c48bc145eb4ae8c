"""Points, lines, polygons or a plain table as a tool's result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from radmap_core.files import FilePath, written_whole
from radmap_core.result import Result


@dataclass
class Layer(Result):
    frame: pd.DataFrame  # a GeoDataFrame when it has geometry

    def save(self, path: FilePath) -> None:
        with written_whole(path) as draft:
            if Path(path).suffix.lower() == ".csv":
                self.frame.to_csv(draft, index=False)
            else:
                self.frame.to_file(draft)

    def plot(self, axes: Any = None, **style: Any) -> Any:
        return self.frame.plot(ax=axes, **style)
