import re
import shlex
from dataclasses import replace

import pytest

import radmap_core as radmap
from radmap_core.cli import main
from radmap_core.tools import all_tools
from radmap_core.tools.arguments import checked
from radmap_core.tools.declaration import GROUPS, REGISTRY

TOOLS = all_tools()
every_tool = pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
# Scripts rely on these.
NAMES = """prepare altitude rasterize water-mask simulate reconstruct idw kriging gp unet train-unet mlem
source-gp fsm train-ann ann dose-rate deposition predict validate compare zones hotspots plan report demo"""


@pytest.mark.parametrize("name", NAMES.split())
def test_each_promised_tool_is_a_function(name):
    assert getattr(radmap, name.replace("-", "_")) is TOOLS[name].function
    assert name.replace("-", "_") in radmap.__all__


@every_tool
def test_a_declaration_is_complete(tool):
    assert tool.group in GROUPS
    assert tool.summary.endswith(".")
    assert "output" in {parameter.name for parameter in tool.parameters}
    for parameter in tool.parameters:
        assert parameter.label, parameter.name
        assert parameter.help, parameter.name
        assert parameter.suffixes or parameter.kind == "folder_output" or not parameter.is_output, (
            parameter.name
        )
        assert not (parameter.required and parameter.advanced), parameter.name


@every_tool
def test_help_names_only_options_that_exist(tool):
    flags = {parameter.flag for other in TOOLS.values() for parameter in other.parameters}
    text = " ".join([tool.help, *(parameter.help for parameter in tool.parameters)])
    assert {re.sub("^--no-", "--", flag) for flag in re.findall(r"--[a-z][a-z-]+", text)} <= flags


@every_tool
def test_defaults_and_the_example_pass_their_own_checks(tool, monkeypatch):
    class ParsedError(Exception):
        pass

    def check(**arguments):
        given = {key: value for key, value in arguments.items() if value is not None}
        checked(
            tool.name,
            {p.name: p for p in tool.parameters},
            {p.name: p.default for p in tool.parameters} | given,
        )
        raise ParsedError

    monkeypatch.setitem(REGISTRY, tool.name, replace(tool, function=check))
    with pytest.raises(ParsedError):
        main(shlex.split(tool.example))


def test_a_misspelt_option_suggests_the_right_one():
    with pytest.raises(radmap.RadMapError, match="did you mean 'neighbours'"):
        radmap.idw("flight.csv", neighbors=5)
