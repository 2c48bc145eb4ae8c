"""A declared parameter becomes a Processing parameter."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from qgis import core
from qgis.core import QgsProcessingParameterDefinition as Definition

from .catalog import Parameter, Tool, tr
from .wording import LOCAL_FRAME, label, parameter_help

MORE_LOGS = "MORE_LOGS"
ANY_FILE = "All files (*)"  # QGIS's default, *.*, refuses a name with no ending
_PLAIN = {
    "raster": core.QgsProcessingParameterRasterLayer,
    "vector": core.QgsProcessingParameterFeatureSource,
    "survey": core.QgsProcessingParameterFeatureSource,
    "layer": core.QgsProcessingParameterMapLayer,
    "file": core.QgsProcessingParameterFile,
    "flag": core.QgsProcessingParameterBoolean,
    "column": core.QgsProcessingParameterField,
    "crs": core.QgsProcessingParameterCrs,
    "extent": core.QgsProcessingParameterExtent,
    "raster_output": core.QgsProcessingParameterRasterDestination,
    "vector_output": core.QgsProcessingParameterVectorDestination,
    "file_output": core.QgsProcessingParameterFileDestination,
    "folder_output": core.QgsProcessingParameterFolderDestination,
}


def advanced(definition: Definition) -> Definition:
    definition.setFlags(definition.flags() | Definition.Flag.FlagAdvanced)
    return definition


def _settings(parameter: Parameter) -> dict[str, Any]:
    sources = core.QgsProcessing.SourceType
    if parameter.kind in ("survey", "vector"):
        return {"types": [sources.TypeVector]}
    if parameter.kind == "column":
        return {"parentLayerParameterName": "INPUT"}
    if parameter.kind == "file":
        return {"fileFilter": ANY_FILE}
    if parameter.kind == "file_output":
        filters = (f"{suffix[1:].upper()} files (*{suffix})" for suffix in parameter.suffixes)
        return {"fileFilter": ";;".join(filters)}
    return {}


def _definition(parameter: Parameter) -> Definition:
    default = parameter.default
    # One with a default is optional too: otherwise QGIS rejects a saved model that does not mention it.
    optional = not parameter.required and parameter.key != "OUTPUT"
    common = {"name": parameter.key, "description": label(parameter), "optional": optional}
    if parameter.is_output:
        # A second raster is made only on request: not every input can give it, and asking is then an error.
        wanted = not optional or parameter.kind != "raster_output"
        return _PLAIN[parameter.kind](**common, **_settings(parameter), createByDefault=wanted)
    # A spin box cannot be both required and empty: it would offer its minimum. So that one is typed.
    if parameter.kind in ("number", "integer") and optional:
        types = core.QgsProcessingParameterNumber.Type
        number = core.QgsProcessingParameterNumber(
            **common,
            defaultValue=default,
            type=types.Integer if parameter.kind == "integer" else types.Double,
            minValue=-sys.float_info.max if parameter.minimum is None else parameter.minimum,
            maxValue=sys.float_info.max if parameter.maximum is None else parameter.maximum,
        )
        if not parameter.unit and parameter.maximum is None:  # QGIS's 6 places would round a factor away
            number.setMetadata({"widget_wrapper": {"decimals": 12}})
        return number
    if parameter.choices:
        return core.QgsProcessingParameterEnum(
            **common,
            defaultValue=default,
            options=parameter.choices,
            allowMultiple=parameter.kind == "texts",
            usesStaticStrings=True,
        )
    if parameter.kind == "flag":
        default = bool(default)
    elif isinstance(default, list):
        default = ",".join(map(str, default))
    kind = _PLAIN.get(parameter.kind, core.QgsProcessingParameterString)
    return kind(**common, **_settings(parameter), defaultValue=default)


def _companions(parameter: Parameter) -> Iterator[tuple[Definition, str]]:
    """What the parameter's own widget cannot say, each with its help."""
    if parameter.kind == "crs" and parameter.name == "crs":
        yield (
            core.QgsProcessingParameterBoolean(
                LOCAL_FRAME, tr("Local frame: x and y are metres, with no CRS"), False, optional=True
            ),
            tr("For a robot's or a room's own frame. The same as CRS=local."),
        )
    if parameter.kind == "survey" and parameter.key == "INPUT":
        files = core.QgsProcessing.SourceType.TypeFile
        yield (
            core.QgsProcessingParameterMultipleLayers(MORE_LOGS, tr("More log files"), files, optional=True),
            tr("Further logs of the same survey, merged with the first."),
        )


def definitions(tool: Tool) -> Iterator[Definition]:
    for parameter in tool.parameters:
        definition = _definition(parameter)
        definition.setHelp(parameter_help(parameter, tool))
        yield advanced(definition) if parameter.advanced and not parameter.is_output else definition
        for companion, text in _companions(parameter):
            companion.setHelp(text)
            yield advanced(companion)
