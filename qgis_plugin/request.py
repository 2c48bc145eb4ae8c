"""The values in a dialog, a model or a command become a request to the worker.

Numbers and words pass as they are given, so that the core's checks and messages serve here too.
"""

from __future__ import annotations

import difflib
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QVariant

from .catalog import Parameter, Tool, tr
from .inputs import Input, any_input, crs_text, raster_input
from .parameters import MORE_LOGS
from .process import Failure
from .wording import LOCAL_FRAME

Values = core.QgsProcessingParameters
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Request:
    """Made on the thread that owns the layers; `outputs` and `message` may then be called on another."""

    def __init__(
        self,
        tool: Tool,
        algorithm: core.QgsProcessingAlgorithm,
        given: dict[str, Any],
        context: core.QgsProcessingContext,
    ) -> None:
        self._tool, self._algorithm, self._given, self._context = tool, algorithm, given, context
        self._arguments: dict[str, Any] = {}
        self._inputs: dict[str, list[Input]] = {}
        self.copies: dict[str, str] = {}  # the layer's name for each file that `message` wrote
        self._refuse_unknown_names()
        for parameter in tool.parameters:
            self._add(parameter)
        self._add_companions()

    def _refuse_unknown_names(self) -> None:
        """QGIS ignores them, so a mistyped DEM= would give a map of flat ground."""
        known = [definition.name() for definition in self._algorithm.parameterDefinitions()]
        for name in self._given.keys() - known:
            near = difflib.get_close_matches(name.upper(), known, 1)
            hint = tr("did you mean {}?").format(near[0]) if near else tr("see its help.")
            raise Failure(tr("{} has no parameter {}: {}").format(self._algorithm.id(), name, hint))

    def _value(self, key: str) -> Any:
        value = self._given.get(key)
        if isinstance(value, core.QgsProperty):
            value = value.value(self._context.expressionContext())[0]
        if isinstance(value, (QDate, QDateTime)):
            return value.toString(Qt.DateFormat.ISODate)
        empty = isinstance(value, QVariant) or (isinstance(value, (str, list)) and not value)
        return None if empty else value

    def _truth(self, key: str) -> bool:
        text = str(self._value(key) or False).lower()
        if text not in _TRUTH:
            raise Failure(tr("{} is {!r}: give true or false.").format(key, text))
        return _TRUTH[text]

    def _add(self, parameter: Parameter) -> None:
        value, kind = self._value(parameter.key), parameter.kind
        if value is None:
            if parameter.required or parameter.key == "OUTPUT":
                raise Failure(tr("{} is missing: {}").format(parameter.flag, tr(parameter.help)))
            return
        definition = self._algorithm.parameterDefinition(parameter.key)
        if kind in ("survey", "vector", "layer", "raster"):
            read = raster_input if kind == "raster" else any_input
            values = value if kind == "survey" and isinstance(value, list) else [value]
            self._inputs[parameter.name] = [read(definition, one, self._context) for one in values]
        elif kind == "file":
            self._inputs[parameter.name] = [Input(Path(value).absolute(), Path(value))]
        elif not parameter.is_output:
            self._arguments[parameter.name] = self._plain(parameter, definition, value)

    def _plain(self, parameter: Parameter, definition: Any, value: Any) -> Any:
        if parameter.kind == "flag":
            truth = self._truth(parameter.key)
            return truth if truth != bool(parameter.default) else None
        if parameter.kind == "crs" and str(value).strip().lower() != "local":
            crs = Values.parameterAsCrs(definition, value, self._context)
            return crs_text(crs) if crs.isValid() else value if isinstance(value, str) else None
        if parameter.kind == "extent":
            return self._extent(definition, value)
        if parameter.choices:  # scripts often give a choice by its position
            positions = {str(number): choice for number, choice in enumerate(parameter.choices)}
            if isinstance(value, list):
                return [positions.get(str(one), one) for one in value]
            return value if value in parameter.choices else positions.get(str(value), value)
        return value

    def _extent(self, definition: Any, value: Any) -> str:
        box = Values.parameterAsExtent(definition, value, self._context)
        if box.isEmpty():
            raise Failure(tr("{} is no box: give west,east,south,north [CRS].").format(definition.name()))
        crs = Values.parameterAsExtentCrs(definition, value, self._context)
        numbers = f"{box.xMinimum()},{box.yMinimum()},{box.xMaximum()},{box.yMaximum()}"
        return f"{numbers} [{crs_text(crs)}]" if crs.isValid() else numbers

    def _add_companions(self) -> None:
        if self._truth(LOCAL_FRAME):
            self._arguments["crs"] = "local"
        if more := self._value(MORE_LOGS):
            paths = [Path(path).absolute() for path in (more if isinstance(more, list) else [more])]
            name = next(parameter.name for parameter in self._tool.parameters if parameter.key == "INPUT")
            self._inputs[name] += [Input(path, path) for path in paths]

    def _output(self, parameter: Parameter, context: core.QgsProcessingContext) -> Path:
        read = Values.parameterAsFileOutput
        if parameter.kind in ("raster_output", "vector_output"):
            read = Values.parameterAsOutputLayer
        text = read(self._algorithm.parameterDefinition(parameter.key), self._given[parameter.key], context)
        if text.startswith(("memory:", "ogr:", "postgres")) or "|" in text:
            raise Failure(tr("{} {} is no file: give a file's name.").format(parameter.flag, text))
        path = Path(text).absolute()
        if path.exists():
            self._refuse_to_replace(path)
        return path

    def _refuse_to_replace(self, output: Path) -> None:
        """The core guards its input files, but cannot see the one behind a copy or a view."""
        for one in (one for several in self._inputs.values() for one in several):
            if one.origin is None or (isinstance(one.content, Path) and not one.overrides):
                continue
            if output.samefile(one.origin):
                raise Failure(tr("{} is also an input: choose another name for the output.").format(output))
            if output.samefile(one.origin.parent):
                raise Failure(
                    tr("{} holds the input {}: choose another folder.").format(output, one.origin.name)
                )

    def outputs(self, context: core.QgsProcessingContext) -> dict[str, Path]:
        """`context` must be the run's own, since reading an output notes there that it is to be loaded."""
        wanted = (p for p in self._tool.parameters if p.is_output and self._value(p.key) is not None)
        return {parameter.name: self._output(parameter, context) for parameter in wanted}

    def _file(self, given: Input, folder: Path, feedback: core.QgsProcessingFeedback) -> Path:
        if isinstance(given.content, Path):
            return given.content
        copy = given.content.write(folder, feedback)
        self.copies[str(copy)] = given.content.name
        return copy

    def message(
        self, outputs: dict[str, Path], scratch: Path, feedback: core.QgsProcessingFeedback
    ) -> dict[str, Any]:
        """The request as the worker takes it. Layers that are no plain files are copied into `scratch`."""
        arguments = self._arguments | outputs
        for name, several in self._inputs.items():
            paths = [self._file(one, scratch / f"{name}-{n}", feedback) for n, one in enumerate(several)]
            arguments[name] = paths if len(paths) > 1 else paths[0]
        overrides = {name: first.overrides for name, (first, *_) in self._inputs.items() if first.overrides}
        return {"tool": self._tool.name, "arguments": arguments, "overrides": overrides}
