"""Chooses the interpreter, and runs one request in the worker."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Callable

from qgis.core import QgsApplication, QgsProcessingFeedback, QgsSettings
from qgis.PyQt.QtCore import QThread

from . import interpreter, process
from .catalog import FOLDER, catalog, tr
from .installer import ready_python

SETTING = "RADMAP_PYTHON"
SETTING_KEY = f"Processing/Configuration/{SETTING}"


def set_up_advice() -> str:
    return tr(
        "Click Plugins ▸ RadMap ▸ Set up RadMap, then Run; or in a terminal: qgis_process run radmap:setup"
    )


def home() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "radmap"


def clean_environment() -> dict[str, str]:
    return interpreter.without_qgis(os.environ, QgsApplication.prefixPath()) | {"PYTHONUTF8": "1"}


def _qgis_has_packages() -> bool:
    from importlib import metadata

    requirements = catalog().requirements
    try:
        versions = {name: metadata.version(name) for name in map(interpreter.package_name, requirements)}
    except metadata.PackageNotFoundError:
        return False
    return sys.version_info >= interpreter.MINIMUM_PYTHON and not interpreter.unmet(requirements, versions)


def given_python(text: str) -> Path:
    """The interpreter that a user means by a path, a command or an environment's folder."""
    path = Path(text.strip().strip('"')).expanduser()
    if path.is_dir():
        path = interpreter.environment_python(path)
    return Path(shutil.which(str(path)) or path).absolute()


def choose_python() -> tuple[Path, str]:
    """The interpreter for the worker, and why it is that one."""
    for text, origin in (
        (os.environ.get(SETTING), tr("the RADMAP_PYTHON variable")),
        (QgsSettings().value(SETTING_KEY), tr("Settings ▸ Options ▸ Processing ▸ Providers ▸ RadMap")),
    ):
        if text:
            if not given_python(text).is_file():
                raise process.Failure(tr("{} does not exist: correct or clear {}.").format(text, origin))
            return given_python(text), origin
    if python := ready_python(home(), catalog().requirements):
        return python, tr("the plugin's own environment")
    if _qgis_has_packages() and (python := interpreter.qgis_python()):
        return python, tr("QGIS's Python")
    if python := interpreter.command_python():
        return python, tr("the radmap command on PATH")
    raise process.Failure(tr("RadMap is not set up yet. {}").format(set_up_advice()))


def cancelled(feedback: QgsProcessingFeedback) -> bool:
    # Batch mode and scripts run on the window's thread, which must go on painting and hear Cancel.
    if QThread.currentThread() == QgsApplication.instance().thread():
        QgsApplication.processEvents()
    return feedback.isCanceled()


class _Conversation:
    """Passes the worker's messages on, and keeps its answer."""

    def __init__(self, feedback: QgsProcessingFeedback, reword: Callable[[str], str]) -> None:
        self.feedback, self.reword = feedback, reword
        self.last: dict[str, dict[str, Any]] = {}  # of each type
        self.stray = ""  # the last line that was no message
        self.labels: set[str] = set()

    def hear(self, line: str) -> None:
        if not line.startswith('{"radmap": '):
            if line.strip():
                self.stray = line
                self.feedback.pushConsoleInfo(line)
            return
        message = json.loads(line)
        kind = message["radmap"]
        self.last[kind] = message
        if kind == "note":
            self.feedback.pushInfo(self.reword(message["text"]))
        elif kind == "warning":
            self.feedback.pushWarning(self.reword(message["text"]))
        elif kind == "progress":
            if message["text"] not in self.labels:  # QGIS logs every change of text
                self.labels.add(message["text"])
                self.feedback.setProgressText(message["text"])
            self.feedback.setProgress(100 * message["fraction"])


def _remove_drafts(pid: int, outputs: Sequence[Path]) -> None:
    for output in outputs:
        pattern = f".radmap-{pid}-*"
        for draft in [*output.parent.glob(pattern), *(output.rglob(pattern) if output.is_dir() else ())]:
            shutil.rmtree(draft, ignore_errors=True)


def ask(
    python: Path,
    request: dict[str, Any],
    scratch: Path,
    feedback: QgsProcessingFeedback,
    outputs: Sequence[Path] = (),
    reword: Callable[[str], str] = str,
) -> dict[str, Any]:
    """The worker's result. Whatever it leaves unfinished is in `scratch`, or is removed here."""
    if python == interpreter.qgis_python():
        environment = dict(os.environ, PYTHONUTF8="1")
    else:
        environment = clean_environment()
    # The plugin's own copy of the core comes first: it is the one that the dialogs were made from.
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(FOLDER), environment.get("PYTHONPATH")]))
    environment |= {"PYTHONSAFEPATH": "1", "TMPDIR": str(scratch), "MPLBACKEND": "agg"}
    request_file = scratch / "request.json"
    request_file.write_text(json.dumps(request, default=str), "utf-8")
    talk = _Conversation(feedback, reword)
    command = [str(python), "-m", "radmap_core.worker", str(request_file)]
    try:
        status = process.run(command, environment, talk.hear, lambda: cancelled(feedback))
    finally:
        if "started" in talk.last and "result" not in talk.last:
            _remove_drafts(talk.last["started"]["pid"], outputs)
    if "result" in talk.last:
        return talk.last["result"]
    if "error" in talk.last:
        raise process.Failure(talk.last["error"]["text"])
    if "missing" in talk.last:
        lack = tr("{} lacks the package {}. {}")
        raise process.Failure(lack.format(python, talk.last["missing"]["text"], set_up_advice()))
    cause = talk.stray or tr("perhaps out of memory")
    if "started" not in talk.last:
        need = tr("{} cannot run RadMap, which needs Python {}.{} or newer ({}). {}")
        raise process.Failure(need.format(python, *interpreter.MINIMUM_PYTHON, cause, set_up_advice()))
    raise process.Failure(tr("RadMap's worker ended with status {} ({}).").format(status, cause))
