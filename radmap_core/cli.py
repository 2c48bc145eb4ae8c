"""The `radmap` command, made from the tools' declarations."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from radmap_core import feedback
from radmap_core.errors import OptionError, RadMapError
from radmap_core.process import exit_with
from radmap_core.tools import all_tools
from radmap_core.tools.declaration import GROUPS, Tool
from radmap_core.tools.parameter import Parameter
from radmap_core.version import VERSION


class _Terminal(feedback.Listener):
    def note(self, message: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        self.note(f"Warning: {message}")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that "--extent -5,-5,5,5" is a value

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}: see '{self.prog} --help'.")


def _add(parser: argparse.ArgumentParser, advanced: Any, parameter: Parameter) -> None:
    details = [parameter.unit and f"in {parameter.unit}", ", ".join(parameter.choices)]
    if parameter.default is not None and parameter.kind != "flag":
        details.append(f"default: {parameter.default}")
    detail = "; ".join(filter(None, details))
    text = (parameter.help + (f" ({detail})" if detail else "")).replace("%", "%%")
    group = advanced if parameter.advanced else parser
    if parameter.positional:
        parser.add_argument(parameter.name, help=text, nargs="+" if parameter.kind == "survey" else None)
    elif parameter.kind == "flag":
        group.add_argument(parameter.flag, action=argparse.BooleanOptionalAction, help=text)
    elif parameter.name == "output":
        parser.add_argument(
            "-o", "--output", help=text, required=parameter.default is None, default=parameter.default
        )
    else:
        metavar = parameter.kind.removesuffix("_output").upper()
        group.add_argument(parameter.flag, help=text, required=parameter.required, metavar=metavar)


def _tool_parser(tool: Tool) -> argparse.ArgumentParser:
    description = f"{tool.summary}\n\n{tool.help}".strip()
    parser = _Parser(
        prog=f"radmap {tool.name}", description=description, epilog=f"example: radmap {tool.example}"
    )
    inputs = [parameter.name for parameter in tool.parameters if parameter.positional]
    parser.usage = " ".join(["%(prog)s", *inputs, "[options] -o OUTPUT"])
    advanced = parser.add_argument_group("advanced options")
    for parameter in tool.parameters:
        _add(parser, advanced, parameter)
    parser.add_argument("--json", action="store_true", help="Print the key figures as JSON.")
    return parser


def _main_parser(tools: dict[str, Tool]) -> argparse.ArgumentParser:
    listing = "\n\n".join(
        "\n".join([f"{group}:", *(f"  {t.name:<12} {t.summary}" for t in tools.values() if t.group == group)])
        for group in GROUPS
    )
    parser = _Parser(prog="radmap", description="Turn gamma surveys into maps.", epilog=listing)
    parser.add_argument("tool", choices=tools, metavar="TOOL", help="See 'radmap TOOL --help'.")
    parser.add_argument("--version", action="version", version=f"radmap {VERSION}")
    return parser


def _run(words: Sequence[str]) -> None:
    tools = all_tools()
    tool = tools[_main_parser(tools).parse_args(words[:1] or ["--help"]).tool]
    arguments = vars(_tool_parser(tool).parse_intermixed_args(words[1:]))
    as_json = arguments.pop("json")
    arguments = {key: v[0] if isinstance(v, list) and len(v) == 1 else v for key, v in arguments.items()}
    with feedback.listening(_Terminal()):
        result = tool.function(**arguments)
    written = {p.name: arguments[p.name] for p in tool.parameters if p.is_output and arguments[p.name]}
    if as_json:
        print(json.dumps(result.figures | written))
        return
    for path in written.values():
        print(f"Wrote {path}")
    for key, value in result.figures.items():
        print(f"{key.replace('_', ' ')}: {f'{value:.5g}' if isinstance(value, float) else value}")


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a Windows pipe has no σ
    try:
        _run(sys.argv[1:] if words is None else words)
    except RadMapError as error:
        print(f"radmap: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def command() -> NoReturn:
    """The process `radmap`."""
    exit_with(main)
