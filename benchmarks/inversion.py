"""The inversions against simulated truth, by tiles, and on a GPU."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.timing import Run
from radmap_core import feedback

_UNSEEN = range(900_000, 900_080)  # far beyond the numbers of any training corpus


def _rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def bench_inversions(folder: Path) -> Iterator[Run]:
    """How many times lower than kriging's the RMSE of each inversion is, on 80 simulated surveys."""
    from radmap_core.methods.catalog import METHODS
    from radmap_core.methods.unet.corpus import random_survey

    scores = defaultdict(list)
    for number in _UNSEEN:
        scene, readings, context = random_survey(number)
        truth, everywhere = scene.truth, np.ones(scene.lattice.shape, bool)
        with feedback.listening(feedback.Quiet()):
            maps = {
                name: METHODS[name].load()(readings, context).map(scene.lattice, everywhere)
                for name in ("kriging", "mlem", "gp", "unet")
            }
        maps["mean of gp and unet"] = replace(maps["unet"], value=(maps["gp"].value + maps["unet"].value) / 2)
        errors = {name: _rms(made.value - truth) for name, made in maps.items()}
        hot = truth >= np.quantile(truth, 0.99)
        for name, made in maps.items():
            held = (
                np.full(truth.shape, np.nan)
                if made.sigma is None
                else abs(made.value - truth) <= 2 * made.sigma
            )
            scores[name].append(
                (errors["kriging"] / errors[name], errors["gp"] / errors[name], held.mean(), held[hot].mean())
            )
    for name, rows in scores.items():
        gain, over_gp, held, hot_held = np.array(rows).T
        figures = {
            "× kriging": float(np.exp(np.log(gain).mean())),
            "lowest": float(gain.min()),
            "× gp": float(np.exp(np.log(over_gp).mean())),
            "beats gp": f"{np.mean(over_gp > 1):.0%}",
        }
        if np.isfinite(held).all():
            figures |= {"within 2σ": float(held.mean()), "hottest 1% within 2σ": float(hot_held.mean())}
        yield Run(name, figures=figures)


def bench_tiles(folder: Path) -> Iterator[Run]:
    """100,000 readings inverted in tiles, against the same in one piece."""
    import radmap_core
    from benchmarks import blocks
    from radmap_core.methods import tiles

    block = blocks.large_block(folder)
    options = {"crs": blocks.CRS, "height": block.height, "cell_size": blocks.CELL}
    for tool in (radmap_core.gp, radmap_core.unet):
        mapped = partial(tool, block.survey, extent=block.lattice.bounds, **options)
        with feedback.listening(feedback.Quiet()):
            tiled = mapped()
            with patch.object(tiles, "CORE", 10_000):
                whole = mapped()
        change = tiled.estimate - whole.estimate
        figures = {
            "RMSE, tiled": _rms(tiled.estimate - block.ground),
            "RMSE, whole": _rms(whole.estimate - block.ground),
            "RMS change, %": 100 * _rms(change) / _rms(whole.estimate),
            "RMS change, σ": _rms(change / whole.sigma),
        }
        yield Run(tool.__name__, figures=figures)


def bench_gpu(folder: Path) -> Iterator[Run]:
    """The operator, the inversions and the paper's recipe on a GPU, beside the CPU."""
    import torch

    from radmap_core.methods import gp, unet
    from radmap_core.methods.unet.corpus import random_survey
    from radmap_core.methods.unet.paper import LATTICE, PaperRecipe, aerial_field
    from radmap_core.methods.unet.training import simulate_corpus, train_network
    from radmap_core.physics.device import pick_device

    gpu = pick_device()
    if gpu.type == "cpu":
        yield Run("GPU", figures={"note": "not run: this machine has none"})
        return
    scene, readings, context = random_survey(_UNSEEN[0], 200)
    recipe, grounds = PaperRecipe(), torch.rand(16, *LATTICE.shape)
    with feedback.listening(feedback.Quiet()):
        corpus = simulate_corpus(recipe, None)
    network = recipe.network()

    def invert(method: Any, device: torch.device) -> Any:
        return method.fit(readings, replace(context, device=str(device))).map(scene.lattice, None).value

    @torch.no_grad()
    def passes(device: torch.device) -> Any:
        placed, inputs = network.to(device), corpus[:1].to(device)
        return [recipe.ground(placed, inputs) for _ in range(1000)][-1].cpu()

    def trained(epochs: int, device: torch.device) -> Any:
        return train_network(replace(recipe, epochs=epochs), corpus, 42, device, None)[1]

    jobs: dict[str, Callable[[torch.device], Any]] = {
        "operator, 16 grounds": lambda device: aerial_field(device).forward(grounds.to(device)).cpu(),
        "gp": partial(invert, gp),
        "unet": partial(invert, unet),
        "1,000 forward passes": passes,
        "1 epoch": partial(trained, 1),
    }
    with feedback.listening(feedback.Quiet()):
        for name, job in jobs.items():
            job(gpu)  # the first call also compiles
            (cpu_seconds, expected), (seconds, found) = (_timed(job, d) for d in (torch.device("cpu"), gpu))
            change = _rms(found - expected) / _rms(expected)
            yield Run(name, seconds, figures={"on the CPU": cpu_seconds, "relative change": change})
        yield Run("the paper's 30 epochs", _timed(partial(trained, 30), gpu)[0])


def _timed(job: Callable[[Any], Any], device: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = np.asarray(job(device))
    return time.perf_counter() - start, result
