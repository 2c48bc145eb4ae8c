"""Checks on a tool's arguments, the same from Python, the command line and QGIS."""

import difflib
import math
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from radmap_core.errors import OptionError
from radmap_core.tools.parameter import INPUT_KINDS, Parameter


def _number(parameter: Parameter, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    whole = parameter.kind == "integer"
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise OptionError(f"{parameter.flag} is {value!r}: give a {'whole ' if whole else ''}number.")
    unit = f" {parameter.unit}" if parameter.unit else ""
    if parameter.minimum is not None and number < parameter.minimum:
        raise OptionError(f"{parameter.flag} is {number:g}: give at least {parameter.minimum:g}{unit}.")
    if parameter.maximum is not None and number > parameter.maximum:
        raise OptionError(f"{parameter.flag} is {number:g}: give at most {parameter.maximum:g}{unit}.")
    return int(number) if whole else number


def _choice(parameter: Parameter, value: Any) -> str:
    text = str(value).strip()
    if not parameter.choices:
        return text
    for choice in parameter.choices:
        if choice.lower() == text.lower().replace("_", "-") or choice == text:
            return choice
    raise OptionError(f"{parameter.flag} is {value!r}: give one of {', '.join(parameter.choices)}.")


def _converted(parameter: Parameter, value: Any) -> Any:
    if parameter.kind in ("number", "integer"):
        return _number(parameter, value)
    if parameter.kind == "choice":
        return _choice(parameter, value)
    if parameter.kind in ("numbers", "texts"):
        items = (
            value.split(",") if isinstance(value, str) else value if hasattr(value, "__iter__") else [value]
        )
        return [(_number if parameter.kind == "numbers" else _choice)(parameter, item) for item in items]
    return value


def checked(tool: str, parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments in their declared types. None means "not given"."""
    for key in given.keys() - parameters.keys():
        near = difflib.get_close_matches(key, parameters, 1)
        raise OptionError(f"{tool} has no option {key!r}" + (f": did you mean {near[0]!r}?" if near else "."))
    for key, parameter in parameters.items():
        if parameter.required and given.get(key) is None:
            raise OptionError(f"{tool} needs {key!r}: {parameter.help}")
    return {key: _converted(parameters[key], value) for key, value in given.items() if value is not None}


def _paths(value: Any) -> Iterator[Path]:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, str | PathLike):
            yield Path(item)


def check_outputs(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> None:
    """Refuse, before any work, an output that has the wrong type or would replace an input."""
    taken = [path for key, v in given.items() if parameters[key].kind in INPUT_KINDS for path in _paths(v)]
    for key, value in given.items():
        parameter = parameters[key]
        if not parameter.is_output:
            continue
        path = Path(value)
        if parameter.suffixes and path.suffix.lower() not in parameter.suffixes:
            raise OptionError(
                f"{parameter.flag} {path} has the wrong ending: use {' or '.join(parameter.suffixes)}."
            )
        if path.exists() and path.is_dir() != (parameter.kind == "folder_output"):
            found = "folder" if path.is_dir() else "file"
            raise OptionError(f"{parameter.flag} {path} is an existing {found}: choose another name.")
        for other in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise OptionError(f"{parameter.flag} {path} is also an input or output: choose another name.")
        taken.append(path)


def recorded(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings to keep with a result. Files keep only their names, since maps are passed around."""
    settings = {}
    for key, parameter in parameters.items():
        value = given.get(key, parameter.default)
        if value is None or parameter.is_output:
            continue
        if parameter.kind in INPUT_KINDS:
            value = ", ".join(path.name for path in _paths(value)) or "in memory"
        settings[key] = value if isinstance(value, str | int | float | list) else str(value)
    return settings
