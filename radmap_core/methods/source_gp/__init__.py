"""A Gaussian process about a physical template of sources, for robot and walked surveys."""

from dataclasses import replace
from typing import Any

from radmap_core.methods import kriging
from radmap_core.methods.base import Context, Fit, Readings, height_gain
from radmap_core.methods.lag import with_lag
from radmap_core.methods.source_gp import full, paper
from radmap_core.methods.source_gp.findings import NO_SOURCE

_FEWEST = 20  # readings from which a source can be told


def fit(readings: Readings, context: Context, model: str = "full", max_sources: int = 8) -> Fit:
    """The fit's settings hold the `sources`, and the verdict `gate`. Without sources it is plain kriging."""
    findings: dict[str, Any] = {"sources": [], "gate": NO_SOURCE}
    if len(readings) >= _FEWEST:
        levelled = replace(readings, value=readings.value / height_gain(readings, context))
        if model == "paper":
            return with_lag(paper.fit, fitted=False)(levelled, context)
        found, findings = full.fit(levelled, context, max_sources)
        if found:
            return found
    plain = with_lag(kriging.fit, fitted=True)(readings, context)
    plain.settings |= findings
    return plain
