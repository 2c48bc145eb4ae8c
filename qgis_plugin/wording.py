"""The core's words, as a QGIS user should read them."""

from __future__ import annotations

import re
from html import escape

from .catalog import Parameter, Tool, tr

LOCAL_FRAME = "LOCAL_FRAME"


def label(parameter: Parameter) -> str:
    return f"{tr(parameter.label)} ({parameter.unit})" if parameter.unit else tr(parameter.label)


def in_dialog_terms(text: str, tool: Tool) -> str:
    """`text` with each command-line option replaced by its label and its Processing name."""
    names = {parameter.flag: f"“{tr(parameter.label)}” ({parameter.key})" for parameter in tool.parameters}
    names["--crs local"] = tr("“Local frame” (CRS=local)")
    return re.sub(
        r"(?<![\w-])--(crs local|[a-z][a-z0-9-]*)", lambda found: names.get(found[0], found[0]), text
    )


def parameter_help(parameter: Parameter, tool: Tool) -> str:
    if parameter.kind == "extent":  # QGIS has its own order of the four numbers
        return tr("The area to cover, as west,east,south,north [CRS].")
    return in_dialog_terms(tr(parameter.help), tool)


def tool_help(tool: Tool) -> str:
    paragraphs = [tool.summary, *filter(None, tool.help.split("\n\n"))]
    parts = [f"<p>{escape(in_dialog_terms(' '.join(tr(text).split()), tool))}</p>" for text in paragraphs]
    parts += [
        f"<p><b>{escape(label(parameter))}.</b> {escape(parameter_help(parameter, tool))}</p>"
        for parameter in tool.parameters
        if not parameter.advanced
    ]
    parts.append(f"<h3>{tr('Example')}</h3><p><code>{escape(tool.qgis_example)}</code></p>")
    return "".join(parts)
