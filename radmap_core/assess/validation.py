"""Methods fitted on part of a survey, and scored on the rest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from radmap_core import feedback
from radmap_core.assess import metrics
from radmap_core.assess.blur import filled
from radmap_core.assess.splits import Fold
from radmap_core.errors import OptionError
from radmap_core.mapping.choice import AERIAL_METHOD, best_fit
from radmap_core.mapping.job import Job
from radmap_core.methods.base import Context, Estimate, Fit, Readings
from radmap_core.methods.baselines import BASELINES
from radmap_core.methods.catalog import METHODS
from radmap_core.methods.lag import with_lag
from radmap_core.physics.lattice import Array

DIRECT, FOOTPRINT = "direct", "footprint"


def can_invert(job: Job) -> bool:
    survey = job.loaded.survey
    return job.readings.height is not None and not survey.reduced and not survey.on_ground


def default_split(job: Job) -> str:
    line = job.readings.line
    flown = line is not None and not job.loaded.survey.on_ground and len(np.unique(line)) >= 3
    return "lines" if flown else "blocks"


def default_buffer(job: Job) -> float:
    """The footprint's half-width at half maximum, or the spacing of a survey without heights."""
    if job.readings.height is None:
        return job.context.spacing
    height = float(np.median(job.readings.height))
    distance = height * np.linspace(1, 2, 200)
    fall = job.context.kernel(distance, height / distance)
    return math.sqrt(np.interp(-fall[0] / 2, -fall, distance) ** 2 - height**2)


def chosen_methods(job: Job, names: Sequence[str] | None) -> list[str]:
    """The methods to rank, each of which is sure to suit the survey."""
    count, on_ground = len(job.readings), job.loaded.survey.on_ground
    if not names:
        usual = [AERIAL_METHOD] if can_invert(job) else ["source-gp"] if on_ground else []
        return [*usual, "kriging", "idw"]
    chosen = [name for name in names if name != "all"]
    if "all" in names:
        suited = [name for name, entry in METHODS.items() if can_invert(job) or not entry.inverts]
        chosen += [name for name in suited if on_ground or name != "source-gp"]
        chosen += [name for name, baseline in BASELINES.items() if count <= baseline.most_readings]
    for name in chosen:
        if name in METHODS:
            job.method(name)
        elif name in BASELINES and count > (most := BASELINES[name].most_readings):
            raise OptionError(
                f"{job.loaded.survey.name} has {count:,} readings, and {name} takes at most {most:,}: "
                "leave it out of --methods."
            )
    return list(dict.fromkeys(chosen))


def _fit(job: Job, name: str) -> tuple[str, Fit]:
    if name == "auto":
        return best_fit(job)
    if name in BASELINES:
        return name, with_lag(BASELINES[name], False)(job.readings, job.context)
    return name, job.fit(name)


def seen_by_detector(context: Context, ground: Array, points: Readings) -> Array:
    """What the detector would read over this ground, which lies on the context's lattice."""
    import torch

    from radmap_core.physics.footprint import Footprint

    assert points.height is not None and context.reference_height is not None
    lattice, terrain = context.lattice, context.site.terrain(context.lattice)
    footprint = Footprint(
        lattice, points.x, points.y, points.height, context.reference_height, terrain, context.kernel,
        torch.device("cpu"),
    )  # fmt: skip
    return footprint.forward(torch.as_tensor(ground, dtype=torch.float32)).numpy()


def _through_footprint(job: Job, fit: Fit, points: Readings) -> Estimate:
    lattice = job.context.lattice
    ground = np.where(seen := job.seen(), fit.map(lattice, seen).value, np.nan)
    return Estimate(seen_by_detector(job.context, filled(ground), points))


def _fold_predictions(job: Job, fold: Fold, name: str, frames: Sequence[str]) -> Iterator[pd.DataFrame]:
    with feedback.listening(feedback.Quiet()):
        training = replace(job, loaded=job.loaded.only(fold.train))
        points = replace(job.readings[fold.test], value=np.full(len(fold.test), np.nan), variance=None)
        used, fit = _fit(training, name)
        direct = fit.predict(points)
        # An inversion's own prediction is already its map through the footprint.
        inverts = used in METHODS and METHODS[used].inverts
        estimates = {
            frame: direct if frame == DIRECT or inverts else _through_footprint(job, fit, points)
            for frame in frames
        }
    for frame, estimate in estimates.items():
        yield pd.DataFrame(
            {
                "method": name,
                "frame": frame,
                "repeat": fold.repeat + 1,
                "fold": fold.number + 1,
                "row": fold.test,
                "observed": job.loaded.measured[fold.test],
                "predicted": estimate.value.astype(float) + training.loaded.background,
                "sigma": np.nan if estimate.sigma is None else estimate.sigma,
            }
        )


def held_out(
    job: Job, names: Sequence[str], folds: Sequence[Fold], frames: Sequence[str] = (DIRECT,)
) -> pd.DataFrame:
    """One row for each method, frame, repeat and held-out reading. Each fold starts from the raw values."""
    parts: list[pd.DataFrame] = []
    for fold, name in feedback.steps([(fold, name) for fold in folds for name in names], "Validating"):
        seeded = replace(job, context=replace(job.context, seed=job.context.seed + fold.repeat))
        parts += _fold_predictions(seeded, fold, name, frames)
    return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True)
class Scoring:
    threshold: float
    log: bool

    @property
    def key(self) -> str:
        """The metric that ranks."""
        return "mae" if self.log else "rmse"

    def _scores(self, part: pd.DataFrame) -> dict[str, float]:
        observed, predicted, sigma = part[["observed", "predicted", "sigma"]].to_numpy(float).T
        known = None if np.isnan(sigma).any() else sigma
        return metrics.scores(observed, predicted, known, self.threshold, self.log)

    def _by_fold(self, part: pd.DataFrame) -> Array:
        return np.array([self._scores(fold)[self.key] for _, fold in part.groupby(["repeat", "fold"])])

    def table(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Each metric over all held-out readings of a repeat, averaged over the repeats. Best first."""
        rows: list[dict[str, Any]] = []
        folds = predictions["fold"].max()
        for frame, in_frame in predictions.groupby("frame"):
            parts = dict(list(in_frame.groupby("method")))
            repeats = {
                name: pd.DataFrame([self._scores(repeat) for _, repeat in part.groupby("repeat")])
                for name, part in parts.items()
            }
            ranked = pd.Series(
                {name: table[self.key].mean() for name, table in repeats.items()}
            ).sort_values()
            best = self._by_fold(parts[ranked.index[0]])
            for rank, name in enumerate(ranked.index, 1):
                own = self._by_fold(parts[name])
                rows.append(
                    {"frame": frame, "rank": rank, "method": name, "scale": "log" if self.log else "linear"}
                    | repeats[name].mean().to_dict()
                    | {
                        "threshold": self.threshold,
                        "sd_folds": own.std(ddof=1) if len(own) > 1 else math.nan,
                        "sd_repeats": repeats[name][self.key].std(),
                        "p_against_best": metrics.paired_p(own - best, folds) if rank > 1 else math.nan,
                    }
                )
        return pd.DataFrame(rows)
