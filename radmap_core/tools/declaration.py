"""One declaration makes a tool's Python function, its subcommand and its Processing algorithm.

A tool is a function under `@tool`. Its first line of docstring is the summary, the rest its help. Each
parameter is `Annotated[type, Parameter(...)]`; shared ones come in as `**options: Unpack[...]`.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar, get_args

from radmap_core.result import Result
from radmap_core.tools.arguments import check_outputs, checked, recorded
from radmap_core.tools.parameter import Parameter

GROUPS = ("Prepare", "Map", "Convert", "Assess")
P = ParamSpec("P")
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Tool:
    name: str  # as a subcommand
    group: str
    title: str
    summary: str
    help: str
    example: str  # a command line, without "radmap"
    parameters: tuple[Parameter, ...]
    function: Callable[..., Result]


REGISTRY: dict[str, Tool] = {}


def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    own, shared = [], []
    for name, slot in inspect.signature(function).parameters.items():
        if slot.kind is slot.VAR_KEYWORD:
            hints = get_args(slot.annotation)[0].__annotations__
            shared = [replace(hint.__metadata__[0], name=key) for key, hint in hints.items()]
            continue
        required, positional = slot.default is slot.empty, slot.kind is slot.POSITIONAL_OR_KEYWORD
        default = None if required else slot.default
        declared = slot.annotation.__metadata__[0]
        own.append(replace(declared, name=name, required=required, positional=positional, default=default))
    return sorted(own + shared, key=lambda parameter: parameter.is_output)


def tool(group: str, title: str, example: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Register a tool. Calls then have their arguments checked first, and their outputs saved last.

    The output `output` is the result itself; any other is the result's companion of that name.
    """

    def register(function: Callable[P, R]) -> Callable[P, R]:
        name = function.__name__.replace("_", "-")
        parameters = {parameter.name: parameter for parameter in _parameters(function)}
        positional = [key for key, parameter in parameters.items() if parameter.positional]
        signature = inspect.signature(function)

        @functools.wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            signature.bind(*args, **kwargs)
            given = checked(name, parameters, dict(zip(positional, args, strict=False)) | kwargs)
            given = {key: p.default for key, p in parameters.items() if p.is_output and p.default} | given
            check_outputs(parameters, given)
            result = function(**given)  # type: ignore[call-arg]
            settings = recorded(parameters, given)
            results: list[Result] = [result, *result.companions.values()]
            for made in results:
                made.tool, made.settings = name, settings | made.settings
            for key, path in given.items():
                if parameters[key].is_output:
                    (result if key == "output" else result.companions[key]).save(path)
            return result

        summary, _, rest = inspect.cleandoc(function.__doc__ or "").partition("\n")
        REGISTRY[name] = Tool(
            name, group, title, summary, rest.strip(), example, tuple(parameters.values()), run
        )
        return run

    return register
