"""Builds a Python environment with RadMap's packages, for the plugin and for the Makefile.

As a command: python -m qgis_plugin.installer FOLDER PIP_ARGUMENT...
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import process
from .interpreter import MINIMUM_PYTHON, environment_python

TORCH_INDEX = "https://download.pytorch.org/whl/"
_MARKER = "ready.json"
_USABLE = f"import sys, ssl, sqlite3, venv, ensurepip; sys.exit(sys.version_info < {MINIMUM_PYTHON})"
_USUAL_PIP_LINES = 60  # pip gives no total, so its share of the bar fills by the lines that it prints


def torch_build(gpu: bool, platform: str = sys.platform) -> str | None:
    """The build to ask for by name. PyPI's own has CUDA on Linux, no GPU on Windows, and Metal on macOS."""
    return {("linux", False): "cpu", ("win32", True): "cu128"}.get((platform, gpu))


@dataclass
class Installer:
    environment: Mapping[str, str]
    say: Callable[[str], None] = print
    progress: Callable[[float], None] = lambda fraction: None
    cancelled: Callable[[], bool] = lambda: False

    def _output(self, command: Sequence[str]) -> str | None:
        """What a command prints, or None if it fails."""
        lines: list[str] = []
        try:
            status = process.run(command, self.environment, lines.append, self.cancelled)
        except process.Failure:
            return None
        return None if status else "\n".join(lines)

    def _step(self, command: Sequence[str], start: float, end: float) -> None:
        lines: list[str] = []

        def show(line: str) -> None:
            lines.append(line)
            self.say(line)
            self.progress(start + (end - start) * len(lines) / (len(lines) + _USUAL_PIP_LINES))

        if process.run(command, self.environment, show, self.cancelled):
            errors = [line for line in lines if line.startswith("ERROR")] or lines or ["no message"]
            raise process.Failure(f"The install failed ({errors[-1].strip()}).")
        self.progress(end)

    def has_nvidia_gpu(self) -> bool:
        """The driver's command is also found on machines that have no card."""
        return "GPU 0" in (self._output(["nvidia-smi", "--list-gpus"]) or "")

    def usable_python(self, candidates: Iterable[list[str]]) -> list[str]:
        for command in candidates:
            if self._output([*command, "-c", _USABLE]) is not None:
                return command
        raise process.Failure(
            "No Python {}.{} or newer with its venv module was found: install one from python.org, or "
            "python3-venv on Debian and Ubuntu.".format(*MINIMUM_PYTHON)
        )

    def _install_torch(self, pip: list[str], build: str) -> None:
        """Take the build from pip's own sources if they list it, else from PyTorch's index."""
        install = [*pip, "install", "--no-deps"]
        listed = re.search(rf"[\d.]+\+{build}\b", self._output([*pip, "index", "versions", "torch"]) or "")
        source = [f"torch=={listed[0]}"] if listed else ["torch", "--index-url", TORCH_INDEX + build]
        try:
            self._step([*install, "--retries", "1", *source], 0.1, 0.4)
        except process.Failure:
            self.say(f"PyTorch's {build} build is not to be had, so its default build is installed.")

    def build(self, base: Sequence[str], folder: Path, packages: Sequence[str], gpu: bool) -> Path:
        """Make or update the environment in `folder`, and return its interpreter."""
        python = environment_python(folder)
        pip = [str(python), "-u", "-m", "pip", "--disable-pip-version-check", "--no-input"]
        if self._output([*pip, "--version"]) is None:
            self._step([*base, "-m", "venv", str(folder)], 0.0, 0.1)
        build = torch_build(gpu)
        if build and self._output([*pip, "show", "torch"]) is None:
            self._install_torch(pip, build)
        self._step([*pip, "install", "--prefer-binary", *packages], 0.4, 1.0)
        return python

    def replace_environment(
        self,
        home: Path,
        base: Sequence[str],
        packages: Sequence[str],
        gpu: bool,
        test: Callable[[Path], object],
    ) -> Path:
        """Build beside the environment in use, and switch to the new one only once it passes `test`."""
        home.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="env-", dir=home))
        try:
            python = self.build(base, folder, packages, gpu)
            test(python)
            draft = folder / _MARKER
            draft.write_text(json.dumps({"folder": folder.name, "packages": list(packages)}), "utf-8")
            draft.replace(home / _MARKER)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        for old in set(home.glob("env-*")) - {folder}:
            shutil.rmtree(old, ignore_errors=True)
        return python


def ready_python(home: Path, packages: Sequence[str]) -> Path | None:
    """The interpreter of the environment in `home`, if that is whole and was built for these packages."""
    if not (home / _MARKER).exists():
        return None
    marker = json.loads((home / _MARKER).read_text("utf-8"))
    python = environment_python(home / marker["folder"])
    return python if marker["packages"] == list(packages) and python.exists() else None


if __name__ == "__main__":
    installer = Installer(os.environ)
    try:
        base = installer.usable_python([[sys.executable]])
        installer.build(base, Path(sys.argv[1]), sys.argv[2:], installer.has_nvidia_gpu())
    except process.Failure as failure:
        sys.exit(str(failure))
