"""Stores a default style in a GeoPackage.

QGIS's own call for this leaves the file in WAL mode, in which it cannot be read from a read-only folder.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

_TABLE = """
CREATE TABLE layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT, f_table_schema TEXT,
    f_table_name TEXT, f_geometry_column TEXT, styleName TEXT, styleQML TEXT, styleSLD TEXT,
    useAsDefault BOOLEAN, description TEXT, owner TEXT, ui TEXT,
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
)"""
_LISTING = """
INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)
VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"""
_STYLE = """
INSERT INTO layer_styles (
    f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML, useAsDefault
) SELECT '', '', table_name, column_name, 'RadMap', ?, 1 FROM gpkg_geometry_columns"""


def store_style(path: Path, qml: str) -> None:
    """`path` is new from the worker, so it has one layer and no styles."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN")
        database.execute(_TABLE)
        database.execute(_LISTING)
        database.execute(_STYLE, (qml,))
