"""Choosing and opening a layer of a vector file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radmap_core.errors import InputError
from radmap_core.files import FilePath


def split_layer(source: FilePath) -> tuple[Path, str | None]:
    """The file and the layer in "file.gpkg|layername=name", as QGIS writes it."""
    path, _, layer = str(source).partition("|layername=")
    return Path(path), layer or None


@contextmanager
def opened_layer(source: FilePath, kinds: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
    """Yield the file and its one layer with a geometry of these kinds. GDAL's errors become ours."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    path, layer = split_layer(source)
    if not path.exists():
        raise InputError(f"{path} does not exist: check the name and the folder.")
    try:
        if layer is None:
            found = [
                name
                for name, kind in pyogrio.list_layers(path)
                if kind and any(word in kind for word in (*kinds, "Unknown", "Collection"))
            ]
            if len(found) > 1:
                found = [name for name in found if pyogrio.read_info(path, layer=name)["features"]] or found
            if len(found) > 1:
                raise InputError(
                    f"{path} has several layers ({', '.join(found)}): give one as "
                    f"'{path}|layername={found[0]}'."
                )
            if not found:
                wanted = " or ".join(kind.lower() for kind in kinds)
                raise InputError(f"{path} has no {wanted} layer: give a file that has one.")
            layer = found[0]
        yield path, layer
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        cause = str(error).split(";")[0].splitlines()[0].rstrip(".")
        raise InputError(f"{path} is no readable layer ({cause}): save it again from a GIS.") from error
