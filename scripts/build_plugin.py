"""Build the plugin's zip: python -m scripts.build_plugin [ZIP]"""

import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from radmap_core.files import written_whole
from scripts.catalog import ROOT, catalog

_FILES = ("metadata.txt", "LICENSE", "examples/log_to_zones.model3")
_FOLDERS = {"qgis_plugin": "radmap", "radmap_core": "radmap/radmap_core"}


def _shipped(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "__pycache__")) for part in file.relative_to(folder).parts)
        if file.is_file() and not hidden and file.name != "ruff.toml":
            yield file


def build(path: Path) -> Path:
    contents = {f"radmap/{name}": (ROOT / name).read_bytes() for name in _FILES}
    contents["radmap/catalog.json"] = json.dumps(catalog()).encode()
    for source, target in _FOLDERS.items():
        for file in _shipped(ROOT / source):
            contents[f"{target}/{file.relative_to(ROOT / source).as_posix()}"] = file.read_bytes()
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)  # undated, so that the same source gives the same zip
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


if __name__ == "__main__":
    print(f"Wrote {build(Path(sys.argv[1] if sys.argv[1:] else 'dist/radmap.zip'))}")
