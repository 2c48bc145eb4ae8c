"""Remake the tutorial's pictures in a real QGIS: python -m scripts.screenshots [conda|system] [FOLDER]"""

import sys
import tempfile
from pathlib import Path

from PIL import Image

from scripts.build_plugin import build
from scripts.catalog import ROOT
from scripts.installations import INSTALLATIONS


def remake(installation: str = "conda", target: str | Path = ROOT / "docs" / "images") -> None:
    qgis = INSTALLATIONS[installation]() or sys.exit(f"No {installation} QGIS: 'make test' installs it.")
    Path(target).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        given = {"RADMAP_ZIP": str(build(folder / "radmap.zip")), "RADMAP_PYTHON": sys.executable}
        done = qgis.run_in_desktop(
            "scripts.tutorial_steps", folder / "settings", RADMAP_PICTURES=name, **given
        )
        for path in folder.glob("*.png"):
            picture = Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
            picture.save(Path(target) / path.name, optimize=True)
    if done.returncode:
        sys.exit(done.stderr)


if __name__ == "__main__":
    remake(*sys.argv[1:])
