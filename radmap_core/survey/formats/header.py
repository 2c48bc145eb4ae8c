"""Finding the table in rows of cells, under titles and notes, for text and workbooks alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError
from radmap_core.survey.names import roles_in, squeezed

SEARCHED_ROWS = 200
NUMBER = re.compile(r"\s*[+\-\u2212]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?\s*")
_SUMMARY = re.compile(r"(?i)\s*(?:grand |sub)?(?:totals?|sum|average|mean|median|min|max|count)\W*")


@dataclass(frozen=True)
class Header:
    row: int
    first: int  # the first row of data
    names: list[str]
    units: dict[str, str]
    score: int  # how many roles its names fill


def distinct(names: Sequence[str]) -> list[str]:
    seen: dict[str, int] = {}
    unique = []
    for number, name in enumerate(names, 1):
        name = name or f"column_{number}"
        while name in seen:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] = 1
        unique.append(name)
    return unique


def no_header(name: str) -> InputError:
    return InputError(f"{name} has no row of column names: put one such as lat,lon,cps above the data.")


def numbers_in(cells: Sequence[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells[:64])


def find_header(rows: Sequence[Sequence[str]], options: Mapping[str, Any]) -> Header | None:
    """The row whose cells name the most roles, or else the last row of words before the numbers."""
    asked = {squeezed(str(options[key])) for key in ("value", "height") if options.get(key) is not None}
    best, score, data = None, 0, 0
    for number, row in enumerate(rows[:SEARCHED_ROWS]):
        cells = [cell.strip().lstrip("#%/").strip() for cell in row[:64]]
        found = 0
        if numbers_in(cells[:2]) < 2:
            found = roles_in(cell for cell in cells if not cell[:1].isdigit() or "cs" in cell.lower())
            found += sum(squeezed(cell) in asked for cell in cells if not NUMBER.fullmatch(cell))
        data = data + 1 if numbers_in(cells) >= 2 and not found else 0
        heads_numbers = best is None or any(map(numbers_in, rows[number + 1 : number + 2]))
        only_words = score == 0 and heads_numbers and not numbers_in(cells)
        if sum(map(bool, cells)) > 1 and (found > max(score, 1) or only_words):
            best, score = number, found
        if data > 5 and (score > 1 or best is None):
            break
    if best is None:
        return None
    names = [cell.strip() for cell in rows[best]]
    names[0] = names[0].lstrip("#%/").strip()
    while not names[-1] and len(names) > 1:
        names.pop()
    names = distinct(names)
    below = rows[best + 1] if best + 1 < len(rows) else []
    stated = {name: units.parse(cell.strip("()[] ")) for name, cell in zip(names, below, strict=False)}
    if any(map(str.strip, below)) and not any(re.match(r"\s*[+-]?\d(?!/[sm])", cell) for cell in below):
        return Header(best, best + 2, names, {name: unit for name, unit in stated.items() if unit}, score)
    return Header(best, best + 1, names, {}, score)


def padding(frame: pd.DataFrame) -> np.ndarray:
    """The rows that hold nothing, or a spreadsheet's totals under the table."""
    empty = np.ones(len(frame), bool)
    for column in sorted(frame, key=lambda column: frame[column].dtype.kind == "O"):
        empty[empty] = (
            frame[column].isna().to_numpy() if empty.all() else frame[column][empty].isna().to_numpy()
        )
        if not empty.any():
            break
    for row in np.flatnonzero(~empty)[:-5:-1]:
        first = frame.iloc[row].dropna().iloc[0]
        if not (isinstance(first, str) and (_SUMMARY.fullmatch(first) or first.startswith("```"))):
            break
        empty[row] = True
    return empty
