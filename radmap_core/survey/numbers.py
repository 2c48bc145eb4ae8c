"""Numbers as people and spreadsheets write them."""

import re

import numpy as np
import pandas as pd

from radmap_core import units
from radmap_core.errors import InputError
from radmap_core.physics.lattice import Array

# Stand-ins for "no data" in geophysics and in loggers.
_DUMMIES = (-999.0, -999.25, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0)
_EMPTY = r"(?i)|[-*?.\u2013\u2014]+|#.*|n\.?/?[ad]\.?|nan|null|none|[+-]?inf(?:inity)?"
_DIGITS = r"[+-]?[\d.,]*\d[.,]?(?:[eE][+-]?\d+)?"
_ANGLE = re.compile(
    r"(?i)([NSEW]?)\s*(-?)(\d+(?:\.\d+)?)\s*[°º\ufffd:d ]?\s*(?:(\d+(?:\.\d+)?)\s*['′’: ]?\s*)??"
    r"(?:(?<![\d.])(\d+(?:\.\d+)?)\s*[\"″”'′]{0,2})?\s*([NSEW]?)"
)


def _grouped(mark: str) -> str:
    """A whole number with `mark` between its thousands."""
    return rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def decimal_mark(cells: pd.Series) -> str:
    """The decimal mark that most of these texts prove, or "" when none does."""
    proof = {
        mark: (
            cells.str.fullmatch(rf"[+-]?(?:\d*|{_grouped(other)})[{mark}]\d+(?:[eE][+-]?\d+)?")
            & ~cells.str.fullmatch(_grouped(mark))
        ).sum()
        for mark, other in (".,", ",.")
    }
    return max(proof, key=proof.__getitem__) if any(proof.values()) else ""


def _spelled(text: pd.Series, decimal: str, place: str) -> tuple[Array, str]:
    """The numbers in texts that are not plain, and the unit typed beside them."""
    text = text.str.normalize("NFKC").str.replace("\u2212", "-")
    text = text.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
    text = text.str.replace(r"(?<=\d)[ '’](?=\d{3}(?!\d))", "", regex=True)
    parts = text.str.extract(rf"^({_DIGITS})\s*(.*)$").fillna("")
    digits, typed = parts[0], parts[1].map(units.parse)
    digits = digits.where((parts[1] == "") | (typed != ""), "")
    decimal = decimal_mark(digits) or decimal
    unsure = digits[digits.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")]
    if len(unsure) and not decimal:
        raise InputError(
            f"{place} has {unsure.iloc[0]}, whose comma may mark decimals or thousands: save it without "
            "thousands marks."
        )
    mark = "." if decimal == "," else ","
    in_groups = digits.str.match(rf"{_grouped(mark)}(?!\d)")
    digits = digits.where(~in_groups, digits.str.replace(mark, "")).str.replace(",", ".")
    values = pd.to_numeric(digits, errors="coerce").to_numpy(float)
    found = sorted(set(typed) - {""})
    if len(found) > 1:
        raise InputError(f"{place} mixes {' and '.join(found)}: convert it to one unit.")
    return values, found[0] if found else ""


def _angle(text: str) -> float:
    """Degrees from 37°25'12"N, 141.03E and the like."""
    match = _ANGLE.fullmatch(text.replace(",", ".")) if len(text) < 40 else None
    if match is None:
        return np.nan
    before, minus, degrees, minutes, seconds, after = match.groups()
    if seconds and not minutes:
        minutes, seconds = seconds, None
    size = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if minus or (before or after).upper() in ("S", "W") else size


def read_numbers(cells: pd.Series, place: str, decimal: str = "", angles: bool = False) -> tuple[Array, str]:
    """The numbers of a column, NaN where there is none, and any unit typed beside them.

    Text that is no number counts as empty, unless there is so much of it that the column is misread.
    """
    unit = ""
    if cells.dtype.kind in "fiu":
        values = cells.to_numpy(float, na_value=np.nan, copy=True)
    else:
        held = cells.notna().to_numpy()
        text = cells[held].astype(str).str.strip()
        found = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        odd = np.isnan(found)
        odd[odd] = ~text[odd].str.fullmatch(_EMPTY).to_numpy(bool)
        if decimal == "," and not angles:  # where 2.300 is two thousand three hundred
            odd |= (text.str.contains(".", regex=False) & cells[held].map(type).eq(str)).to_numpy(bool)
        if odd.any():
            found[odd], unit = _spelled(text[odd], decimal or "," * angles, place)
        odd &= np.isnan(found)
        if angles and odd.any():
            found[odd] = [_angle(cell) for cell in text[odd]]
            odd &= np.isnan(found)
        if odd.sum() > max(0.1 * len(found), 2) or (len(odd) and odd.all()):
            row = np.flatnonzero(held)[odd.argmax()] + 1
            raise InputError(f"{place} has {text[odd].iloc[0][:40]!r} in data row {row}, which is no number: "
                             "mend it, or name another column.")  # fmt: skip
        values = np.full(len(cells), np.nan)
        values[held] = found
    values[~(np.abs(values) < 1e30)] = np.nan
    return values, unit


def without_dummies(values: Array) -> Array:
    return np.where(np.isin(values, _DUMMIES), np.nan, values) if (values <= _DUMMIES[0]).any() else values
