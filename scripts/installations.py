"""The QGIS installations on this machine, and how to run them in a chosen profile."""

import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scripts.catalog import ROOT

CONDA_PREFIX = ROOT / ".qgis"
# Keeps the desktop from fetching news, fonts and plugin updates.
_OFFLINE = r"""
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
[app]
news-feed\items\httpsfeedqgisorg\disabled=true
[fonts]
downloadMissingFonts=false
[plugin-manager]
automatically-check-for-updates=false
[PythonPlugins]
processing=true
"""


@dataclass(frozen=True)
class Qgis:
    process: str
    desktop: str
    python: str
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self, settings: Path | None = None, **more: str) -> dict[str, str]:
        """`settings` is the folder for its profiles, if not the user's own."""
        own = {"QGIS_CUSTOM_CONFIG_PATH": str(settings)} if settings else {}
        return {**os.environ, "QT_QPA_PLATFORM": "offscreen", **self.variables, **own, **more}

    def install(self, plugin: Path, profile: Path, environment: Mapping[str, str]) -> Path:
        """Unpack and enable the plugin's zip, and return its folder."""
        folder = profile / "python" / "plugins" / "radmap"
        if folder.is_symlink():
            folder.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        with zipfile.ZipFile(plugin) as archive:
            archive.extractall(folder.parent)
        # It fails when the plugin is enabled already. Any real fault shows in the next command.
        subprocess.run([self.process, "plugins", "enable", "radmap"], env=environment, capture_output=True)
        return folder

    def run_in_desktop(self, module: str, settings: Path, **more: str) -> subprocess.CompletedProcess[str]:
        """Start the desktop on a virtual screen, and have it call `main` of a module under the project."""
        settings.mkdir(parents=True, exist_ok=True)
        start, defaults = settings / "start.py", settings / "defaults.ini"
        lines = ["import sys", f"sys.path.append({str(ROOT)!r})", "from scripts import desktop"]
        start.write_text("\n".join([*lines, f"desktop.start({module!r})"]), "utf-8")
        defaults.write_text(_OFFLINE, "utf-8")
        options = [
            "--nologo",
            "--noversioncheck",
            "--profiles-path",
            settings,
            "--globalsettingsfile",
            defaults,
        ]
        with _virtual_screen() as display:
            environment = self.environment(settings, QT_QPA_PLATFORM="xcb", DISPLAY=display, **more)
            command = [self.desktop, *map(str, options), "--code", str(start)]
            return subprocess.run(command, env=environment, capture_output=True, text=True)


@contextmanager
def _virtual_screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


def system_qgis() -> Qgis | None:
    # Debian's wrapper script passes an option that its qgis_process does not know.
    process = shutil.which("qgis_process.bin") or shutil.which("qgis_process")
    if process is None:
        return None
    folder = Path(process).parent
    plugins = folder.resolve().parent / "share" / "qgis" / "python" / "plugins"
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(plugins)]))
    # QGIS's embedded Python takes the packages of the first python3 on PATH.
    variables = {"PYTHONPATH": paths, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    return Qgis(process, str(folder / "qgis"), str(folder / "python3"), variables)


def conda_qgis() -> Qgis | None:
    """conda-forge's, which `make test` installs, with what activating its environment would set."""
    prefix = CONDA_PREFIX.resolve()
    programs, python = prefix / "bin", prefix / "share" / "qgis" / "python"
    if not (programs / "qgis_process").exists():
        return None
    variables = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{python}{os.pathsep}{python / 'plugins'}",
        "QGIS_PREFIX_PATH": str(prefix),
        "QT_PLUGIN_PATH": str(prefix / "plugins"),
        "PROJ_DATA": str(prefix / "share" / "proj"),
        "GDAL_DATA": str(prefix / "share" / "gdal"),
    }
    return Qgis(str(programs / "qgis_process"), str(programs / "qgis"), str(programs / "python"), variables)


INSTALLATIONS = {"system": system_qgis, "conda": conda_qgis}


def profile_in(settings: Path) -> Path:
    return settings / "profiles" / "default"


def users_settings() -> Path:
    if custom := os.environ.get("QGIS_CUSTOM_CONFIG_PATH"):
        return Path(custom)
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/QGIS/QGIS3"
    data = os.environ.get("APPDATA") or os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(data) / "QGIS" / "QGIS3"
