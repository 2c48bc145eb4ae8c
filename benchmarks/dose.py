"""The conversions to dose rate, and ML-EM, on simulated sites."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.timing import RADMAP, Run, timed

WINDOWS = "p1,p2,p3,p4"
SITE = {"size": (1250, 1000), "height": 50, "step": 5, "level": 8000, "hills": 0.1}  # about 5,000 readings
FILES = {"--dem": "dem.tif", "--dsm": "dsm.tif", "--water": "river.shp"}


def _woods(seed: int, **options: Any) -> Any:
    import radmap_core

    return radmap_core.simulate(forest=True, windows=True, walk=True, seed=seed, **SITE | options)


def _scores(maps: list[Any], sites: list[Any]) -> dict[str, Any]:
    import numpy as np

    made, truth = (np.ravel([each.estimate for each in side]) for side in (maps, [s.dose for s in sites]))
    quartiles = np.quantile(made / truth - 1, [0.25, 0.5, 0.75])
    scores = {
        "RMSE, µSv/h": float(np.sqrt(np.mean((made - truth) ** 2))),
        "relative deviation, quartiles": ", ".join(f"{q:+.2f}" for q in quartiles),
    }
    if maps[0].sigma is not None:
        scores["within 2σ"] = (
            f"{np.mean(abs(made - truth) <= 2 * np.ravel([each.sigma for each in maps])):.2f}"
        )
    return scores


def bench_dose_methods(folder: Path) -> Iterator[Run]:
    """Each conversion, calibrated on one wooded site and scored on three others."""
    import radmap_core

    home, *sites = (_woods(seed) for seed in (10, 11, 12, 13))

    def run(tool: Any, site: Any, **options: Any) -> Any:
        return tool(site.survey, **site.site | {"like": site.truth, "reference_height": 50} | options)

    fitted = run(radmap_core.fsm, home, ground=home.ground, af=0.0061).figures
    maps = [run(radmap_core.fsm, site, cd=fitted["cd"], af=fitted["af"]) for site in sites]
    yield Run("fsm", figures=_scores(maps, sites))
    for name, tool in (("mlem", radmap_core.mlem), ("gp", radmap_core.gp)):
        inverted = run(tool, home)
        own, plain = (
            radmap_core.dose_rate(inverted, **by) for by in ({"ground": home.ground}, {"factor": 1})
        )
        factor = float(own.estimate.sum() / plain.estimate.sum())
        maps = [radmap_core.dose_rate(run(tool, site), factor=factor) for site in sites]
        yield Run(f"{name}, then dose-rate", figures=_scores(maps, sites))
    for name, training, given in (
        ("paper", {"features": "paper", "windows": WINDOWS}, {}),
        ("terrain, totals alone and no DSM", {}, {"dsm": None}),
        ("terrain", {"windows": WINDOWS}, {}),
    ):
        model = radmap_core.train_ann(home.survey, ground=home.ground, **home.site | training | given)
        maps = [run(radmap_core.ann, site, model=model, **given) for site in sites]
        yield Run(f"ann, {name}", figures=_scores(maps, sites))


def bench_dose_learning(folder: Path) -> Iterator[Run]:
    """RMSE in µSv/h on an unseen site's walk, by training cases and hidden units: the mean of three draws."""
    from dataclasses import replace

    import numpy as np

    from radmap_core import feedback
    from radmap_core.dose.ann.training import paired_cases, train

    rows: dict[str, dict[str, Any]] = {}
    for features in ("paper", "terrain"):
        sites = (_woods(seed, step=10) for seed in (10, 11))
        options = {"reference_height": 50}
        home = next(sites)
        recipe, cases, walk = paired_cases(
            home.survey, home.ground, features, WINDOWS.split(","), home.site | options
        )
        other = next(sites)
        _, unseen, measured = paired_cases(
            other.survey, other.ground, features, recipe.windows, other.site | options, (recipe.canopy_share,)
        )
        trials = [
            (f"{count:,} cases", count, None) for count in (50, 100, 200, 400, 1000) if count < len(walk.x)
        ]
        trials += [(f"all cases, {units} units", len(walk.x), units) for units in (0, 2, 6, 12, 25)]
        for label, count, units in trials:
            errors = []
            for seed in range(3):
                kept = np.random.default_rng(seed).permutation(len(walk.x))[:count]
                part = replace(walk, x=walk.x[kept], y=walk.y[kept], dose=walk.dose[kept])
                with feedback.listening(feedback.Quiet()):
                    model = train(recipe, cases[kept], part, seed, units)
                errors.append(np.sqrt(np.mean((model.convert(unseen)[0] - measured.dose) ** 2)))
            rows.setdefault(label, {})[f"{features} ({len(walk.x):,} cases in all)"] = float(np.mean(errors))
    for label in sorted(rows, key=lambda label: "units" in label):
        yield Run(label, figures=rows[label])


def bench_dose_speed(folder: Path) -> Iterator[Run]:
    """The conversions on a wooded site of 5,000 readings."""
    _woods(10, output=folder)
    survey = [
        folder / "survey.csv",
        *(word for flag, name in FILES.items() for word in (flag, folder / name)),
    ]
    ground, model = ["--ground", folder / "ground.csv"], folder / "model.safetensors"
    for name, words, output in (
        ("train-ann", [*survey, *ground, "--windows", WINDOWS], model),
        ("ann", [*survey, "--model", model], folder / "ann.tif"),
        ("fsm", [*survey, "--cd", 2.8e-4, "--af", 0.0061], folder / "fsm.tif"),
        ("mlem", survey, folder / "mlem.tif"),
        ("dose-rate", [folder / "mlem.tif", *ground], folder / "rate.tif"),
        ("deposition", [folder / "rate.tif"], folder / "deposit.tif"),
    ):
        yield timed(name, [*RADMAP, name, *words, "-o", output])
