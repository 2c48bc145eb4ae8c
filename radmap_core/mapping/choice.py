"""Which method suits a survey."""

from radmap_core import feedback
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Fit

AERIAL_METHOD = "unet"


def best_fit(job: Job) -> tuple[str, Fit]:
    """The name and fit of the best method for this survey. The reason is noted, and kept in the settings."""
    survey = job.loaded.survey
    fit = None
    if survey.reduced:
        name, reason = "kriging", "the values are already reduced to the ground"
    elif survey.on_ground:
        from radmap_core.mapping.sources import VERDICTS

        fit = job.fit("source-gp")  # which is kriging, unless sources earn their place
        name = "source-gp" if fit.settings["sources"] else "kriging"
        reason = f"this is a ground survey, and {VERDICTS[fit.settings['gate']]}"
    else:
        name, reason = AERIAL_METHOD, "this is an aerial survey, so the detector's footprint can be undone"
    fit = fit or job.fit(name, fit_lag=True)
    feedback.note(f"Method: {name}, because {reason}.")
    fit.settings["reason"] = reason
    return name, fit
