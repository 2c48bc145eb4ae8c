"""A validation's three outputs: the table, its plots, and the residuals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import feedback
from radmap_core.assess import metrics
from radmap_core.assess.picture import Picture
from radmap_core.assess.places import point_layer
from radmap_core.assess.splits import make_folds
from radmap_core.assess.validation import (
    DIRECT,
    FOOTPRINT,
    Scoring,
    can_invert,
    chosen_methods,
    default_buffer,
    default_split,
    held_out,
)
from radmap_core.errors import OptionError
from radmap_core.geo.layer import Layer
from radmap_core.mapping.job import Job

_FRAMES = {DIRECT: "Direct prediction (frame B)", FOOTPRINT: "Map through the footprint (frame A)"}
_SHOWN = ["frame", "rank", "method", "rmse", "mae", "bias", "r2", "ccc", "within_2_sigma", "p_against_best"]
_MOST_DOTS = 5000
_ACROSS = 4


@dataclass
class Ranking(Layer):
    def plot(self, axes: Any = None, **style: Any) -> Any:
        return self.companions["plots"].plot(axes, **style)


def draw_scatter(axes: Any, part: pd.DataFrame, log: bool, unit: str) -> None:
    """Predicted against observed, with the line of perfect agreement."""
    values = part[["observed", "predicted"]].to_numpy(float)[:: len(part) // _MOST_DOTS + 1].T
    observed, predicted = metrics.log_scale(values) if log else values
    axes.plot(observed, predicted, ".", color="#20639b", markersize=3, alpha=0.45)
    axes.axline((observed.mean(), observed.mean()), slope=1, color="0.3", linewidth=0.8)
    scale = "log10(value + 1)" if log else unit or "value"
    axes.set(xlabel=f"Measured, {scale}", ylabel=f"Predicted, {scale}")
    axes.locator_params(nbins=5)


def _draw(figure: Any, table: pd.DataFrame, predictions: pd.DataFrame, scoring: Scoring, unit: str) -> None:
    frames = list(table.groupby("frame"))
    ranked = frames[0][1]["method"]
    rows = math.ceil(len(ranked) / _ACROSS)
    top, bottom = figure.subfigures(2, height_ratios=[1, rows])
    for axes, (frame, part) in zip(top.subplots(1, len(frames), squeeze=False)[0], frames, strict=True):
        axes.barh(part["method"], part[scoring.key], xerr=part["sd_folds"].fillna(0), color="#7fa8c9")
        axes.invert_yaxis()
        scale = "log10(value + 1)" if scoring.log else unit or "value"
        axes.set(title=_FRAMES[frame], xlabel=f"{scoring.key.upper()}, {scale} (± SD over folds)")
    first = predictions[(predictions["frame"] == DIRECT) & (predictions["repeat"] == 1)]
    for place, name in enumerate(ranked, 1):
        axes = bottom.add_subplot(rows, min(len(ranked), _ACROSS), place, title=f"{place}. {name}")
        draw_scatter(axes, first[first["method"] == name], scoring.log, unit)


def _residuals(job: Job, predictions: pd.DataFrame) -> Layer:
    rows = predictions["row"].to_numpy()
    table = predictions.drop(columns="row").assign(
        residual=predictions["predicted"] - predictions["observed"]
    )
    return point_layer(table, job.readings.x[rows], job.readings.y[rows], job.loaded.crs)


def rank_methods(
    job: Job,
    methods: Sequence[str] | None,
    split: str | None,
    folds: int,
    repeats: int,
    buffer: float | None,
    blocks: int,
    scale: str | None,
    threshold: float | None,
) -> Ranking:
    names, split = chosen_methods(job, methods), split or default_split(job)
    if split == "blocks" and folds > blocks**2:
        raise OptionError(f"--folds {folds} is more than the {blocks**2} blocks: raise --blocks.")
    if buffer is None:
        buffer = default_buffer(job) if split == "bands" else 0.0
    made = make_folds(job.readings, split, folds, repeats, job.context.seed, buffer, blocks)
    predictions = held_out(job, names, made, (DIRECT, FOOTPRINT) if can_invert(job) else (DIRECT,))
    scoring = Scoring(
        float(np.quantile(job.loaded.measured, 0.9)) if threshold is None else threshold,
        scale == "log" if scale else job.loaded.survey.on_ground,
    )
    table = scoring.table(predictions)
    feedback.note(table[_SHOWN].to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    settings = {"methods": names, "split": split, "buffer": buffer, "threshold": scoring.threshold}
    best = table.iloc[0]
    draw = partial(_draw, table=table, predictions=predictions, scoring=scoring, unit=job.context.unit)
    return Ranking(
        table,
        settings=settings | {"scale": best["scale"]},
        figures={"best": best["method"], scoring.key: float(best[scoring.key]), "scale": best["scale"]}
        | {"split": split, "folds": len(made) // repeats},
        companions={
            "plots": Picture(draw, (10, 2.8 * (1 + math.ceil(len(names) / _ACROSS)))),
            "residuals": _residuals(job, predictions),
        },
    )
