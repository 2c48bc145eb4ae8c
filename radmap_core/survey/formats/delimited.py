"""Delimited text as instruments, robots and spreadsheets write it."""

import csv
import io
import re
import warnings
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radmap_core.errors import InputError
from radmap_core.survey.formats.header import (
    NUMBER,
    SEARCHED_ROWS,
    Header,
    distinct,
    find_header,
    no_header,
    numbers_in,
    padding,
)
from radmap_core.survey.log import MAX_ROWS, Log, check_shape, check_size
from radmap_core.survey.numbers import decimal_mark
from radmap_core.survey.survey import Flag

_SPACES = " "
_SEPARATORS = (",", ";", "\t", "|", _SPACES)
_HEAD = 1 << 19
_CODE = re.compile(r"0\d+")
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?")


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def in_utf8(data: bytes) -> bytes:
    """A spreadsheet's "Unicode text" is UTF-16, and says so in its first two bytes."""
    return (
        data.decode("utf-16", "replace").encode() if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else data
    )


def table_bytes(path: Path) -> bytes:
    """The file, once its rows are known to be within the limit, without what a power loss pads it with."""
    if path.stat().st_size > 2 * MAX_ROWS:
        with path.open("rb") as file:
            rows = 0
            while block := file.read(1 << 22):
                rows += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                check_size(str(path), rows, MAX_ROWS, "rows")
    return in_utf8(path.read_bytes()).rstrip(b"\0\x1a")


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = re.sub(r"^\s*[#%/]+\s*", "#", re.sub(r"\s+(?=[(\[])", "", line.strip())).replace("\t", " ")
    if '"' not in line:
        return line.split() if separator == _SPACES else line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _layout(lines: list[str], name: str, options: Mapping[str, Any]) -> tuple[str, Header, list[list[str]]]:
    """The separator, the header and the first rows of data."""
    found: list[tuple[tuple[int, ...], str, Header, list[list[str]]]] = []
    for separator in _SEPARATORS:
        if separator == _SPACES and any(score[0] > 1 for score, *_ in found):
            break
        if separator == _SPACES or any(separator in line for line in lines):
            rows = [_cells(line, separator) for line in lines]
            if header := find_header(rows, options):
                body = [row for row in rows[header.first :] if _filled(row)]
                numbers = sum(map(numbers_in, body[:20]))
                plausible = numbers >= len(body[:20])
                score = header.score * plausible, numbers * plausible, separator != _SPACES, -header.row
                found.append((score, separator, header, body))
    if not found:
        raise no_header(name)
    return max(found, key=lambda layout: layout[0])[1:]


def is_cut_off(last: list[str], before: list[list[str]]) -> bool:
    """Whether a last line that has no line end stops short, going by the lines before it."""
    if not before or not _filled(last):
        return False
    if len(last) < min(map(len, before)):
        return True
    end, ends = last[-1].strip(), [row[-1].strip() for row in before]
    if not all(map(NUMBER.fullmatch, ends)) or not NUMBER.fullmatch(end):
        return False
    split = [re.split("[.,]", cell) for cell in ends]
    whole, *decimals = re.split("[.,]", end)
    places = {len(parts[1]) if parts[1:] else 0 for parts in split}
    padded = len(places) == 1 and sum(cell.endswith("0") for cell in ends) > 0 and places != {1}
    if padded and len(before) > 4 and len("".join(decimals)) < places.pop():
        return True
    size, *sizes = (abs(float(cell.replace(",", ".").replace("\u2212", "-"))) for cell in (end, *ends))
    return not decimals and len(whole) < min(len(parts[0]) for parts in split) and size < min(sizes) / 3


def _split_off_cut(data: bytes, separator: str) -> tuple[bytes, bool]:
    if data.endswith((b"\n", b"\r")):
        return data, False
    *before, last = data[-_HEAD:].splitlines()[-41:]
    rows = [row for line in before[1:] if numbers_in(row := _cells(text_of(line), separator)) > 1]
    cut = is_cut_off(_cells(text_of(last), separator), rows) or last.count(b'"') % 2 == 1
    return (data[: -len(last)], True) if cut else (data, False)


def _regular(data: bytes, separator: str, width: int) -> tuple[bytes, list[int]]:
    """The rows with tabs between their cells, and which of them had too many cells and are now empty."""
    text, damaged = io.StringIO(), []
    writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    rows = (_cells(line, separator) for line in re.split(r"[\r\n]+", text_of(data).replace("\0", "")))
    for number, row in enumerate(row for row in rows if _filled(row)):
        if _filled(row) > width:
            damaged.append(number)
            row = []
        writer.writerow([*row, *[""] * width][:width])
    return text.getvalue().encode(), damaged


def _parse(data: bytes, separator: str, names: list[str], start: int = 0, **settings: Any) -> pd.DataFrame:
    stream = io.BytesIO(data)
    stream.seek(start)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            stream,
            sep=r"\s+" if separator == _SPACES else separator,
            names=names,
            index_col=False,
            skipinitialspace=separator != "\t",
            keep_default_na=False,
            na_values=["", "NaN", "nan", "*"],
            encoding_errors="replace",
            **settings,
        )


def _decimal(body: list[list[str]], separator: str) -> str:
    cells = [cell.strip() for row in body[:100] for cell in row[:24]]
    if not any(re.fullmatch(r"-?[\d.]+,\d+", cell) for cell in cells if "," in cell):
        return "."
    return decimal_mark(pd.Series(cells, dtype=str)) or ("." if separator == "," else ",")


def _column_types(body: list[list[str]], names: list[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """Codes such as 007 stay text. Plain times are parsed with the file, which is far quicker than after."""
    columns = {name: [row[at] for row in body[:50] if at < len(row)] for at, name in enumerate(names[:64])}
    types: dict[str, Any] = {
        "dtype": {n: str for n, cells in columns.items() if any(map(_CODE.fullmatch, cells))}
    }
    times = [name for name, cells in columns.items() if cells and all(map(_PLAIN_TIME.fullmatch, cells))]
    return types if options.get("verbatim") else types | {"parse_dates": times, "date_format": "ISO8601"}


def read_table(data: bytes, name: str, options: Mapping[str, Any]) -> Log:
    head = data[:_HEAD].splitlines(keepends=True)[: SEARCHED_ROWS + 50]
    lines = [text_of(line).rstrip("\r\n") for line in head]
    separator, header, body = _layout(lines, name, options)
    widths = Counter(_filled(row) for row in body[:-1] or body if numbers_in(row))
    usual = widths.most_common(1)[0][0] if widths else 0
    if usual > len(header.names) and separator == ",":
        raise InputError(
            f"{name} has {len(header.names)} column names but {usual} cells in a row, as when commas "
            "mark both decimals and columns: save it with semicolons or decimal points."
        )
    names = distinct(header.names + [""] * (usual - len(header.names)))
    if len(data) > _HEAD:
        check_shape(name, len(data) * len(head) // sum(map(len, head)), len(names))
    decimal = _decimal(body, separator)
    settings = _column_types(body, names, options) | {"decimal": "," if decimal == "," != separator else "."}
    (data, cut), start = _split_off_cut(data, separator), sum(map(len, head[: header.first]))
    spare = [f"\0{number}" for number in range(max(map(len, body[:50]), default=0) - len(names))]
    flags = None
    try:
        frame = _parse(data, separator, names + spare, start, **settings)
        if frame[spare].notna().any(axis=None) or (b"\0" in data):
            raise pd.errors.ParserError
        frame = frame.drop(columns=spare)
    except (pd.errors.ParserError, pd.errors.ParserWarning, OverflowError):
        data, damaged = _regular(data[start:], separator, len(names))
        frame = _parse(data, "\t", names, dtype=str)
        flags = np.zeros(len(frame), np.int8)
        flags[damaged] = Flag.DAMAGED_LINE
        if len(damaged) > max(2, 0.1 * len(frame)) and header.score > 2:
            raise InputError(
                f"{name} has more cells than column names in data row {damaged[0] + 1} and "
                f"{len(damaged) - 1} more: put quotes around cells that hold the separator."
            ) from None
    return _log(frame, name, header, decimal, flags, cut)


def _log(frame: pd.DataFrame, name: str, header: Header, decimal: str, flags: Any, cut: bool) -> Log:
    flags = np.zeros(len(frame), np.int8) if flags is None else flags
    keep = ~padding(frame) | (flags > 0)
    if not keep.all():
        frame, flags = frame[keep].reset_index(drop=True), flags[keep]
    if cut:
        frame, flags = frame.reindex(range(len(frame) + 1)), np.append(flags, np.int8(Flag.CUT_OFF))
    return Log(frame, name, units=header.units, flags=flags, decimal=decimal)


def read(path: Path, options: Mapping[str, Any]) -> Log:
    data = table_bytes(path)
    if not data or data.isspace():
        raise InputError(f"{path} is empty: give a file that holds readings.")
    return read_table(data, str(path), options)
