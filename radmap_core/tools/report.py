"""The tools that leave a folder with a report in it."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from radmap_core.files import FilePath
from radmap_core.tools.conversion import Ground, GroundOptions
from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import Device, GridOptions, ModelOptions, Seed
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.simulate import simulate
from radmap_core.tools.survey_options import SurveyInput
from radmap_core.tools.zoning import Preset, Thresholds

if TYPE_CHECKING:
    from radmap_core.assess.folder import Folder

FolderOutput = Annotated[FilePath | None, Parameter("folder_output", "Folder", "For the page and its maps.")]


class ReportOptions(GroundOptions, ModelOptions, GridOptions, total=False):
    pass


@tool("Assess", "Report", "report flight.csv --dem dem.tif --ground walk.csv -o report")
def report(
    survey: SurveyInput,
    *,
    factor: Annotated[
        float | None,
        Parameter(
            "number",
            "Calibration factor",
            "µSv/h at 1 m for each unit read at the reference height, over even ground.",
            minimum=1e-12,
        ),
    ] = None,
    ground: Ground = None,
    calibration_error: Annotated[
        float | None,
        Parameter(
            "number", "Calibration error", "Relative, as in dose-rate.", minimum=0, maximum=1, advanced=True
        ),
    ] = None,
    thresholds: Thresholds = None,
    preset: Preset = None,
    title: Annotated[str, Parameter("text", "Title", "Of the page.", advanced=True)] = "Radiation survey",
    output: FolderOutput = None,
    **options: Unpack[ReportOptions],
) -> "Folder":
    """Take a raw log to its maps, zones and hot spots, and one HTML page that explains them.

    With a calibration (--factor or --ground) the zones are drawn on the dose rate at 1 m, and thresholds
    are in its unit. With neither, they mark twice and five times the site's usual level.
    """
    from radmap_core.assess.folder import refuse_to_replace
    from radmap_core.assess.report.page import FILES, make_report
    from radmap_core.tools.arguments import recorded
    from radmap_core.tools.declaration import REGISTRY

    refuse_to_replace(output, FILES, [survey, ground, *options.values()])
    calibration = {"factor": factor, "ground": ground, "calibration_error": calibration_error}
    given: dict[str, Any] = {"survey": survey, "thresholds": thresholds, "preset": preset, "title": title}
    given |= calibration | dict(options)
    given = {key: value for key, value in given.items() if value is not None}
    settings = recorded({parameter.name: parameter for parameter in REGISTRY["report"].parameters}, given)
    return make_report(given, settings)


@tool("Prepare", "Demo", "demo -o demo")
def demo(*, device: Device = None, seed: Seed = 0, output: FolderOutput = "demo") -> "Folder":
    """Simulate a survey, map it, and leave the map, a picture beside the truth, and a report."""
    from radmap_core.assess.demo import SITE, make_demo

    return make_demo(simulate(**SITE, seed=seed), device, seed)
