"""The tools that undo the detector's footprint."""

from typing import TYPE_CHECKING, Unpack

from radmap_core.tools.declaration import tool
from radmap_core.tools.map_options import MapOptions
from radmap_core.tools.survey_options import SurveyInput

if TYPE_CHECKING:
    from radmap_core.geo.map import Map


@tool("Map", "Reconstruct the ground", "reconstruct flight.csv --dem dem.tif --water river.shp -o ground.tif")
def reconstruct(survey: SurveyInput, **options: Unpack[MapOptions]) -> "Map":
    """Map a survey with the best method for it, and say which and why.

    An aerial survey is inverted through the detector's footprint. A ground survey gets a source model when
    one earns its place, and is kriged otherwise. Band 1 is the estimate and band 2 its standard deviation.
    """
    from radmap_core.mapping.choice import best_fit
    from radmap_core.mapping.job import open_job

    job = open_job(survey, options)
    job.check_grid()
    return job.draw(*best_fit(job))


@tool("Map", "Bayesian inversion (GP)", "gp flight.csv --height 100 -o ground.tif")
def gp(survey: SurveyInput, **options: Unpack[MapOptions]) -> "Map":
    """Invert an aerial survey through the detector's footprint, with a Gaussian-process prior.

    The prior, compact sources, and the errors of the flight lines are all found from the data. The map holds
    the rate that flat, endless ground of each cell's strength would give at the reference height.
    """
    from radmap_core.mapping.job import open_job

    return open_job(survey, options).map("gp")
