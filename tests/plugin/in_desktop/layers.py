"""Any QGIS layer gives the map of what it shows."""

import numpy as np
from osgeo import gdal
from qgis import core, processing

PROJECT = core.QgsProject.instance()


def idw(source, **more):
    return processing.run("radmap:idw", {"INPUT": source, "OUTPUT": "TEMPORARY_OUTPUT"} | more)


def refusal(algorithm, **values):
    try:
        processing.run(algorithm, values)
    except core.QgsProcessingException as error:
        return str(error)
    raise AssertionError(f"{algorithm} accepted {values}.")


def same(first, second):
    a, b = (gdal.Open(result["OUTPUT"]) for result in (first, second))
    np.testing.assert_allclose(a.GetGeoTransform(), b.GetGeoTransform())
    np.testing.assert_allclose(a.ReadAsArray(), b.ReadAsArray(), rtol=1e-5)


def text_layer(flight):
    source = f"{flight.as_uri()}?xField=longitude&yField=latitude&crs=EPSG:4326"
    return PROJECT.addMapLayer(core.QgsVectorLayer(source, "Flight 1: north/south", "delimitedtext"))


def save(layer, path, name):
    options = core.QgsVectorFileWriter.SaveVectorOptions()
    options.layerName = name
    if path.exists():
        options.actionOnExistingFile = core.QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    core.QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), PROJECT.transformContext(), options)
    return f"{path}|layername={name}"


def check_text_memory_filtered_and_selected_layers(flight, folder):
    text = text_layer(flight)
    same(idw(str(flight)), idw(text.id()))

    rows = flight.read_text().splitlines()
    (folder / "south.csv").write_text("\n".join(rows[:61]))
    south = idw(str(folder / "south.csv"))
    assert south["readings"] == 60
    memory = PROJECT.addMapLayer(text.materialize(core.QgsFeatureRequest()))
    memory.selectByExpression("line < 3")
    same(south, idw(core.QgsProcessingFeatureSourceDefinition(memory.id(), True)))

    filtered = PROJECT.addMapLayer(core.QgsVectorLayer(save(text, folder / "one.gpkg", "all"), "filtered"))
    filtered.setSubsetString("line < 3")
    same(south, idw(filtered))

    save(text, folder / "two.gpkg", "all")
    part = text.materialize(core.QgsFeatureRequest().setFilterExpression("line < 3"))
    same(south, idw(save(part, folder / "two.gpkg", "south")))


def check_a_crs_set_in_qgis_is_used(flight, folder):
    utm = {"INPUT": text_layer(flight), "TARGET_CRS": "EPSG:32654", "OUTPUT": str(folder / "utm.gpkg")}
    points = core.QgsVectorLayer(processing.run("native:reprojectlayer", utm)["OUTPUT"], "points")
    points.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32653"))
    grid = core.QgsRasterLayer(idw(points)["OUTPUT"], "grid")
    assert grid.crs().authid() == "EPSG:32653"

    grid.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32654"))
    moved_back = core.QgsRasterLayer(idw(str(flight), LIKE=grid)["OUTPUT"])
    assert (moved_back.crs(), moved_back.extent()) == (grid.crs(), grid.extent())


def check_a_selection_of_a_prepared_survey_keeps_its_unit(flight, folder):
    (folder / "doses.csv").write_text(flight.read_text().replace("cps", "dose_rate (nSv/h)"))
    given = {"INPUT": str(folder / "doses.csv"), "OUTPUT": str(folder / "points.gpkg")}
    for _ in range(2):  # the second run replaces a file that is open
        processing.runAndLoadResults("radmap:prepare", dict(given))
    points = core.QgsVectorLayer(given["OUTPUT"])
    labels = [rule.label() for rule in points.renderer().rootRule().children()]
    assert labels[0].endswith("nSv/h") and labels[-1] == "Left out", labels
    PROJECT.addMapLayer(points).selectByIds(list(range(1, 61)))
    result = idw(core.QgsProcessingFeatureSourceDefinition(points.id(), True))
    raster = gdal.Open(result["OUTPUT"])
    assert (result["readings"], raster.GetRasterBand(1).GetUnitType()) == (60, "nSv/h")


def check_a_nodata_value_set_in_qgis_is_used(flight, folder):
    raster = gdal.GetDriverByName("GTiff").Create(str(folder / "counts.tif"), 4, 4, 1, gdal.GDT_Float32)
    raster.SetGeoTransform((500_000, 10, 0, 4_000_000, 0, -10))
    raster.SetProjection("EPSG:32654")
    raster.GetRasterBand(1).WriteArray(np.repeat([[9.0, 9, 1, -9999]], 4, axis=0))
    del raster
    layer = core.QgsRasterLayer(str(folder / "counts.tif"), "counts")
    layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(-9999, -9999)])
    values = {"INPUT": layer, "THRESHOLDS": "5", "OUTPUT": "TEMPORARY_OUTPUT"}
    zones = core.QgsVectorLayer(processing.run("radmap:zones", values)["OUTPUT"])
    areas = {zone["kind"]: round(zone.geometry().area()) for zone in zones.getFeatures()}
    assert areas == {"best": 800, "below": 400, "unsurveyed": 400}, areas


def check_a_source_layer_and_its_style_are_never_overwritten(flight, folder):
    path = folder / "points.gpkg"
    layer = core.QgsVectorLayer(save(text_layer(flight), path, "points"), "points")
    layer.setSubsetString("line < 3")
    assert "is also an input" in refusal("radmap:prepare", INPUT=layer, OUTPUT=str(path))
    assert "holds the input" in refusal("radmap:report", INPUT=layer, OUTPUT=str(folder))
    (folder / "points.qml").write_text("<qgis/>")
    idw(layer, OUTPUT=str(folder / "points.tif"))
    assert (folder / "points.qml").read_text() == "<qgis/>"
    assert core.QgsVectorLayer(str(path)).featureCount() == 120


def check_a_failure_raises_in_a_script(flight, folder):
    layer = text_layer(flight)
    cause = refusal("radmap:idw", INPUT=layer, VALUE="absent", OUTPUT="TEMPORARY_OUTPUT")
    assert "“Flight 1: north/south”" in cause, cause  # and not the copy that the worker read
    layer.setSubsetString("line > 9")
    cause = refusal("radmap:idw", INPUT=layer, OUTPUT="TEMPORARY_OUTPUT")
    assert "has no features" in cause, cause
