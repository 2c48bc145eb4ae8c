"""Write docs/tools.md from the tools' declarations: python -m scripts.tool_reference"""

from collections import Counter
from collections.abc import Iterable, Iterator

from radmap_core.tools import all_tools
from radmap_core.tools.declaration import GROUPS, Tool
from radmap_core.tools.parameter import Parameter
from scripts.catalog import ROOT, algorithm_name, keys, qgis_example

PAGE = ROOT / "docs" / "tools.md"
_SHARED_FROM = 5  # tools that have the very same option
_INTRODUCTION = """# Tool reference

Made by `make docs` from the declarations in `radmap_core/tools/`.

| where | tool | option | main input and output |
|---|---|---|---|
| Command line | `radmap water-mask` | `--cell-size 10` | positional, and `-o` |
| Python | `radmap_core.water_mask(...)` | `cell_size=10` | positional, and `output=` |
| QGIS | `radmap:watermask` | `CELL_SIZE=10` | `INPUT` and `OUTPUT` |
"""


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _options(parameters: Iterable[Parameter], names: dict[str, str]) -> Iterator[str]:
    yield "| option | in QGIS | default | meaning |\n|---|---|---|---|"
    for p in parameters:
        default = ",".join(map(str, p.default)) if isinstance(p.default, tuple) else p.default
        allowed = p.choices or p.suffixes
        yield _row(
            p.name if p.positional else "`-o`" if p.name == "output" else f"`{p.flag}`",
            f"`{names.get(p.name, p.name.upper())}`",
            "required" if p.required else "" if default is None else f"`{default}`",
            f"{p.label}{f' ({p.unit})' if p.unit else ''}. {p.help}"
            + (f" Takes {', '.join(f'`{one}`' for one in allowed)}." if allowed else ""),
        )


def _section(tool: Tool, shared: list[Parameter]) -> Iterator[str]:
    yield f"### {tool.name}"
    yield f"**{tool.title}** (`radmap:{algorithm_name(tool)}`). {tool.summary}"
    if tool.help:
        yield tool.help
    yield f"```sh\nradmap {tool.example}\n{qgis_example(tool)}\n```"
    yield "\n".join(_options((p for p in tool.parameters if p not in shared), keys(tool)))
    if flags := [f"`{p.flag}`" for p in tool.parameters if p in shared]:
        yield f"[Shared options](#shared-options): {', '.join(flags)}."


def reference() -> str:
    tools = all_tools().values()
    uses = Counter(p for tool in tools for p in tool.parameters if not p.positional and not p.is_output)
    commonest = {p.name: p for p, count in reversed(uses.most_common()) if count >= _SHARED_FROM}
    shared = [p for p in uses if commonest.get(p.name) == p]
    index = [_row(tool.group, f"[{tool.name}](#{tool.name})", tool.summary) for tool in tools]
    parts = [_INTRODUCTION.strip(), "\n".join(["| group | tool | does |\n|---|---|---|", *index])]
    for group in GROUPS:
        parts.append(f"## {group}")
        parts += [part for tool in tools if tool.group == group for part in _section(tool, shared)]
    return "\n\n".join([*parts, "## Shared options", "\n".join(_options(shared, {}))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
    print(f"Wrote {PAGE.relative_to(ROOT)}")
