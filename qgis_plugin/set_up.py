"""The two algorithms that need no package: Set up RadMap, and Check set-up."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from qgis import core

from . import client, interpreter
from .base import Algorithm
from .catalog import catalog, tr
from .installer import Installer
from .parameters import ANY_FILE
from .process import Failure

_BUILDS = ["cpu", "gpu"]


def _check(python: Path, scratch: Path, feedback: core.QgsProcessingFeedback) -> dict[str, Any]:
    requirements = catalog().requirements
    found = client.ask(
        python, {"check": list(map(interpreter.package_name, requirements))}, scratch, feedback
    )
    if lacking := interpreter.unmet(requirements, found["versions"]):
        raise Failure(tr("{} lacks {}. {}").format(python, ", ".join(lacking), client.set_up_advice()))
    feedback.pushInfo(
        f"RadMap {found['radmap_version']}, QGIS {core.Qgis.version()}, Python {found['python']}"
    )
    feedback.pushInfo(", ".join(f"{name} {version}" for name, version in found["versions"].items()))
    feedback.pushInfo(tr("RadMap is ready, and computes on: {}.").format(found["device"]))
    versions = {"radmap": found["radmap_version"], "python": found["python"], **found["versions"]}
    return {"PYTHON": str(python), "DEVICE": found["device"], "versions": versions}


class _Reporting(Algorithm):
    def initAlgorithm(self, configuration: Any = None) -> None:
        self.addOutput(core.QgsProcessingOutputString("PYTHON", tr("Interpreter")))
        self.addOutput(core.QgsProcessingOutputString("DEVICE", tr("Device")))


class CheckSetUp(_Reporting):
    def name(self) -> str:
        return "checksetup"

    def displayName(self) -> str:
        return tr("Check set-up")

    def shortHelpString(self) -> str:
        return tr(
            "Reports the Python that RadMap runs in, its packages' versions, and the CPU or GPU in use."
        )

    def work(self, parameters: Any, context: Any, feedback: Any, scratch: Path) -> dict[str, Any]:
        python, origin = client.choose_python()
        feedback.pushInfo(tr("Interpreter: {}, from {}.").format(python, origin))
        return _check(python, scratch, feedback)


class SetUp(_Reporting):
    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return tr("Set up RadMap")

    def shortHelpString(self) -> str:
        return tr(
            "Click Run once, before the first map. It downloads the packages that RadMap computes with, "
            "into a folder of their own in your QGIS profile. QGIS's own Python is not changed.\n"
            "It takes a few minutes and about 2 GB of disk, or up to 7 GB for an NVIDIA GPU. "
            "Apple's GPUs work with either choice.\n"
            "Offline, choose an existing Python that has RadMap's packages instead: nothing is downloaded."
        )

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm()
        self.addParameter(
            core.QgsProcessingParameterEnum(
                "BUILD", tr("Compute on"), _BUILDS, defaultValue="cpu", usesStaticStrings=True
            )
        )
        existing = tr("Use this existing Python, and download nothing")
        self.addParameter(
            core.QgsProcessingParameterFile("PYTHON", existing, optional=True, fileFilter=ANY_FILE)
        )

    def work(self, parameters: Any, context: Any, feedback: Any, scratch: Path) -> dict[str, Any]:
        existing = self.parameterAsFile(parameters, "PYTHON", context)
        if existing:
            python = client.given_python(existing)
            report = _check(python, scratch, feedback)
        else:
            report = self._install(
                self.parameterAsEnumString(parameters, "BUILD", context), scratch, feedback
            )
        settings = core.QgsSettings()
        settings.setValue(client.SETTING_KEY, report["PYTHON"] if existing else "")
        settings.sync()
        if os.environ.get(client.SETTING):
            feedback.pushWarning(tr("The RADMAP_PYTHON variable is set, and overrides this choice."))
        return report

    def _install(self, build: str, scratch: Path, feedback: core.QgsProcessingFeedback) -> dict[str, Any]:
        installer = Installer(
            client.clean_environment() | {"TMPDIR": str(scratch)},
            feedback.pushConsoleInfo,
            lambda fraction: feedback.setProgress(95 * fraction),
            lambda: client.cancelled(feedback),
        )
        feedback.setProgressText(tr("Installing into {}").format(client.home()))
        base = installer.usable_python(interpreter.base_pythons(interpreter.qgis_python()))
        report: dict[str, Any] = {}
        try:
            installer.replace_environment(
                client.home(),
                base,
                catalog().requirements,
                build == "gpu",
                lambda python: report.update(_check(python, scratch, feedback)),
            )
        except (Failure, OSError) as failure:
            advice = tr("Check the connection and the free disk space, or choose an existing Python.")
            raise Failure(f"{failure} {advice}") from failure
        if build == "gpu" and report["DEVICE"] == "cpu":
            feedback.pushWarning(tr("PyTorch finds no GPU, so the CPU is used: check the card's driver."))
        return report

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> dict[str, Any]:
        # The options dialog keeps its own copy of the setting, and would write the old one back.
        if module := sys.modules.get("processing.core.ProcessingConfig"):
            module.ProcessingConfig.readSettings()
        return {}
