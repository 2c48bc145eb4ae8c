"""The tools' declarations under their QGIS names, for the plugin and the tool reference."""

import shlex
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from radmap_core.tools import all_tools
from radmap_core.tools.declaration import GROUPS, Tool
from radmap_core.version import VERSION

ROOT = Path(__file__).parents[1]


def algorithm_name(tool: Tool) -> str:
    return tool.name.replace("-", "")


def keys(tool: Tool) -> dict[str, str]:
    """The Processing name of each parameter."""
    main = next((parameter.name for parameter in tool.parameters if parameter.positional), None)
    return {p.name: "INPUT" if p.name == main else p.name.upper() for p in tool.parameters}


def qgis_example(tool: Tool) -> str:
    """The tool's example as a qgis_process command."""
    words, names = iter(shlex.split(tool.example)[1:]), keys(tool)
    positional = [parameter.name for parameter in tool.parameters if parameter.positional]
    options = {p.flag: p for p in tool.parameters}
    options["-o"] = options["--output"]
    values = []
    for word in words:
        if not word.startswith("-"):
            values.append(f"{names[positional.pop(0)] if positional else 'MORE_LOGS'}={word}")
        elif word not in options:
            values.append(f"{names[options[word.replace('--no-', '--')].name]}=false")
        else:
            option = options[word]
            value = "true" if option.kind == "flag" else next(words)
            if option.kind == "extent":
                west, south, east, north = value.split(",")
                value = f"{west},{east},{south},{north}"
            values.append(f"{names[option.name]}={value}")
    return shlex.join(["qgis_process", "run", f"radmap:{algorithm_name(tool)}", "--", *values])


def _entry(tool: Tool) -> dict[str, Any]:
    names = keys(tool)
    parameters = [
        asdict(p) | {"key": names[p.name], "flag": p.flag, "is_output": p.is_output} for p in tool.parameters
    ]
    texts = {field: getattr(tool, field) for field in ("name", "group", "title", "summary", "help")}
    return texts | {
        "algorithm": algorithm_name(tool),
        "qgis_example": qgis_example(tool),
        "parameters": parameters,
    }


def catalog() -> dict[str, Any]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return {
        "version": VERSION,
        "requirements": project["dependencies"],
        "groups": GROUPS,
        "tools": [_entry(tool) for tool in all_tools().values()],
    }
