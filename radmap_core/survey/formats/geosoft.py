"""Geosoft XYZ: columns named in a comment, "Line" and "Tie" rows between the data, and * for no value."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from radmap_core.survey.formats.delimited import read_table, table_bytes
from radmap_core.survey.log import Log

_LINE = re.compile(rb"(?i)(line|tie|trend|base|test|special|random)\s+(\S+)")
_MARKER = re.compile(rb"(?i)(flight|date)\s")


def read(path: Path, options: Mapping[str, Any]) -> Log:
    data = table_bytes(path)
    rows: list[bytes] = []
    comments, label = [], b"*"
    for line in map(bytes.strip, data.removeprefix(b"\xef\xbb\xbf").splitlines()):
        if line.startswith(b"/"):
            if not rows and re.search(rb"[A-Za-z]", line):
                comments.append(line.lstrip(b"/").replace(b",", b" ").split())
        elif match := _LINE.fullmatch(line):
            label = match[2] if match[1].lower() == b"line" else match[1][:1].upper() + match[2]
        elif line and not _MARKER.match(line):
            rows.append(b"%s %s" % (label, line.replace(b",", b" ")))
    width = len(rows[0].split()) - 1 if rows else 0
    names = next((words for words in reversed(comments) if len(words) == width), None)
    if names is None or not re.search(rb"\d", rows[0].partition(b" ")[2]):  # other text under comments
        return read_table(data, str(path), options)
    table = b"\n".join([b" ".join([b"line_number", *names]), *rows]) + data[-1:] * data.endswith(
        (b"\n", b"\r")
    )
    log = read_table(table, str(path), options)
    log.reduced = True  # a contractor's dose rates and concentrations are those of the ground
    return log
