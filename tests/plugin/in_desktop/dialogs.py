"""A new user's first hour."""

import math
import os
import runpy
import sys
from pathlib import Path

from qgis import core
from qgis.utils import iface

from scripts import desktop

REGISTRY = core.QgsApplication.processingRegistry()
EXAMPLES = Path(__file__).parents[3] / "examples"


def menu():
    return next(action.menu() for action in iface.pluginMenu().actions() if "RadMap" in action.text())


def legend(layer):
    return [label for label, _ in layer.renderer().legendSymbologyItems()]


def check_the_zip_installs_with_no_dependency(flight, folder):
    desktop.install_zip(os.environ["RADMAP_ZIP"])
    algorithms = REGISTRY.providerById("radmap").algorithms()
    assert sorted({algorithm.group() for algorithm in algorithms})[:3] == [
        "0. Set-up",
        "1. Prepare",
        "2. Map",
    ]
    assert not {"radmap_core", "torch", "rasterio", "geopandas"} & sys.modules.keys()
    assert menu().actions()[0].text() == "Set up RadMap…"


def check_every_dialog_opens(flight, folder):
    for algorithm in REGISTRY.providerById("radmap").algorithms():
        dialog = desktop.open_dialog(algorithm.id())
        assert dialog.isVisible() and algorithm.shortHelpString(), algorithm.id()
        assert not algorithm.icon().pixmap(16).isNull(), algorithm.id()
        dialog.close()


def check_set_up_takes_an_existing_python(flight, folder):
    from processing.core.ProcessingConfig import ProcessingConfig

    python = os.environ["RADMAP_TEST_PYTHON"]
    dialog = desktop.open_dialog("radmap:setup", {"PYTHON": python})
    desktop.run_dialog(dialog)
    assert "RadMap is ready" in desktop.log_of(dialog), desktop.log_of(dialog)
    assert ProcessingConfig.getSetting("RADMAP_PYTHON") == python
    dialog.close()


def check_the_main_job_arrives_styled(flight, folder):
    dialog = desktop.open_dialog("radmap:reconstruct", {"INPUT": str(flight)})
    arrived = desktop.run_dialog(dialog)
    names = [layer.name() for layer in arrived]
    assert names == ["Ground contamination (cps)", "Uncertainty σ (cps)"], (names, desktop.log_of(dialog))
    assert [layer.renderer().band() for layer in arrived] == [1, 2]
    ground = arrived[0]
    assert len(legend(ground)) >= 4 and all(label.endswith(" cps") for label in legend(ground))
    assert ground.crs().authid() == "EPSG:32654"
    assert ground.renderer().classificationMax() >= dialog.results()["maximum"]
    assert legend(core.QgsRasterLayer(ground.source())) == legend(ground)  # opened later, by hand
    dialog.close()


def check_a_log_that_qgis_cannot_open_gives_a_map_and_zones(flight, folder):
    log = folder / "flight.log"
    log.write_text(flight.read_text().replace("cps", "channel_7"))
    dialog = desktop.open_dialog("radmap:idw", {"INPUT": str(flight)})
    panel = dialog.mainWidget()
    box = panel.wrappers["VALUE"].widget
    assert box.findText("cps") > 0
    panel.setParameters({"INPUT": str(log)})
    box.setEditText("channel_7")
    (made,) = desktop.run_dialog(dialog)
    dialog.close()
    # A map without σ has no probabilities, so the dialog must not ask for them unbidden.
    values = {"INPUT": made.id(), "THRESHOLDS": "2000", "OUTPUT": str(folder / "zones.kml")}
    dialog = desktop.open_dialog("radmap:zones", values)
    (zones,) = desktop.run_dialog(dialog)
    assert len(zones.renderer().categories()) >= 2
    dialog.close()


def check_a_small_factor_keeps_its_digits(flight, folder):
    dialog = desktop.open_dialog("radmap:doserate", {"FACTOR": 3.456e-7})
    assert math.isclose(dialog.mainWidget().wrappers["FACTOR"].parameterValue(), 3.456e-7)
    dialog.close()


def workers():
    children = (path.read_text().split() for path in Path("/proc/self/task").glob("*/children"))
    return [
        pid for pids in children for pid in pids if b"radmap" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def check_cancel_ends_the_worker_and_leaves_nothing(flight, folder):
    values = {"INPUT": str(flight), "CELL_SIZE": 0.2, "OUTPUT": str(folder / "map.tif")}
    dialog = desktop.open_dialog("radmap:kriging", values)
    dialog.runButton().click()
    desktop.wait_until(lambda: "Reference height" in desktop.log_of(dialog) or desktop.finished(dialog))
    (worker,) = workers()  # and the window is alive, or this line would not run until the end
    scratch = Path(Path(f"/proc/{worker}/cmdline").read_text().split("\0")[-2]).parent
    (folder / f".radmap-{worker}-draft").mkdir()
    dialog.cancelButton().click()
    desktop.wait_until(lambda: desktop.finished(dialog))
    assert not workers() and not scratch.exists() and not list(folder.iterdir())
    dialog.close()


def check_batch_mode(flight, folder):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog = BatchAlgorithmDialog(REGISTRY.createAlgorithmById("radmap:idw"), iface.mainWindow())
    dialog.show()
    panel = dialog.mainWidget()
    panel.addRow()
    for row, power in enumerate((1, 3)):
        values = {"INPUT": str(flight), "POWER": power, "OUTPUT": str(folder / f"{power}.tif")}
        for key, value in values.items():
            column = panel.parameter_to_column[key]
            cell = panel.tblParameters.cellWidget(row + 1, column)
            if key == "OUTPUT":
                cell.setValue(value)
            else:
                panel.wrappers[row][column].setParameterValue(value, core.QgsProcessingContext())
    dialog.runAlgorithm()
    desktop.wait_until(lambda: "Batch execution completed" in desktop.log_of(dialog))
    assert sorted(path.name for path in folder.iterdir()) == ["1.qml", "1.tif", "3.qml", "3.tif"]
    dialog.close()


def check_the_console_example(flight, folder):
    runpy.run_path(str(EXAMPLES / "qgis_console.py"))["map_and_zones"](str(flight), "2000")
    layers = {layer.name(): layer for layer in core.QgsProject.instance().mapLayers().values()}
    assert layers.keys() == {"Ground contamination (cps)", "Uncertainty σ (cps)", "Zones"}, layers
    for zones in (layers["Zones"], core.QgsVectorLayer(layers["Zones"].source())):
        assert zones.labelsEnabled()
        assert any("cps" in category.label() for category in zones.renderer().categories())


def check_the_example_model_opens_and_runs(flight, folder):
    from processing.modeler.ModelerDialog import ModelerDialog
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    menu().actions()[-1].trigger()
    designer = ModelerDialog.dlgs[-1]
    model = designer.model()
    assert model.validate() == (True, []), model.validate()
    step = ModelerParametersDialog(model.childAlgorithm("reconstruct").algorithm(), model, "reconstruct")
    assert step.createAlgorithm().parameterSources()["HEIGHT"][0].parameterName() == "HEIGHT"
    dialog = desktop.open_dialog(model.create(), {"LOG": str(flight), "THRESHOLDS": "2000"})
    names = {layer.name() for layer in desktop.run_dialog(dialog)}
    assert names == {"Ground contamination (cps)", "Uncertainty σ (cps)", "Zones"}, (
        names,
        desktop.log_of(dialog),
    )
    dialog.close()


def check_a_rooms_source_arrives_above_its_map(flight, folder):
    rows = [(x / 4, y / 4) for y in range(12) for x in range(16)]
    lines = [f"{x},{y},{0.1 + 5 / (0.1 + (x - 2.1) ** 2 + (y - 1.6) ** 2)}" for x, y in rows]
    (folder / "room.csv").write_text("\n".join(["x,y,dose_rate", *lines]))
    values = {"INPUT": str(folder / "room.csv"), "LOCAL_FRAME": True, "MAX_SOURCES": 1}
    dialog = desktop.open_dialog("radmap:sourcegp", values)
    arrived = desktop.run_dialog(dialog)
    assert [layer.providerType() for layer in arrived] == ["ogr", "ogr", "gdal", "gdal"], arrived
    assert not any(layer.crs().isValid() for layer in arrived)
    dialog.close()


def check_a_folder_of_results_arrives_as_a_group(flight, folder):
    dialog = desktop.open_dialog("radmap:simulate", {"SIZE": "200,160"})
    arrived = desktop.run_dialog(dialog)
    group = core.QgsProject.instance().layerTreeRoot().findGroup("simulate")
    assert len(group.findLayers()) == len(arrived) == 4, desktop.log_of(dialog)
    shown = [layer.name() for layer in group.checkedLayers() if layer.isSpatial()]
    assert shown == ["River", "Ground contamination (cps) – truth"], shown
    dialog.close()
    # An optional input must not take whichever layer is there.
    values = desktop.open_dialog("radmap:reconstruct").createProcessingParameters()
    assert not any(values[key] for key in ("DEM", "DSM", "WATER", "LIKE")), values
