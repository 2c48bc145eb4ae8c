"""A declared tool as a Processing algorithm. What only a run needs is imported by the run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingOutputHtml

from .base import Algorithm
from .catalog import Tool, tr
from .parameters import definitions
from .wording import in_dialog_terms, tool_help


class ToolAlgorithm(Algorithm):
    def __init__(self, tool: Tool) -> None:
        super().__init__()
        self.tool, self.step = tool, tool.group
        self._copies: dict[str, str] = {}

    def createInstance(self) -> ToolAlgorithm:
        return ToolAlgorithm(self.tool)

    def name(self) -> str:
        return self.tool.algorithm

    def displayName(self) -> str:
        return tr(self.tool.title)

    def shortDescription(self) -> str:
        return tr(self.tool.summary)

    def shortHelpString(self) -> str:
        return tool_help(self.tool)

    def tags(self) -> list[str]:
        return [self.tool.name, "radiation", "gamma", "dose", "contamination"]

    def reworded(self, text: str) -> str:
        for path, layer in self._copies.items():
            text = text.replace(path, f"“{layer}”")
        return in_dialog_terms(text, self.tool)

    def initAlgorithm(self, configuration: Any = None) -> None:
        for definition in definitions(self.tool):
            self.addParameter(definition)
        if self.tool.name in ("report", "demo"):  # their figure of this name is a page for the Results Viewer
            self.addOutput(QgsProcessingOutputHtml("report", tr("Report")))

    def createCustomParametersWidget(self, parent: Any = None) -> None:
        """Keep the standard dialog, but let it take the name of a column that QGIS cannot list."""
        for parameter in self.tool.parameters:
            if parameter.kind == "column" or (parameter.name, parameter.kind) == ("height", "text"):
                wrapper = {"class": f"{__package__}.column_box.ColumnBox"}
                self.parameterDefinition(parameter.key).setMetadata({"widget_wrapper": wrapper})

    def checkParameterValues(self, parameters: Any, context: Any) -> tuple[bool, str]:
        """The run checks them. QGIS's check would refuse the logs that it cannot open."""
        return True, ""

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        from .request import Request

        with self.reporting_failure():
            self._request = Request(self.tool, self, parameters, context)
        return True

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        scratch: Path,
    ) -> dict[str, Any]:
        from .client import ask, choose_python
        from .results import present

        python, _ = choose_python()
        request, outputs = self._request, self._request.outputs(context)
        del self._request  # so that its layers' files are let go when the run ends
        message = request.message(outputs, scratch, feedback)
        self._copies = request.copies
        result = ask(python, message, scratch, feedback, list(outputs.values()), self.reworded)
        for name, value in result["figures"].items():
            shown = f"{value:.5g}" if isinstance(value, float) else value
            feedback.pushInfo(f"{name.replace('_', ' ').capitalize()}: {shown}")
        present(self.tool, outputs, result["layers"], context, feedback)
        paths = {p.key: str(outputs[p.name]) for p in self.tool.parameters if p.name in outputs}
        return result["figures"] | paths
