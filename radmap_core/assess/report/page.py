"""A study as one HTML page, and the folder around it."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from radmap_core import feedback
from radmap_core.assess.folder import PAGE, Folder, stamped
from radmap_core.assess.picture import Picture
from radmap_core.assess.ranking import draw_scatter
from radmap_core.assess.report import wording
from radmap_core.assess.report.sheets import Sheet
from radmap_core.assess.report.study import Study, make_study
from radmap_core.geo.layer import Layer
from radmap_core.mapping.job import open_job
from radmap_core.result import Result
from radmap_core.version import VERSION

FILES = {
    PAGE: "This page.",
    "ground.tif": "The map in the detector's own unit, with its standard deviation.",
    "dose.tif": "The dose rate at 1 m, with its standard deviation.",
    "zones.gpkg": "The zones, as polygons with their areas.",
    "probability.tif": "The chance of reaching each level.",
    "hotspots.gpkg": "The hot spots.",
    "hotspots.gpx": "The hot spots, for a handheld GPS.",
    "detection-limit.tif": "The weakest hot spot that would have been found at each place.",
    "validation.csv": "Every score of the held-out check.",
}


@dataclass
class _Recorder(feedback.Listener):
    """Passes messages on, and keeps the warnings for the page."""

    outer: feedback.Listener
    warnings: list[str] = field(default_factory=list)

    def note(self, message: str) -> None:
        self.outer.note(message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.outer.warn(message)

    def progress(self, label: str, fraction: float) -> None:
        self.outer.progress(label, fraction)


def _without_folders(text: str, given: Mapping[str, Any]) -> str:
    """A page is passed around, so it names files but not where they are kept."""
    for value in given.values():
        for item in value if isinstance(value, list | tuple) else [value]:
            if (
                isinstance(item, str | Path)
                and len(str(item)) < 250
                and Path(item).name
                and Path(item).exists()
            ):
                text = text.replace(str(item), Path(item).name)
    return text


def _flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{name} {shown}" for name, shown in _flattened(value))
        if isinstance(value, list | tuple):
            return "; ".join(map(text, value)) or "none"
        return f"{value:.{7 if abs(value) > 1e4 else 4}g}" if isinstance(value, float) else str(value)

    for key, value in settings.items():
        if value is not None:
            yield key.replace("_", " "), text(value)


def _pictures(study: Study) -> dict[str, Picture]:
    job, ground, zoned = study.job, study.within_zones(study.ground), study.zoned
    sheet = Sheet(job.grid, job.context.site.terrain(job.grid.lattice).water)
    unit = f" ({ground.unit})" if ground.unit else ""
    pictures = {
        "zones": sheet.zones(study.zones, study.hotspots),
        "track": sheet.track(job.readings, ground, f"Reading{unit}"),
        "limit": sheet.raster(study.limit, f"{study.limit_name.capitalize()} ({study.limit.unit})", "PuBu"),
    }
    if study.is_dose:
        pictures["dose"] = sheet.raster(zoned, f"Dose rate ({zoned.unit})", hotspots=study.hotspots)
    if study.dose or not study.is_dose:
        pictures["ground"] = sheet.raster(ground, f"Radiation level{unit}", hotspots=study.hotspots)
    if zoned.sigma is not None:
        floor = np.nanmean(np.abs(zoned.estimate)) / 20 or 1
        share = replace(zoned, estimate=100 * zoned.sigma / np.maximum(zoned.estimate, floor), sigma=None)
        pictures["sigma"] = sheet.raster(share, "Uncertainty (% of the value)", "Purples")
    if check := study.check:
        own = check.predictions[check.predictions["method"] == "auto"]
        log = job.loaded.survey.on_ground and own["observed"].max() > 10 * (own["observed"].median() + 1)
        pictures["check"] = Picture(
            lambda figure: draw_scatter(figure.subplots(), own, log, ground.unit), (3, 2.8)
        )
    return pictures


def _parts(study: Study, settings: dict[str, Any]) -> dict[str, Result]:
    parts = {
        "ground.tif": study.ground,
        "dose.tif": study.dose,
        "zones.gpkg": study.zones,
        "probability.tif": study.zones.companions.get("probability"),
        "hotspots.gpkg": study.hotspots,
        "hotspots.gpx": study.hotspots if study.ground.crs else None,
        "detection-limit.tif": study.hotspots.companions["limit"],
        "validation.csv": study.check and Layer(study.check.table),
    }
    return {name: stamped(part, "report", settings) for name, part in parts.items() if part}


def _render(study: Study, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in ("amount", "number", "percent", "place")}
    environment.filters["area"] = partial(wording.area, whole=study.surveyed)
    drawn = feedback.steps(list(_pictures(study).items()), "Drawing")
    images = {
        name: "data:image/png;base64," + base64.b64encode(picture.png()).decode() for name, picture in drawn
    }
    return environment.get_template("page.html").render(
        study=study, words=wording, images=images, version=VERSION, **values
    )


@dataclass(kw_only=True)
class Report(Folder):
    study: Study


def make_report(given: Mapping[str, Any], settings: dict[str, Any], simulated: bool = False) -> Report:
    """`given` holds the report tool's arguments, and `settings` the form in which they are recorded."""
    calibration = {key: given.get(key) for key in ("factor", "ground", "calibration_error")}
    with feedback.listening(recorder := _Recorder(feedback.current())):
        job = open_job(given["survey"], given)
        study = make_study(job, calibration, given.get("thresholds"), given.get("preset"), given)
    parts = _parts(study, settings)
    context = job.context
    used = {"crs": job.grid.crs.name if job.grid.crs else "local", "seed": context.seed}
    used |= {"reference_height": context.reference_height, "air_attenuation": context.kernel.mu}
    html = _render(
        study,
        title=given["title"],
        simulated=simulated,
        name=settings["survey"],
        warnings=[_without_folders(text, given) for text in dict.fromkeys(recorder.warnings)],
        settings={
            "Given": list(_flattened(settings)),
            "Chosen or fitted": list(_flattened(used | study.zones.settings | study.ground.settings)),
            "Calibration": list(_flattened(study.dose.settings if study.dose else {})),
        },
        files={name: FILES[name] for name in parts},
    )
    figures = {"finding": wording.headline(study).replace(wording.GLUE, " ")}
    figures |= {"method": study.ground.figures["method"], "hot_spots": study.hotspots.figures["hot_spots"]}
    return Report(html, parts, tuple(FILES.keys() - parts.keys() - {PAGE}), figures=figures, study=study)
