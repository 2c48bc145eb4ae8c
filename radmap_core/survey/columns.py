"""Which column of a log holds what. Where a guess could give a wrong map, this asks."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from radmap_core import units
from radmap_core.errors import InputError, OptionError
from radmap_core.physics.lattice import Array
from radmap_core.survey.log import Log
from radmap_core.survey.names import Name, read_name, squeezed
from radmap_core.survey.numbers import read_numbers

_VAGUE = ("value", "reading", "rate", "measurement")
_FEWEST_CHANNELS = 32


def listed(names: list[Any]) -> str:
    shown = ", ".join(str(name)[:40] for name in names[:16])
    return shown + (f" and {len(names) - 16} more" if len(names) > 16 else "")


def channel_columns(names: list[Any]) -> list[Any]:
    """The longest family of columns such as ch1, ch2 … ch1024, in order: a spectrum."""
    families: dict[str, dict[int, Any]] = {}
    for name in names:
        if match := re.fullmatch(r"(.*?)(\d{1,5})\]?\s*", str(name)):
            families.setdefault(match[1], {})[int(match[2])] = name
    family = max(families.values(), key=len, default={})
    whole = len(family) >= _FEWEST_CHANNELS and max(family) - min(family) == len(family) - 1
    return [family[number] for number in sorted(family)] if whole else []


class Columns:
    def __init__(self, log: Log, options: Mapping[str, Any]) -> None:
        self.log, self._options = log, options
        self.channels = channel_columns(list(log.frame))
        skipped = {*self.channels, "geometry"}
        self.names: dict[Any, Name] = {}
        for column in log.frame:
            if column not in skipped:
                name = read_name(str(column))
                self.names[column] = replace(name, unit=log.units.get(column, name.unit))

    def lookup(self, wanted: str) -> Any:
        """The column that the user means, in any letter case and with or without its unit, or None."""
        for same in (
            lambda column: str(column) == wanted,
            lambda column: squeezed(str(column)) == squeezed(wanted),
            lambda column: column in self.names and self.names[column].key == squeezed(wanted),
        ):
            if len(found := [column for column in self.log.frame if same(column)]) == 1:
                return found[0]
        return None

    def named(self, wanted: str, flag: str) -> Any:
        if (column := self.lookup(wanted)) is None:
            raise OptionError(
                f"{self.log.name} has no column {wanted!r} for {flag}: give one of "
                f"{listed(list(self.names))}."
            )
        return column

    def _filled(self, columns: list[Any]) -> list[Any]:
        if len(columns) < 2:
            return columns
        return [column for column in columns if self.log.frame[column].notna().any()] or columns[:1]

    def all(self, role: str) -> list[Any]:
        """The columns whose names say this role, best first."""
        if role in self.log.roles:
            return [self.log.roles[role]] if self.log.roles[role] in self.log.frame else []
        ranks = {column: name.rank(role) for column, name in self.names.items()}
        found = [column for column, rank in ranks.items() if rank is not None]
        return self._filled(sorted(found, key=lambda column: (ranks[column], len(str(column)), str(column))))

    def first(self, role: str) -> Any:
        return next(iter(self.all(role)), None)

    def candidates(self) -> list[Any]:
        """The columns that may hold the readings. Spectral windows count only when nothing else does."""
        if "value" in self.log.roles:
            return self.all("value")
        windows = {squeezed(str(name)) for name in self._options.get("windows") or ()}
        readings = [
            c for c, name in self.names.items() if name.is_reading and squeezed(str(c)) not in windows
        ]
        totals = [column for column in readings if not self.names[column].is_window]
        vague = [column for column, name in self.names.items() if name.key in _VAGUE]
        return self._filled(totals or vague or readings)

    def value(self) -> Any:
        """The column of readings, or None when there is none."""
        if self._options.get("value") is not None:
            return self.named(str(self._options["value"]), "--value")
        found = self.candidates()
        if len(found) > 1:
            raise OptionError(
                f"{self.log.name} has several value columns ({listed(found)}): choose one with --value."
            )
        return next(iter(found), None)

    def no_value(self) -> InputError:
        return InputError(
            f"{self.log.name} has no radiation channel among its columns ({listed(list(self.names))}): name "
            "the readings with --value."
        )

    def numbers(self, column: Any, angles: bool = False) -> tuple[Array, str]:
        """A column's numbers, and their unit."""
        place = f"{self.log.name}, column {str(column)!r},"
        values, typed = read_numbers(self.log.frame[column], place, self.log.decimal, angles)
        return values, typed or (self.names[column].unit if column in self.names else "")

    def measure(self, column: Any, usual: str) -> Array:
        """A column of lengths or durations in the unit `usual`, which it is in unless it says otherwise."""
        values, unit = self.numbers(column)
        return values * (units.factor(unit, usual) or 1.0)
