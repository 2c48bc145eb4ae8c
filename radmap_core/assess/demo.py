"""The main job on a simulated survey, shown beside kriging and the truth."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from radmap_core.assess.folder import Folder, stamped
from radmap_core.assess.picture import Picture
from radmap_core.assess.report.page import make_report
from radmap_core.assess.report.sheets import Sheet, colour_bar, colour_scale
from radmap_core.dose.simulation import Simulation
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map
from radmap_core.methods.base import Readings
from radmap_core.units import MICROSIEVERT_PER_HOUR

SITE: dict[str, Any] = {"kind": "plumes", "size": (900, 600), "height": 40, "level": 450, "walk": True}
PICTURE = "comparison.png"


def _draw(figure: Any, readings: Readings, maps: dict[str, Map], truth: Map) -> None:
    sheet, style = Sheet(truth.grid), {"cmap": "inferno", "norm": colour_scale(truth.estimate)}
    panels = figure.subplots(2, 2).ravel()
    sheet.image(panels[0], truth.estimate * 0, cmap="Greys")
    sheet.dots(panels[0], readings, **style)
    panels[0].set_title(f"Readings, from {truth.reference_height:g} m")
    for axes, (title, source) in zip(panels[1:], (maps | {"Truth": truth}).items(), strict=True):
        image = sheet.image(axes, source.estimate, **style)
        axes.set_title(title)
    for axes in panels:
        sheet.frame(axes, labelled=False)
    colour_bar(figure, image, panels, f"Ground strength ({truth.unit} at {truth.reference_height:g} m)")


def make_demo(simulation: Simulation, device: str | None, seed: int) -> Folder:
    truth = simulation.truth
    inputs: dict[str, Any] = {"survey": simulation.survey, "ground": simulation.ground, **simulation.site}
    names = {"survey": "survey.csv", "ground": "walk.csv", "dem": "dem.tif", "water": "river.gpkg"}
    files = {key: f"simulated-{names[key]}" for key in inputs}
    options = {"title": "RadMap demo", "reference_height": truth.reference_height, "seed": seed}
    options["ground_unit"] = MICROSIEVERT_PER_HOUR
    given = inputs | options | {"like": truth, "device": device}
    report = make_report(given, files | options | {"like": "simulated-truth.tif"}, simulated=True)

    job = report.study.job
    maps = {"Kriging": job.map("kriging"), "RadMap": report.study.ground}
    errors = {
        name: float(np.sqrt(np.nanmean((made.estimate - truth.estimate) ** 2))) for name, made in maps.items()
    }
    titled = {f"{name}: error {errors[name]:,.0f} {truth.unit} (RMSE)": made for name, made in maps.items()}
    picture = Picture(partial(_draw, readings=job.readings, maps=titled, truth=truth), (10, 6.4))
    simulated = {files[key]: part if isinstance(part, Map) else Layer(part) for key, part in inputs.items()}
    simulated["simulated-truth.tif"] = truth
    parts = {name: stamped(part, "simulate", simulation.settings) for name, part in simulated.items()}
    figures: dict[str, Any] = {f"{name.lower()}_rmse_{truth.unit}": error for name, error in errors.items()}
    figures |= {"finding": report.figures["finding"], "map": "ground.tif", "picture": PICTURE}
    return replace(report, parts={PICTURE: picture} | report.parts | parts, figures=figures)
