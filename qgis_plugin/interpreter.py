"""Finds Python interpreters, and gives them an environment free of QGIS's libraries."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

MINIMUM_PYTHON = (3, 11)
_MINOR_VERSIONS = (13, 12, 11, 14)  # the newest comes last, since wheels for it come late
_QGIS_VARIABLES = ("PYTHON", "PROJ_", "GDAL_", "GEOTIFF_", "QT_", "QGIS_", "__PYVENV_LAUNCHER__")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH")
_SHARED_PREFIXES = ("/", "/usr", "/usr/local", "/opt/local", "/opt/homebrew")
# A program started from the Dock does not get the shell's PATH.
_MACOS_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")


def environment_python(folder: Path, platform: str = sys.platform) -> Path:
    return folder / ("Scripts/python.exe" if platform == "win32" else "bin/python")


def qgis_python(
    executable: str = sys.executable, prefix: str = sys.base_prefix, platform: str = sys.platform
) -> Path | None:
    """The interpreter that QGIS embeds. `sys.executable` can be QGIS itself, so it is never run."""
    names = ["python.exe"] if platform == "win32" else [f"python3.{sys.version_info[1]}", "python3", "python"]
    folders = [Path(prefix) / "bin", Path(prefix), Path(executable).parent / "bin", Path(executable).parent]
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def command_python() -> Path | None:
    """The interpreter beside a `radmap` command on PATH, as in an activated environment."""
    command = shutil.which("radmap")
    found = command and shutil.which("python", path=Path(command).resolve().parent)
    return Path(found) if found else None


def base_pythons(own: Path | None, platform: str = sys.platform) -> Iterator[list[str]]:
    """Commands that may start a Python to build an environment from, the likeliest first."""
    if own:
        yield [str(own)]
    folders = [os.environ.get("PATH", ""), *(_MACOS_FOLDERS if platform == "darwin" else ())]
    if platform == "win32":
        commands = [["py.exe", f"-3.{minor}"] for minor in _MINOR_VERSIONS] + [["python.exe"]]
    else:
        commands = [[f"python3.{minor}"] for minor in _MINOR_VERSIONS] + [["python3"]]
    for name, *options in commands:
        found = shutil.which(name, path=os.pathsep.join(folders))
        if found:
            yield [found, *options]


def without_qgis(
    environment: Mapping[str, str], qgis_prefix: str, platform: str = sys.platform
) -> dict[str, str]:
    """`environment` without what would make another Python load QGIS's packages, DLLs or PROJ data."""
    pure, separator = (PureWindowsPath, ";") if platform == "win32" else (PurePosixPath, ":")
    bundle = re.sub(r"(?<=\.app)/.*", "", qgis_prefix)
    roots = [pure(root) for root in (bundle, environment.get("OSGEO4W_ROOT")) if root]
    roots = [root for root in roots if root.as_posix() not in _SHARED_PREFIXES]
    kept = {key: value for key, value in environment.items() if not key.upper().startswith(_QGIS_VARIABLES)}
    for key, value in kept.items():
        if key.upper() in _SEARCH_PATHS:
            entries = value.split(separator)
            kept[key] = separator.join(e for e in entries if not any(map(pure(e).is_relative_to, roots)))
    return kept


def package_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def unmet(requirements: Sequence[str], versions: Mapping[str, str | None]) -> list[str]:
    """The requirements, each a name with an optional `>=` bound, that these versions do not meet."""

    def met(requirement: str) -> bool:
        version = versions.get(package_name(requirement))
        lowest = re.search(r">=([\d.]+)", requirement)
        return version is not None and (lowest is None or _numbers(version) >= _numbers(lowest[1]))

    return [requirement for requirement in requirements if not met(requirement)]
