"""Excel workbooks: the sheet that holds the readings, wherever its table starts."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
import pandas as pd

from radmap_core.errors import InputError
from radmap_core.geo.vectors import split_layer
from radmap_core.survey.formats.archives import check_unpacked
from radmap_core.survey.formats.header import SEARCHED_ROWS, Header, find_header, no_header, padding
from radmap_core.survey.log import Log, check_shape
from radmap_core.survey.numbers import decimal_mark

# openpyxl has no error of its own for a damaged file.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    LookupError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    check_unpacked(path)
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no readings
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                yield book
    except _DAMAGE as error:
        raise InputError(
            f"{path} is a damaged workbook: open it in a spreadsheet and save it again."
        ) from error


def _header(sheet: Any, options: Mapping[str, Any]) -> Header | None:
    sheet.reset_dimensions()  # some programs write wrong ones
    rows = islice(sheet.iter_rows(values_only=True), SEARCHED_ROWS + 2)
    return find_header([["" if cell is None else str(cell) for cell in row] for row in rows], options)


def _choose(book: Any, path: Path, wanted: str | None, options: Mapping[str, Any]) -> tuple[Any, Header]:
    sheets = [s for s in book.worksheets if (s.title == wanted if wanted else s.sheet_state == "visible")]
    if not sheets:
        raise InputError(f"{path} has no sheet {wanted!r}: give one of {', '.join(book.sheetnames)}.")
    tables = [(sheet, header) for sheet in sheets if (header := _header(sheet, options))]
    if not tables:
        raise no_header(str(path))
    if len(full := [sheet.title for sheet, header in tables if header.score >= 3]) > 1:
        raise InputError(
            f"{path} has readings on several sheets ({', '.join(full)}): give each as "
            f"'{path}|layername={full[0]}'."
        )
    return max(tables, key=lambda table: table[1].score)


def read(source: Path, options: Mapping[str, Any]) -> Log:
    path, wanted = split_layer(source)
    with _opened(path) as book:
        sheet, header = _choose(book, path, wanted, options)
        width, rows = len(header.names), []
        for row in sheet.iter_rows(min_row=header.first + 1, max_col=width, values_only=True):
            if any(cell is not None for cell in row):
                rows.append([None if cell == "" else cell for cell in row])
                check_shape(str(path), len(rows), width)
    frame = pd.DataFrame(rows, columns=header.names, dtype=object)
    frame = frame[~padding(frame)].reset_index(drop=True).infer_objects()
    unnamed = [name for name in frame if name.startswith("column_") and frame[name].isna().all()]
    texts = pd.Series(
        [cell.strip() for row in rows[:100] for cell in row if isinstance(cell, str)], dtype=str
    )
    return Log(frame.drop(columns=unnamed), str(source), units=header.units, decimal=decimal_mark(texts))
