"""ASEG-GDF2: fixed-width data in a .dat file, described by the .dfn file beside it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError
from radmap_core.survey.formats.delimited import table_bytes, text_of
from radmap_core.survey.formats.header import distinct
from radmap_core.survey.log import MAX_BYTES, Log, check_shape, check_size
from radmap_core.survey.survey import Flag

_FIELD = re.compile(r"(?i)\s*([^:;]+?)\s*:\s*(\d{0,5})([AIFEDLX])(\d{1,3})(?:\.\d+)?(.*)")


@dataclass(frozen=True)
class _Field:
    name: str
    width: int
    is_text: bool
    unit: str
    null: str


def _attribute(text: str, name: str) -> str:
    match = re.search(rf"(?i)[:,]\s*{name}\s*[=:]\s*([^:,]*)", text)
    return match[1].strip() if match else ""


def _fields(text: str) -> list[_Field]:
    fields = []
    for line in text.splitlines():
        kind, _, definitions = line.partition(";")
        if not re.match(r"(?i)\s*DEFN.*RT\s*=\s*(?:DATA)?\s*$", kind):
            continue
        for match in filter(None, map(_FIELD.fullmatch, definitions.split(";"))):
            name, count, letter, width, rest = match.groups()
            names = (
                [f"{name}[{number}]" for number in range(int(count))] if count not in ("", "1") else [name]
            )
            unit, null = units.parse(_attribute(rest, "UNITS?")), _attribute(rest, "NULL")
            fields += [_Field(one, int(width), letter.upper() in "ALX", unit, null) for one in names]
    return fields


def _beside(path: Path, ending: str) -> Path:
    spellings = [path.with_suffix(ending), path.with_suffix(ending.upper())]
    return path if path.suffix.lower() == ending else next(filter(Path.exists, spellings), spellings[0])


def _cells(lines: list[bytes], fields: list[_Field]) -> tuple[list[Any], np.ndarray]:
    """A column of bytes for each field, and which lines are whole. Some writers ignore their own widths."""
    ends = np.cumsum([field.width for field in fields])
    whole = np.array([len(line.rstrip()) <= ends[-1] <= len(line) for line in lines])
    if whole.mean() > 0.5:
        block = np.array(lines, f"S{ends[-1]}").view("S1").reshape(len(lines), -1)
        spans = zip(np.r_[0, ends[:-1]], ends, strict=True)
        return [np.ascontiguousarray(block[:, a:b]).view(f"S{b - a}").ravel() for a, b in spans], whole
    rows = [line.split() for line in lines]
    whole = np.array([len(row) == len(fields) for row in rows])
    return list(
        zip(*(r if good else [b""] * len(fields) for r, good in zip(rows, whole, strict=True)), strict=True)
    ), whole


def read(path: Path, options: Mapping[str, Any]) -> Log:
    definition, data = _beside(path, ".dfn"), _beside(path, ".dat")
    check_size(str(data), data.stat().st_size, MAX_BYTES, "bytes")
    fields = [field for field in _fields(text_of(definition.read_bytes())) if field.width]
    lines = [
        line
        for line in table_bytes(data).splitlines()
        if line.strip() and line[:4] not in (b"COMM", b"PROJ", b"TRNS")
    ]
    if not fields or not lines:
        raise InputError(f"{data} has no data, or {definition.name} defines none: give both files whole.")
    check_shape(str(data), len(lines), len(fields))
    cells, whole = _cells(lines, fields)
    if np.sum(~whole) > max(1, 0.1 * len(lines)):
        raise InputError(
            f"{data}, data row {whole.argmin() + 1}, does not fit {definition.name}: check both files."
        )
    columns, names = {}, distinct([field.name for field in fields])
    for name, field, column in zip(names, fields, cells, strict=True):
        text = (
            pd.Series(np.array(column).astype(object)).str.decode("utf-8", "replace").str.strip().where(whole)
        )
        if field.is_text:
            columns[name] = text.where(text != field.null)
        else:
            numbers = pd.to_numeric(text.str.replace("D", "E"), errors="coerce")
            columns[name] = numbers.where(numbers != pd.to_numeric(field.null, errors="coerce"))
    flags = np.where(whole, Flag.NONE, Flag.DAMAGED_LINE)
    flags[-1] = Flag.NONE if whole[-1] else Flag.CUT_OFF
    stated = {name: field.unit for name, field in zip(names, fields, strict=True) if field.unit}
    return Log(pd.DataFrame(columns), str(data), units=stated, flags=flags, reduced=True)
