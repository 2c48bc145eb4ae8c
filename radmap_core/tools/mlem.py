"""The tool of the ML-EM inversion."""

from typing import TYPE_CHECKING, Annotated, Unpack

from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions
from radmap_core.tools.parameter import Parameter
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map


@tool("Map", "ML-EM inversion", "mlem flight.csv --dem dem.tif --dsm dsm.tif -o ground.tif")
def mlem(
    survey: SurveyInput,
    *,
    steps: Annotated[
        int | None,
        Parameter(
            "integer",
            "Steps",
            "Chosen by cross-validation if left out.",
            minimum=1,
            maximum=10_000,
            advanced=True,
        ),
    ] = None,
    canopy_share: Annotated[
        float | None,
        Parameter(
            "number",
            "Canopy share",
            "Of the attenuation of direct photons in trees, 0.061 /m. Fitted if left out.",
            minimum=0.1,
            maximum=2,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[MapOptions],
) -> "Map":
    """Invert an aerial survey by ML-EM, through air, terrain and canopy.

    It stops where more detail would only be noise. It is quick and assumes nothing about the ground, but
    gives no σ and blurs hot particles: gp does better on both.
    """
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("mlem", steps=steps, canopy_share=canopy_share)
