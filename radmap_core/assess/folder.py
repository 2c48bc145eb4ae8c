"""Several results as one folder."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from radmap_core.errors import OptionError
from radmap_core.files import FilePath, written_whole
from radmap_core.result import Result

PAGE = "report.html"


@dataclass
class Folder(Result):
    """`parts` holds each result by its file's name. The first is the one that `plot` shows."""

    html: str
    parts: dict[str, Result]
    outdated: tuple[str, ...] = ()  # files of an earlier run that would now contradict the page

    def save(self, path: FilePath) -> None:
        page = Path(path) / PAGE
        earlier = page.read_text("utf-8", "replace") if page.is_file() else ""
        with written_whole(page) as draft:
            draft.write_text(self.html, "utf-8")
            for name, part in self.parts.items():
                part.save(draft.parent / name)
        for name, ending in product(self.parts, (".aux.xml", ".ovr")):  # what a GIS cached of earlier maps
            (page.parent / f"{name}{ending}").unlink(missing_ok=True)
        for name in self.outdated:
            if f'data-file="{name}"' in earlier:  # only what the replaced page lists as its own
                (page.parent / name).unlink(missing_ok=True)
        self.figures["report"] = str(page)

    def plot(self, axes: Any = None, **style: Any) -> Any:
        return next(iter(self.parts.values())).plot(axes, **style)


def stamped(part: Result, tool: str, settings: dict[str, Any]) -> Result:
    return replace(part, tool=part.tool or tool, settings=settings | part.settings)


def refuse_to_replace(folder: FilePath | None, names: Iterable[str], inputs: Iterable[Any]) -> None:
    """Stop if one of the folder's files would be one of the inputs."""
    if folder is None:
        return
    items = [item for given in inputs for item in (given if isinstance(given, list | tuple) else [given])]
    paths = [Path(item) for item in items if isinstance(item, str | PathLike) and Path(item).is_file()]
    for target in (Path(folder) / name for name in names):
        if target.exists() and any(target.samefile(path) for path in paths):
            raise OptionError(f"--output {folder} would replace the input {target}: choose another folder.")
