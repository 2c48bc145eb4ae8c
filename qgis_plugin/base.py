"""What all of the plugin's algorithms share."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from .catalog import catalog, icon, tr
from .process import Cancelled, Failure


class Algorithm(QgsProcessingAlgorithm):
    step = "Set-up"

    def group(self) -> str:
        # The toolbox sorts groups by name.
        return f"{['Set-up', *catalog().groups].index(self.step)}. {tr(self.step)}"

    def groupId(self) -> str:
        return self.step.lower().replace("-", "")

    def icon(self) -> QIcon:
        return icon(self.groupId())

    def createInstance(self) -> Algorithm:
        return type(self)()

    def reworded(self, text: str) -> str:
        return text

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            raise QgsProcessingException(self.reworded(str(failure))) from None
        except Cancelled:
            raise QgsProcessingException(tr("Cancelled.")) from None

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        scratch = Path(tempfile.mkdtemp(prefix="radmap-"))
        try:
            with self.reporting_failure():
                return self.work(parameters, context, feedback or QgsProcessingFeedback(), scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)  # on Windows, a virus scanner may still hold a file

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        scratch: Path,
    ) -> dict[str, Any]:
        raise NotImplementedError
